"""This module reads and updates the recorded results, which remain after the runs' folders have been deleted.

`results.csv` has each run's scores. `resamples/<data>.csv` has each run's main metric on the same bootstrap resamples
that `pairzoo compare` draws, so that a new run can be tested against those recorded before it. That file also has the
options that the run changed, and hashes of its recipe and its code. The resamples of a challenge set have a file for
each set that the runs were trained on, such as `resamples/snli-hans.csv`.
"""

import csv
import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from statistics import mean, stdev

import numpy as np

from pairzoo import recipes
from pairzoo.analysis.challenges import challenge_groups, with_challenges
from pairzoo.analysis.groups import groups_of
from pairzoo.analysis.ledger import as_ledger
from pairzoo.analysis.statistics import Estimate
from pairzoo.analysis.tables import difference_cells
from pairzoo.errors import require
from pairzoo.files import write_text
from pairzoo.output.markup import csv_table
from pairzoo.records import Options
from pairzoo.runs import Run
from pairzoo.tasks.task import resample
from pairzoo.training.config import resolve
from pairzoo.training.request import Request

Row = dict[str, str]

METRICS = {  # for each data set, the main metric, which selects the checkpoint, and then any second metric
    "sick": ("pearson", "spearman"),
    "sts2014": ("pearson", "spearman"),
    "wikiqa": ("map", "mrr"),
    "trecqa": ("map", "mrr"),
    "pit2015": ("max_f1", "f1"),
    "twitter": ("max_f1", "f1"),
    "scitail": ("accuracy", "f1"),
    "paws": ("accuracy", "average_precision"),
    "quora": ("accuracy", "f1"),
    "snli": ("accuracy",),
    "probe": ("accuracy", "hard/accuracy"),
}
_COLUMNS = ["command", "changes", "shared", "recipe", "code", "draws", "scores"]


@dataclass
class RecordedGroup:
    """Recorded runs that differ only in their seed. Each row joins a row of `results.csv` with its run's resamples."""

    name: str
    rows: list[Row]

    @property
    def changes(self) -> dict[str, str]:
        """The options that differ from the recipe's."""
        return json.loads(self.rows[0]["changes"])

    @property
    def commands(self) -> list[str]:
        """The command that trained each run."""
        return list(dict.fromkeys(row["command"] for row in self.rows))

    @property
    def resampled(self) -> np.ndarray:
        """The main metric of each seed on the test split and on each resample, [seeds, 1 + resamples]."""
        return np.array([x.split() for x in {row["command"]: row["scores"] for row in self.rows}.values()], float)

    @property
    def partial_mark(self) -> str:
        """What a table adds to a cell if the runs had only a part of the published data."""
        return " (partial)" if self.rows[0]["partial"] == "True" else ""

    def score_cell(self, metric: str) -> str:
        """Return the mean test score as a table's cell, with the standard deviation if there are several seeds."""
        values = self.values(metric)
        return f"{mean(values):.3f}" + (f" ± {stdev(values):.3f}" if len(values) > 1 else "")

    def values(self, metric: str, column: str = "value") -> list[float]:
        """Return each seed's test score for this metric, or its validation score with `column="dev"`."""
        return [float(row[column]) for row in self.rows if row["metric"] == metric]


