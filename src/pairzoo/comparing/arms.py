"""Groups runs into arms: runs that differ in their seed and in nothing else, and so may be averaged."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import require
from ..output.console import note
from ..records import Pair, Prediction
from ..runs import Run
from ..runs.config import read_config, without_runtime_options
from ..tasks import Task, task_from_json

# Options that change the pairs, and so name a column. All others name a row.
_PAIR_OPTIONS = {f"data.{name}" for name in "limit task clean columns positive sheet encoding".split()}


@dataclass(eq=False)
class Arm:
    runs: list[Run] = field(default_factory=list)
    matcher: str = ""
    benchmark: str = ""

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        return [run.metrics for run in self.runs]

    @property
    def record(self) -> dict[str, Any]:
        return self.records[0]

    @cached_property
    def task(self) -> Task:
        return task_from_json(self.record["protocol"]["task"])

    @cached_property
    def gold(self) -> dict[str, Any]:
        return self.runs[0].read(self.runs[0].gold_file)

    @cached_property
    def pairs(self) -> list[Pair]:
        """The test pairs, without their texts."""
        rows = zip(self.predictions[0], self.gold["label"], self.gold["group"], strict=True)
        return [Pair(row["id"], "", "", label, group) for row, label, group in rows]

    @cached_property
    def predictions(self) -> list[list[Prediction]]:
        found = [run.predictions() for run in self.runs]
        for run, rows in zip(self.runs, found, strict=True):
            if len(rows) != len(self.gold["label"]):
                raise run.damaged(run.predictions_file(), f"it has {len(rows)} rows, not {len(self.gold['label'])}")
        return found


def find_runs(paths: Iterable[str | os.PathLike[str]]) -> list[Run]:
    runs: dict[Path, Run] = {}
    for path in (Path(path).expanduser() for path in paths):
        found = list(_runs_under(path))
        require(bool(found), f"{path} holds no finished run. Give runs' folders, or a folder above them.")
        runs |= {run.path.resolve(): run for run in found}
    return list(runs.values())


def _runs_under(path: Path) -> Iterator[Run]:
    for folder, inner, names in os.walk(path, followlinks=True):
        inner.sort()
        if "config.yaml" in names:
            inner.clear()
            if "metrics.json" in names:
                yield Run(Path(folder))
            else:
                note(f"Leaving out {folder}, which is unfinished.")


def arms_of(runs: Sequence[Run]) -> list[Arm]:
    by_recipe: dict[str, dict[int, Run]] = {}
    for run in runs:
        record, recipe = run.metrics, without_runtime_options(read_config(run.config_file))
        try:
            protocol = record["protocol"]
            sources = [protocol[key] for key in ("data_fingerprint", "matcher_fingerprint", "parser")]
            named = {"seed": None, "data.name": record["data"], "model.name": record["model"]}  # files may move
            seeds = by_recipe.setdefault(json.dumps([recipe | named, sources], sort_keys=True, default=str), {})
        except (KeyError, TypeError) as error:
            raise run.damaged(run.metrics_file, error) from error
        if seeds.setdefault(record["seed"], run) != run:
            note(f"Leaving out {run.path}, which repeats {seeds[record['seed']].path} with the same seed.")
    arms = [Arm([seeds[seed] for seed in sorted(seeds)]) for seeds in by_recipe.values()]
    _name(arms)
    return arms


def _name(arms: Sequence[Arm]) -> None:
    """By what differs from the recipe, and by a number where that does not tell two apart."""
    several_presets = len({arm.record["preset"] for arm in arms}) > 1
    columns: dict[str, list[str]] = {}
    for arm in arms:
        name, data = _label(arm, "data", _PAIR_OPTIONS.__contains__), arm.record["protocol"]["data_fingerprint"]
        versions = columns.setdefault(name, [])
        versions += [data] * (data not in versions)
        arm.benchmark = name + (f" #{versions.index(data) + 1}" if versions.index(data) else "")
    taken = Counter[tuple[str, str]]()
    for arm in arms:
        name = _label(arm, "model", lambda key: key not in _PAIR_OPTIONS, [arm.record["preset"]] * several_presets)
        taken[name, arm.benchmark] += 1
        arm.matcher = name + (f" #{taken[name, arm.benchmark]}" if taken[name, arm.benchmark] > 1 else "")


def _label(arm: Arm, kind: str, belongs: Callable[[str], bool], more: Sequence[str] = ()) -> str:
    changes = [f"{key.partition('.')[2]}={value}" for key, value in arm.record["changes"].items() if belongs(key)]
    return arm.record[kind] + (f" ({', '.join([*more, *changes])})" if more or changes else "")
