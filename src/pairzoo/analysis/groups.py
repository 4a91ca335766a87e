"""Finds runs, and groups those that differ only in their seed and can therefore be averaged.

The package calls such a group an arm.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import require
from ..output.console import note
from ..records import Options, Pair, Prediction
from ..runs import Run, RunRecord
from ..runs.config import differing_options, read_config
from ..runs.export import refuse_export
from ..runs.search import SUFFIX, withheld
from ..tasks import Task
from ..tasks.task import resampled_scores
from ..tasks.trivial import trivial_answer
from .names import full_name, short_names

# These options change the pairs, so they appear in the name of a table's column. All others appear in a row's name.
_PAIR_OPTIONS = {
    f"data.{name}" for name in "limit task clean columns positive sheet encoding labels max_dropped".split()
} | {"data.holdout", "data.folds", "data.sample_negatives", "data.negative_sampling", "data.split_rules"}


@dataclass(eq=False)
class RunGroup:
    """A group of runs that differ only in their seed.

    `matcher` and `benchmark` are the names of its row and its column in a table.
    """

    runs: list[Run] = field(default_factory=list)
    matcher: str = ""
    benchmark: str = ""
    is_numbered: bool = False
    """Whether another group has the same name, so that a number tells them apart."""
    chosen_metric: str | None = None
    fold: int = 0
    """The fold that the runs were tested on. Each fold has its own resamples."""
    changes: Options = field(default_factory=dict)
    """The changes to the recipe that leave the pairs alone, and the `preset` if the groups have several."""
    full_name: str = ""
    """The name of the row with all its changes. `matcher` has only those that tell it from the model's other rows."""

    @property
    def metric(self) -> str:
        """The metric by which the group is compared: the one that the user chose, or else the task's main metric."""
        return self.chosen_metric or self.task.main_metric

    @property
    def seeds(self) -> int:
        return len(self.runs)

    @cached_property
    def resampled(self) -> np.ndarray:
        """The `metric` of each seed, [seeds, 1 + resamples].

        Column 0 is the score on the test split, and each other column is the score on one bootstrap resample of it.
        """
        return resampled_scores(self.task, self.pairs, self.predictions, self.metric, self.fold)

    @property
    def trivial(self) -> np.ndarray:
        """The `metric` of the trivial answer, on the same resamples, [1 + resamples]."""
        return trivial_answer(self.task, self.pairs, self.metric).resampled(self.metric, self.fold)

    @cached_property
    def records(self) -> list[RunRecord]:
        return [run.record for run in self.runs]

    @property
    def record(self) -> RunRecord:
        """The first run's record, for the facts that all runs of the group share."""
        return self.records[0]

    @property
    def task(self) -> Task:
        return self.record.task

    @property
    def test_scores(self) -> list[float]:
        """The `metric` of each run on its test split."""
        return [self.task.metrics(self.pairs, rows)[self.metric] for rows in self.predictions]

    @cached_property
    def gold(self) -> dict[str, Any]:
        """The stored columns of the test split, with each pair's `label`, `group`, `words` and `overlap`."""
        return self.runs[0].read(self.runs[0].gold_file)

    @cached_property
    def pairs(self) -> list[Pair]:
        """The test pairs, without their texts."""
        rows = zip(self.predictions[0], self.gold["label"], self.gold["group"], strict=True)
        return [Pair(row["id"], "", "", label, group) for row, label, group in rows]

    @cached_property
    def predictions(self) -> list[list[Prediction]]:
        """Each run's predictions for the test split."""
        found = [run.predictions() for run in self.runs]
        for run, rows in zip(self.runs, found, strict=True):
            if len(rows) != len(self.gold["label"]):
                raise run.damaged(run.predictions_file(), f"it has {len(rows)} rows, not {len(self.gold['label'])}")
        return found


@dataclass(eq=False)
class FoldGroup(RunGroup):
    """The runs of a cross-validation, for one or more seeds. Its test pairs are those of all its folds together.

    A seed's score is the mean over its folds, on the test pairs and on each resample.
    """

    parts: list[RunGroup] = field(default_factory=list)
    """A group for each fold. All have the same seeds."""

    @property
    def seeds(self) -> int:
        return self.parts[0].seeds

    @cached_property
    def resampled(self) -> np.ndarray:
        return np.mean([part.resampled for part in self._scored_parts], axis=0)

    @property
    def trivial(self) -> np.ndarray:
        return np.mean([part.trivial for part in self._scored_parts], axis=0)

    @property
    def test_scores(self) -> list[float]:
        return [score for part in self._scored_parts for score in part.test_scores]

    @cached_property
    def gold(self) -> dict[str, Any]:
        gold = {name: [x for part in self.parts for x in part.gold[name]] for name in ("label", "words", "overlap")}
        return gold | {"group": [x and f"{part.fold}/{x}" for part in self.parts for x in part.gold["group"]]}

    @cached_property
    def predictions(self) -> list[list[Prediction]]:
        return [[row for part in self.parts for row in part.predictions[seed]] for seed in range(self.seeds)]

    @property
    def _scored_parts(self) -> list[RunGroup]:
        for part in self.parts:
            part.chosen_metric = self.chosen_metric
        return self.parts


