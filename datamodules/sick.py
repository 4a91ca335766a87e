"""SICK (Marelli et al., 2014): relatedness from 1 to 5."""

from pairzoo import Pair, PairDataModule
from pairzoo.folders import data_folder
from pairzoo.records import Split, normalise_space
from pairzoo.tasks import Similarity

_FILES = {"train": "SICK_train.txt", "dev": "SICK_trial.txt", "test": "SICK_test_annotated.txt"}


class Sick(PairDataModule):
    name = "sick"
    task = Similarity(1, 5, 5)

    def read_split(self, name: str) -> Split:
        lines = (data_folder() / "sick" / _FILES[name]).read_text(encoding="utf-8").splitlines()
        rows = (line.split("\t") for line in lines[1:])
        return Split([Pair(i, normalise_space(a), normalise_space(b), float(s)) for i, a, b, s, _ in rows])
