"""TrecQA (Wang et al., 2007): rank newswire sentences as answers to a factoid question."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from pairzoo import Benchmark, Download, Row, UserError
from pairzoo.io.rows import questions_with
from pairzoo.io.text_file import TextFile
from pairzoo.tasks import Ranking

_BLOCK = re.compile(r"<QApairs id=['\"](.*)['\"]>")
_LABELS = {"<positive>": "1", "<negative>": "0"}
_ARCHIVE = "jacana-qa-naacl2013-data-results.tar.bz2"
_CASTORINI = "https://raw.githubusercontent.com/castorini/data/056cbbcbf997cc0b35032430110c5e5e5525700a"
_CHECKSUM = "md5:11f0275e95691594cd74825e0c341b7a"


class TrecQA(Benchmark):
    """This benchmark trains on TRAIN-ALL and, unless `clean` is set, scores the raw validation and test sets."""

    name = "trecqa"
    terms = "No terms are stated. Cite Wang, Smith and Mitamura (2007) and Yao et al. (2013)."
    task = Ranking(trec_ties=True)
    seen_by_encoders = {"marco": "was itself trained to rank passages for questions"}
    files = {
        "train": ["train2393.cleanup.xml"],  # TRAIN-ALL
        "dev": ["dev-less-than-40.manual-edit.xml"],
        "test": ["test-less-than-40.manual-edit.xml"],
    }
    sizes = {"train": [53_417], "dev": [1148], "test": [1517]}
    downloads = [
        Download(f"http://cs.jhu.edu/~xuchen/packages/{_ARCHIVE}", _CHECKSUM),
        Download(f"{_CASTORINI}/TrecQA/{_ARCHIVE}", _CHECKSUM),
    ]

    def __init__(self, clean: bool = False, **kwargs: Any) -> None:
        """Choose the raw or the clean version. Other arguments are passed to `PairDataModule`.

        Args:
            clean: Score only the questions that have both a right and a wrong answer. This filters the validation and
                test splits. Scores on this version are higher, and cannot be compared with those on the raw one.
        """
        super().__init__(**kwargs)
        self.clean = clean
        if clean:
            self.sizes = self.sizes | {"dev": [1117], "test": [1442]}

    def read_rows(self, file: str) -> Iterator[Row]:
        """Yield a row for each candidate answer in a file.

        The files look like XML but are not, so they are read line by line. The line after each opening tag holds the
        tokens of a question or an answer.
        """
        path = self.store.file(file)
        group = question = tag = ""
        for number, line in TextFile(path).lines():
            if block := _BLOCK.fullmatch(line.strip()):
                group, question = block[1], ""
            elif tag == "<question>":
                question = line
            elif tag in _LABELS:
                if not (group and question):
                    raise UserError(f"{path}, line {number}: an answer without a question. Fetch the file again.")
                yield Row(f"{path}, line", number, question, line, _LABELS[tag], group=group)
            tag = line.strip()

    def apply_protocol(self, rows: Iterable[Row], split: str) -> Iterable[Row]:
        if self.clean and split != "train":
            return questions_with(rows, labels={"0", "1"}, otherwise="question lacks a right or a wrong answer")
        return rows