def find_runs(paths: Iterable[str | os.PathLike[str]]) -> list[Run]:
    """Return the finished runs in or below these folders, each once. Unfinished runs are left out with a note.

    Of a search, only the finals are returned, unless a trial's own folder is given.

    Raises:
        UserError: One of the folders holds no finished run.
    """
    runs: dict[Path, Run] = {}
    for path in (Path(path).expanduser() for path in paths):
        refuse_export(path, "compare scores")
        found = []
        for run in _runs_under(path, _note_unreadable):
            if run.is_finished:
                found.append(run)
            else:
                note(f"Leaving out {run.path}, which is unfinished.")
        require(bool(found), f"{path} holds no finished run. Give runs' folders, or a folder above them.")
        if trials := withheld(found) - {Run(path)}:
            note(f"No test score is shown for {len(trials)} trials in {path}, only for a sweep's --final_seeds.")
        runs |= {run.path.resolve(): run for run in found if run not in trials}
    return list(runs.values())


def runs_in(paths: Iterable[str | os.PathLike[str]]) -> list[Run]:
    """Return all runs in or below these folders, finished or not, by their absolute paths."""
    return [run for path in paths for run in _runs_under(Path(path).expanduser().absolute())]


def _note_unreadable(error: OSError) -> None:
    note(f"Leaving out {error.filename}, which cannot be read: {error.strerror}.")


def _runs_under(path: Path, on_error: Callable[[OSError], None] | None = None) -> Iterator[Run]:
    for folder, inner, names in os.walk(path, followlinks=True, onerror=on_error):
        inner.sort()
        if "wandb" in inner and any(name.endswith(SUFFIX) for name in names):
            inner.remove("wandb")  # the logged comparison has a config.yaml, but is no run
        if "config.yaml" in names:
            inner.clear()
            yield Run(Path(folder))


def groups_of(runs: Sequence[Run]) -> list[RunGroup]:
    """Group the runs that have the same options, data, parser and code, and name the groups.

    The folds of a cross-validation form one group. A run that repeats another run of its group with the same seed and
    fold is left out with a note.
    """
    groups: list[dict[tuple[int, int], tuple[Run, Options, RunRecord]]] = []
    for run in runs:
        record = run.record
        run.check_config()
        options = read_config(run.config_file) | {
            "seed": None,
            "data.fold": None,
            "init": record.parent and (record.parent["fingerprint"] or record.parent["source"]),
            "data.extra_train": record.extra_fingerprint,
            "data.name": record.data,  # not the path, because files may move
            "model.name": record.model,
            "sources": (record.data_fingerprint, record.parser, record.code),
        }
        for seeds in groups:
            if not any(differing_options(options, x, record.changes | other.changes) for _, x, other in seeds.values()):
                break
        else:
            groups.append(seeds := {})
        place = record.seed, record.changes.get("data.fold", 0)
        if (first := seeds.setdefault(place, (run, options, record))[0]) != run:
            note(f"Leaving out {run.path}, which repeats {first.path} with the same seed.")
    arms = [_group({place: seeds[place][0] for place in sorted(seeds)}) for seeds in groups]
    _name(arms)
    return arms


def _group(runs: dict[tuple[int, int], Run]) -> RunGroup:
    """Return the group of these runs, which are keyed by seed and fold. A seed that lacks folds is left out."""
    if "data.folds" not in next(iter(runs.values())).record.changes:
        return RunGroup(list(runs.values()))
    folds_by_seed = {seed: [fold for other, fold in runs if other == seed] for seed, _ in runs}
    folds = max(folds_by_seed.values(), key=len)
    seeds = [seed for seed, own in folds_by_seed.items() if own == folds]
    for run in (run for (seed, _), run in runs.items() if seed not in seeds):
        note(f"Leaving out {run.path}, because its seed lacks some folds.")
    parts = [RunGroup([runs[seed, fold] for seed in seeds], fold=fold) for fold in folds]
    return FoldGroup([run for part in parts for run in part.runs], parts=parts)


def _name(arms: Sequence[RunGroup]) -> None:
    """Name each group by what differs from its recipe, and add a number where that does not tell two apart."""
    several_presets = len({arm.record.preset for arm in arms if not arm.record.is_outside}) > 1
    columns: dict[str, dict[str, int]] = defaultdict(dict)
    rows: dict[str, dict[str, Options]] = defaultdict(dict)
    for arm in arms:
        record = arm.record
        data = full_name(record.data, {key: x for key, x in record.changes.items() if key in _PAIR_OPTIONS})
        if isinstance(arm, FoldGroup) and len(arm.parts) < record.changes["data.folds"]:
            data += f", only fold {' and '.join(str(part.fold) for part in arm.parts)}"
        column = columns[data].setdefault(record.data_fingerprint, len(columns[data]) + 1)
        arm.benchmark, arm.is_numbered = f"{data} #{column}" if column > 1 else data, column > 1
        arm.changes = {"preset": record.preset} if several_presets and not record.is_outside else {}
        arm.changes |= {key: x for key, x in record.changes.items() if key not in {*_PAIR_OPTIONS, "data.fold"}}
        arm.full_name = full_name(record.model, arm.changes)
        rows[record.model][arm.full_name] = arm.changes
    short = {name: text for model, own in rows.items() for name, text in short_names(model, own).items()}
    taken = Counter[tuple[str, str]]()
    for arm in arms:
        taken[arm.full_name, arm.benchmark] += 1
        number = f" #{row}" if (row := taken[arm.full_name, arm.benchmark]) > 1 else ""
        arm.matcher, arm.full_name = short[arm.full_name] + number, arm.full_name + number
        arm.is_numbered |= row > 1
