"""SICK (Marelli et al., 2014): rate the relatedness of two sentences from 1 to 5, or classify their entailment."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pairzoo import Benchmark, Download, Row
from pairzoo.io.rows import tab_separated
from pairzoo.tasks import Classification, Similarity

_UPLOADS = "http://alt.qcri.org/semeval2014/task1/data/uploads"


class Sick(Benchmark):
    """This benchmark gives each pair both a relatedness score and an entailment label. A run learns one of them."""

    name = "sick"
    terms = "CC BY-NC-SA 3.0. Cite Marelli et al. (2014), SemEval-2014 Task 1."
    files = {"train": ["SICK_train.txt"], "dev": ["SICK_trial.txt"], "test": ["SICK_test_annotated.txt"]}
    sizes = {"train": [4500], "dev": [500], "test": [4927]}
    downloads = [Download(f"{_UPLOADS}/{Path(file).stem.lower()}.zip", holds=[file]) for (file,) in files.values()]
    mirrors_first = True

    def __init__(self, task: Literal["relatedness", "entailment"] = "relatedness", **kwargs: Any) -> None:
        """Choose the task. Other arguments are passed to `PairDataModule`.

        Args:
            task: Which of SICK's two labels to learn: `relatedness` or `entailment`.
        """
        super().__init__(**kwargs)
        self.by_score = task == "relatedness"
        self.task = Similarity(1, 5, 5) if self.by_score else Classification(("contradiction", "entailment", "neutral"))

    def read_rows(self, file: str) -> Iterator[Row]:
        for source, line, (id_, a, b, score, judgment) in tab_separated(self.store.file(file), 5):
            if id_ != "pair_ID":
                yield Row(source, line, a, b, score if self.by_score else judgment, id_)
