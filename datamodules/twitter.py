"""Twitter-URL (Lan et al., 2017): decide whether two tweets that link to the same page are paraphrases."""

from collections.abc import Iterator

from pairzoo import Benchmark, Row
from pairzoo.io.labels import by_twitter_votes
from pairzoo.io.rows import tab_separated
from pairzoo.tasks import Classification


class Twitter(Benchmark):
    """This benchmark labels each pair by the votes of six annotators, and drops the pairs with three votes.

    Its files cannot be downloaded, and must be requested from the authors. It has no validation split, so one is held
    out of the training pairs.
    """

    name = "twitter"
    terms = "CC BY-NC-SA 3.0, and Twitter's terms. Cite Lan, Qiu, He and Xu (2017)."
    task = Classification(("0", "1"), select_on="max_f1")
    files = {split: [f"Twitter_URL_Corpus_{split}.txt"] for split in ("train", "test")}
    sizes = {"train": [42_200], "test": [9324, 9334]}  # the authors added ten pairs after the papers
    how_to_get = (
        "Its authors give the corpus out on request. Ask for it at https://languagenet.github.io/ "
        "(you need Twitter_URL_Corpus_train.txt and Twitter_URL_Corpus_test.txt)"
    )

    def read_rows(self, file: str) -> Iterator[Row]:
        for source, line, (a, b, votes) in tab_separated(self.store.file(file), 3, ignore_rest=True):
            yield by_twitter_votes(Row(source, line, a, b, votes))
