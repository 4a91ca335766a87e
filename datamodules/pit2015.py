"""PIT-2015 (Xu et al., 2015): decide whether two tweets on a trending topic are paraphrases."""

import re
from collections.abc import Iterator

from pairzoo import Benchmark, Download, Row, UserError
from pairzoo.io.labels import by_votes
from pairzoo.io.rows import tab_separated
from pairzoo.tasks import Classification

_JUDGMENT = re.compile(r"\((?P<yes>\d), ?\d\)|(?P<grade>[0-5])")


class Pit2015(Benchmark):
    """This benchmark is the paraphrase task of SemEval-2015 Task 1. Pairs with a disputed label are dropped."""

    name = "pit2015"
    terms = "No licence is stated. Cite Xu, Callison-Burch and Dolan (2015), SemEval-2015 Task 1."
    task = Classification(("0", "1"), select_on="max_f1")
    files = {split: [f"{split}.data"] for split in ("train", "dev", "test")}
    sizes = {"train": [11_530], "dev": [4142], "test": [838]}
    downloads = [
        Download(
            "https://raw.githubusercontent.com/cocoxu/SemEval-PIT2015/"
            "310bec1f90f0ce3b6cc115051140e34c462d9110/data/SemEval-PIT2015-github.zip"
        )
    ]

    def read_rows(self, file: str) -> Iterator[Row]:
        """Yield the rows of a file, with their judgments converted to "1" for a paraphrase and "0" otherwise.

        The training and validation files have the (yes, no) votes of five annotators, and 2 yes votes count as
        disputed. The test file has an expert's grade from 0 to 5, and a 3 counts as disputed. Higher values make a
        paraphrase.
        """
        for source, line, (_, _, a, b, label) in tab_separated(self.store.file(file), 5, ignore_rest=True):
            row, judgment = Row(source, line, a, b, label), _JUDGMENT.fullmatch(label.strip())
            if judgment is None:
                raise UserError(f"{row.where}: {label[:40]!r} is no vote or grade. Use the file with labels.")
            yield by_votes(row, int(judgment["yes"] or judgment["grade"]), disputed=2 if judgment["yes"] else 3)
