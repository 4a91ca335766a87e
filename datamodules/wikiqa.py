"""WikiQA (Yang et al., 2015): rank the sentences of a Wikipedia summary as answers to a search query."""

import itertools
from collections.abc import Iterable, Iterator

from pairzoo import Benchmark, Download, Row
from pairzoo.io.rows import questions_with, tab_separated
from pairzoo.tasks import Ranking


class WikiQA(Benchmark):
    """This benchmark keeps only the questions that have a right answer, in every split."""

    name = "wikiqa"
    terms = "The Microsoft Research data licence, for research only. Cite Yang, Yih and Meek (2015)."
    task = Ranking(trec_ties=True)
    seen_by_encoders = {"marco": "was itself trained to rank passages for questions"}
    files = {split: [f"WikiQA-{split}.txt"] for split in ("train", "dev", "test")}
    sizes = {"train": [8672], "dev": [1130], "test": [2351]}
    downloads = [
        Download(
            "https://download.microsoft.com/download/E/5/f/E5FCFCEE-7005-4814-853D-DAA7C66507E0/WikiQACorpus.zip",
            "sha256:467c13f9e104552c0a9c16f41836ca8d89f9c0cc4b6e4355e104d5c3109ffa45",
        )
    ]

    def read_rows(self, file: str) -> Iterator[Row]:
        """Yield a row for each candidate answer in a file.

        The file has no ids, so questions are numbered from 1 and their candidates from 0, as in the publisher's `.ref`
        files.
        """
        questions = itertools.groupby(tab_separated(self.store.file(file), 3), key=lambda record: record[2][0])
        for question, (_, records) in enumerate(questions, 1):
            for candidate, (source, line, (a, b, label)) in enumerate(records):
                yield Row(source, line, a, b, label, f"{question}-{candidate}", str(question))

    def apply_protocol(self, rows: Iterable[Row], split: str) -> Iterable[Row]:
        return questions_with(rows, labels={"1"}, otherwise="question has no answer")
