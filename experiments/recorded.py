"""The recorded results, which outlive the runs' folders.

`results.csv` has each run's scores. `resamples/<data>.csv` has its main metric on the bootstrap resamples
that `pairzoo compare` draws, so that a new run can be tested against those recorded before it.
"""

import csv
import hashlib
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pairzoo.comparing.arms import arms_of
from pairzoo.comparing.ledger import as_ledger
from pairzoo.comparing.resampling import main_metric, resample
from pairzoo.errors import require
from pairzoo.markup import csv_table
from pairzoo.runs import Run, write_text

Row = dict[str, str]


@dataclass
class System:
    """The rows of runs that differ in their seed alone."""

    name: str
    rows: list[Row]

    def values(self, metric: str, column: str = "value") -> list[float]:
        return [float(row[column]) for row in self.rows if row["metric"] == metric]

    @property
    def commands(self) -> list[str]:
        return list(dict.fromkeys(row["command"] for row in self.rows))


@dataclass
class Recorded:
    folder: Path = Path(__file__).parent

    def rows(self) -> list[Row]:
        return _read(self.folder / "results.csv")

    def systems(self, data: str) -> dict[str, System]:
        rows: dict[str, list[Row]] = defaultdict(list)
        for row in self.rows():
            if row["data"] == data:
                rows[_name(row)].append(row)
        return {name: System(name, own) for name, own in rows.items()}

    def resampled(self, system: System) -> np.ndarray:
        """[seeds, 1 + R]"""
        scores = {row["command"]: row["scores"] for row in _read(self._resamples(system.rows[0]["data"]))}
        for command in system.commands:
            require(command in scores, f"results.csv has a run with no resamples. Record it again: {command}")
        return np.array([scores[command].split() for command in system.commands], dtype=float)

    def add(self, runs: Sequence[Run]) -> None:
        """A run takes the place of an earlier one with the same command. If any is refused, nothing is written."""
        files = {self.folder / "results.csv": as_ledger(runs, self.folder / "results.csv")}
        resamples: dict[Path, dict[str, Row]] = {}
        for arm in arms_of(runs):
            file, counts = self._resamples(arm.record["data"]), resample(arm.task, arm.pairs)
            rows = resamples.setdefault(file, {row["command"]: row for row in _read(file)})
            draws = hashlib.sha256(repr(arm.pairs).encode() + counts.tobytes()).hexdigest()[:8]
            for record, predictions in zip(arm.records, arm.predictions, strict=True):
                scores = " ".join(f"{x:.4f}" for x in main_metric(arm.task, arm.pairs, predictions, counts))
                rows[record["command"]] = {"command": record["command"], "draws": draws, "scores": scores}
        for file, rows in resamples.items():
            require(
                len({row["draws"] for row in rows.values()}) == 1,
                f"The runs for {file} would differ in their test pairs or resamples, and could not be compared. "
                "Record only runs on the whole test split, or record all of that data set's runs again.",
            )
            files[file] = csv_table(["command", "draws", "scores"], (list(rows[x].values()) for x in sorted(rows)))
        for file, text in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            write_text(file, text)

    def _resamples(self, data: str) -> Path:
        return self.folder / "resamples" / f"{data}.csv"


def _read(file: Path) -> list[Row]:
    return list(csv.DictReader(file.read_text("utf-8").splitlines())) if file.exists() else []


def _name(row: Row) -> str:
    """The matcher, with its preset unless that is `small`, and the options that follow the seed."""
    words = shlex.split(row["command"])
    options = words[words.index("--seed") + 2 :]
    changes = [f"{key.partition('.')[2]}={Path(x).name}" for key, x in zip(options[::2], options[1::2], strict=True)]
    return ", ".join([row["model"], *[row["preset"]] * (row["preset"] != "small"), *changes])
