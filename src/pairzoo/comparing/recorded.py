"""The recorded results, which outlive the runs' folders.

`results.csv` has each run's scores. `resamples/<data>.csv` has its main metric on the bootstrap resamples
that `pairzoo compare` draws, so that a new run can be tested against those recorded before it, and a
digest of its recipe.
"""

import csv
import hashlib
import json
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import require
from ..options import recipes
from ..options.config import resolve
from ..options.request import Request
from ..output.markup import csv_table
from ..runs import Run
from ..system.folders import write_text
from ..tasks.resampling import main_metric, resample
from .arms import Arm, arms_of
from .ledger import as_ledger, processor_key

Row = dict[str, str]
SHARED = ", shared"  # after the name of a processor that had other work too: its seconds time nothing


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

    @property
    def changes(self) -> dict[str, str]:
        return _changes(self.rows[0])


@dataclass
class Recorded:
    folder: Path = Path(str(resources.files("pairzoo.experiments")))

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

    def outdated(self) -> list[str]:
        """The commands whose recipe has changed since they were recorded, and that no longer repeat their rows."""
        rows = (row for file in sorted(self.folder.glob("resamples/*.csv")) for row in _read(file))
        return [row["command"] for row in rows if row["recipe"] != _recipe_digest(row["command"])]

    def add(self, runs: Sequence[Run], shared: bool = False) -> None:
        """A run takes the place of an earlier one with the same command. If any is refused, nothing is written."""
        commands = {run.path: _command_today(run) for run in runs}
        records = [_record(run, commands[run.path], shared) for run in runs]
        files = {self.folder / "results.csv": as_ledger(records, self.folder / "results.csv")}
        resamples: dict[Path, list[Row]] = defaultdict(list)
        for arm in arms_of(runs):
            resamples[self._resamples(arm.record["data"])] += _resample_rows(arm, [commands[x.path] for x in arm.runs])
        for file, new in resamples.items():
            rows = {row["command"]: row for row in _read(file) + new}
            require(
                len({row["draws"] for row in rows.values()}) == 1,
                f"The runs for {file} would differ in their test pairs or resamples, and could not be compared. "
                "Record only runs on the whole test split, or record all of that data set's runs again.",
            )
            files[file] = csv_table(list(new[0]), (list(rows[command].values()) for command in sorted(rows)))
        for file, text in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            write_text(file, text)

    def _resamples(self, data: str) -> Path:
        return self.folder / "resamples" / f"{data}.csv"


def _read(file: Path) -> list[Row]:
    return list(csv.DictReader(file.read_text("utf-8").splitlines())) if file.exists() else []


def _record(run: Run, command: str, shared: bool) -> dict[str, Any]:
    record = run.metrics
    if shared:
        record["hardware"][processor_key(record["hardware"])] += SHARED
    return record | {"command": command}


def _command_today(run: Run) -> str:
    """A command names what differs from the recipe, and the recipe may have changed since the run."""
    return resolve(Request.of({}, [run.config_file])).command


def _resample_rows(arm: Arm, commands: list[str]) -> list[Row]:
    counts = resample(arm.task, arm.pairs)
    draws = _digest(repr(arm.pairs).encode() + counts.tobytes())
    return [
        {
            "command": command,
            "recipe": _recipe_digest(command),
            "draws": draws,
            "scores": " ".join(f"{x:.4f}" for x in main_metric(arm.task, arm.pairs, predictions, counts)),
        }
        for command, predictions in zip(commands, arm.predictions, strict=True)
    ]


def _recipe_digest(command: str) -> str:
    options = _options(command)
    recipe = recipes.options(options["model"], options["data"], options["preset"])
    return _digest(json.dumps(recipe, sort_keys=True).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]


def _options(command: str) -> dict[str, str]:
    words = shlex.split(command)[2:]
    return {key.removeprefix("--"): value for key, value in zip(words[::2], words[1::2], strict=True)}


def _changes(row: Row) -> dict[str, str]:
    return {key: value for key, value in _options(row["command"]).items() if "." in key}


def _name(row: Row) -> str:
    """The matcher, with its preset unless that is `small`, and what differs from its recipe."""
    changes = [f"{key.partition('.')[2]}={Path(value).name}" for key, value in _changes(row).items()]
    return ", ".join([row["model"], *[row["preset"]] * (row["preset"] != "small"), *changes])