@dataclass
class Recorded:
    """The recorded results in a folder, which is `experiments/` by default."""

    folder: Path = Path(str(resources.files("pairzoo.experiments")))

    def rows(self) -> list[Row]:
        """Return the rows of `results.csv`, one for each run and test metric."""
        return self.read("results.csv")

    def read(self, name: str) -> list[Row]:
        """Return the rows of one of the folder's CSV files, or none if it does not exist yet."""
        return _read(self.folder / name)

    def systems(self, data: str, challenge: str | None = None) -> dict[str, RecordedGroup]:
        """Return the recorded groups of runs on one data set, by name. Each row also has its run's resamples.

        With `challenge`, return the results of those runs on that challenge set instead.
        """
        runs, rows = self._runs(_file_stem(data, challenge)), defaultdict[str, list[Row]](list)
        prefix = f"{challenge}/" if challenge else ""
        for row in (row for row in self.rows() if row["data"] == data and row["metric"].startswith(prefix)):
            require(
                row["command"] in runs, f"results.csv has a run with no resamples. Record it again: {row['command']}"
            )
            run = runs[row["command"]]
            rows[_name(row["model"], row["preset"], run["changes"])].append(row | run)
        return {name: RecordedGroup(name, own) for name, own in rows.items()}

    def outdated(self) -> list[str]:
        """Return the commands whose recipe has changed since they were recorded."""
        groups = (x for data in sorted({row["data"] for row in self.rows()}) for x in self.systems(data).values())
        return list(
            dict.fromkeys(
                row["command"]
                for group in groups
                for row in group.rows
                if row["recipe"] != _recipe_digest(row["model"], row["data"], row["preset"], group.changes)
            )
        )

    def add(self, runs: Sequence[Run], shared: bool = False) -> None:
        """Record runs, replacing any with the same command. If one is refused, nothing is written.

        Args:
            runs: The finished runs to record.
            shared: Whether the runs shared their machine with other work, which makes their times meaningless.

        Raises:
            UserError: The runs on a data set would differ in their test pairs or resamples, or two seeds of one group
                were trained with different code.
        """
        for run in runs:
            is_plain = not run.record.is_outside and "data.folds" not in run.record.changes
            require(is_plain, f"{run.path} is a fold or another system's output. Record runs on the test split only.")
        # Rebuild each command, because it lists what differs from the recipe, and the recipe may have changed.
        configs = {run: resolve(Request.of({}, [run.config_file])) for run in runs}
        records = [replace(with_challenges(run), command=config.command) for run, config in configs.items()]
        files = {self.folder / "results.csv": as_ledger(records, self.folder / "results.csv")}
        own = groups_of(runs)
        stems = {x: x.record.data for x in own}
        stems |= {x: _file_stem(x.record.data, x.results[0].name) for x in challenge_groups(own)}
        by_data = {stem: self._runs(stem) for stem in set(stems.values())}
        systems = {row["command"]: (row["model"], row["preset"]) for row in self.rows()}
        systems |= {record.command: (record.model, record.preset) for record in records}
        for group, stem in stems.items():
            rows = by_data[stem]
            draws = _digest(repr(group.pairs).encode() + resample(group.task, group.pairs).tobytes())
            for run, record, scores in zip(group.runs, group.records, group.resampled, strict=True):
                config = configs[run]
                rows[config.command] = {
                    "command": config.command,
                    "changes": json.dumps(
                        {k: x if isinstance(x, str) else json.dumps(x) for k, x in config.changes.items()}
                    ),
                    "shared": str(shared),
                    "recipe": _recipe_digest(config.model, config.data, config.preset, config.changes),
                    "code": record.code,
                    "draws": draws,
                    "scores": " ".join(f"{x:.4f}" for x in scores),
                }
        for data, rows in by_data.items():
            _check_comparable(
                data, {(*systems[command], command): row for command, row in rows.items() if command in systems}
            )
            files[self._file(data)] = csv_table(_COLUMNS, ([rows[x][key] for key in _COLUMNS] for x in sorted(rows)))
        for file, text in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            write_text(file, text)

    def _file(self, data: str) -> Path:
        return self.folder / "resamples" / f"{data}.csv"

    def _runs(self, data: str) -> dict[str, Row]:
        """Return the rows of a data set's resamples file, by command."""
        return {row["command"]: row for row in _read(self._file(data))}


def with_interval(gain: Estimate) -> str:
    """Return a difference and its interval as a table's cell."""
    value, interval, _ = difference_cells(gain, gain.p, digits=3)
    return f"{value} ({interval})"


def _file_stem(data: str, challenge: str | None) -> str:
    return f"{data}-{challenge}" if challenge else data


def _check_comparable(data: str, rows: dict[tuple[str, str, str], Row]) -> None:
    """Raise `UserError` unless all runs have the same resamples, and the seeds of each group have the same code.

    The keys of `rows` are each run's matcher, preset and command.
    """
    require(
        len({row["draws"] for row in rows.values()}) == 1,
        f"The runs on {data} would differ in their test pairs or resamples, and could not be compared. "
        "Record only runs on the whole test split, or record all of that data set's runs again.",
    )
    codes: dict[str, str] = {}
    for (model, preset, command), row in rows.items():
        require(
            not row["code"] or codes.setdefault(_name(model, preset, row["changes"]), row["code"]) == row["code"],
            f"Another seed of this run was trained with different code, so the two cannot be averaged: {command}\n"
            "Train all of its seeds again, and record them together.",
        )


def _read(file: Path) -> list[Row]:
    return list(csv.DictReader(file.read_text("utf-8").splitlines())) if file.exists() else []


def _recipe_digest(model: str, data: str, preset: str, changes: Options) -> str:
    recipe = recipes.options(model, data, preset, changes.get("model.encoder"))
    return _digest(json.dumps(recipe, sort_keys=True).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]


def _name(model: str, preset: str, changes: str) -> str:
    """Name a group by its matcher, its preset unless that is `small`, and what differs from its recipe.

    The precision of training is left out. Like the processor, it is only in the run's row of `results.csv`.
    """
    named = {key: value for key, value in json.loads(changes).items() if key != "trainer.precision"}
    options = [f"{key.split('.', 1)[-1]}={Path(value).name}" for key, value in named.items()]
    return ", ".join([model, *([] if preset == "small" else [preset]), *options])
