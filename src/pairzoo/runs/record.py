"""Represents the content of a run's `metrics.json`. No other module knows that file's layout."""

import itertools
import json
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from ..errors import UserError
from .layouts import check, check_task
from .paths import file_names_only
from .upgrade import upgraded_record

if TYPE_CHECKING:
    from ..tasks import Task

FORMAT = 1

_IN_PROTOCOL = (
    "main_metric best_epoch epochs is_public group_name parser vector_coverage data_fingerprint full_sizes "
    "dropped cut matcher_fingerprint code_fingerprint scoring_fingerprint select_by extra_fingerprint"
).split()


class Caveat(str):
    """A sentence that must be shown with a run's scores. Code tells caveats apart by `kind`, never by their text."""

    kind: str

    def __new__(cls, text: str, kind: str = "note") -> Self:
        caveat = super().__new__(cls, text)
        caveat.kind = kind
        return caveat


@dataclass(kw_only=True)
class RunRecord:
    """The scores of a finished run, with the options, data and hardware that produced them."""

    model: str
    data: str
    preset: str
    seed: int
    encoder: str | None
    pairs: dict[str, int]
    """The number of pairs in each split."""
    scores: dict[str, dict[str, float]]
    """The metrics of each split except train, as in `scores["test"]["accuracy"]`."""
    by_group: dict[str, dict[str, dict[str, float]]]
    """The metrics of each group of pairs, such as a domain, indexed by split, group and metric."""
    statistics: dict[str, dict[str, float]]
    """The mean of each of the matcher's own `statistics` in each split."""
    partial: bool
    """Whether any split is incomplete. `full_sizes` has the expected size of each such split."""
    synthetic: bool
    caveats: list[Caveat]
    changes: dict[str, Any]
    """The options that differ from the recipe."""
    command: str
    task_json: dict[str, Any]
    main_metric: str
    best_epoch: int
    epochs: int
    is_public: bool
    group_name: str | None
    parser: str
    vector_coverage: dict[str, float] | None
    data_fingerprint: str
    full_sizes: dict[str, int]
    dropped: dict[str, dict[str, int]]
    """The number of dropped rows, indexed by split and reason."""
    cut: dict[str, int]
    """The number of truncated pairs in each split."""
    scoring_fingerprint: str | None = None
    """A hash of the code that decides the scores. Runs of release 0.1 have one of the next two instead."""
    code_fingerprint: str | None = None
    matcher_fingerprint: str = ""
    select_by: str | None = None
    """The metric that chose the checkpoint, if that is not the main metric."""
    extra_fingerprint: str | None = None
    """A hash of the pairs of `--data.extra_train`."""
    parent: dict[str, Any] | None = None
    """What the run was fine-tuned from: its `source`, `model`, `data`, and the `fingerprint` of its weights."""
    text_columns: dict[str, str] | None = None
    """The names of the columns that were detected as `a` and `b`, so that a later file is read in the same order."""
    is_outside: bool = False
    """Whether the run holds only another system's test predictions, and so has no checkpoint and no other split."""
    parameters: int
    versions: dict[str, str]
    hardware: dict[str, Any]
    seconds: float = 0.0
    fit_seconds: float = 0.0
    fit_memory_mb: int | None = None
    """The size of the weights plus the most memory that training added, on the GPU if the run had one."""
    pairs_per_second: float | None = None
    """The speed of prediction on the scored splits, without parsing."""

    @cached_property
    def task(self) -> "Task":
        from ..tasks import task_from_json

        try:
            return task_from_json(self.task_json)
        except (KeyError, TypeError) as error:
            raise UserError(
                f"The metrics.json of {self.model} on {self.data} holds a task that this pairzoo does not know: "
                f"{error}. Upgrade pairzoo, or copy the run again."
            ) from error

    @property
    def code(self) -> str:
        """The newest fingerprint of the code that the run has. Only runs with the same one are averaged."""
        return self.scoring_fingerprint or self.code_fingerprint or self.matcher_fingerprint

    @property
    def selected_on(self) -> str:
        return f"dev {self.select_by or self.main_metric}"

    def main_score(self, split: str) -> float:
        """Return a split's score by the metric that chose the checkpoint. Higher is better, as in `dev/main`."""
        return self.task.main_score(self.scores[split], self.select_by or self.main_metric)

    @property
    def trained_on(self) -> str:
        """The name of the GPU, or of the processor if the run had no GPU."""
        return self.hardware[processor_key(self.hardware)]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "RunRecord":
        """Build a record from the dict in `metrics.json`. A missing key raises `LookupError` or `TypeError`."""
        stored = upgraded_record(dict(stored))
        values: dict[str, Any] = {**stored, **stored["protocol"]} | {
            "scores": {split: stored[split] for split in stored["pairs"] if split != "train"},
            "caveats": list(map(Caveat, stored["caveats"], stored["caveat_kinds"])),
            "task_json": stored["protocol"]["task"],
        }
        return cls(**{x.name: values[x.name] for x in fields(cls) if x.name in values})

    def check(self) -> None:
        """Raise a `ValueError` if a value has the wrong type, or if one that others depend on is missing."""
        check(vars(self), {x.name: x.type for x in fields(self)} | {"caveats": list[str]})
        check_task(self.task_json)
        check(self.pairs, dict.fromkeys(["test"] if self.is_outside else ["train", "dev", "test"], int))
        main = self.main_metric, self.task_json.get("select_on", self.main_metric)
        metrics = dict.fromkeys([*main, *(name for split in self.scores.values() for name in split)], float)
        check(self.scores, dict.fromkeys(self.scores, metrics))
        check(self.hardware, {"device": str, "devices": int, "processor": str})
        check(self.versions, {"pairzoo": str})

    def to_json(self) -> dict[str, Any]:
        stored: dict[str, Any] = {"format": FORMAT}
        for name, value in ((x.name, getattr(self, x.name)) for x in fields(self)):
            if name == "scores":
                stored |= value
            elif name == "caveats":
                stored |= {name: list(map(str, value)), "caveat_kinds": [caveat.kind for caveat in value]}
            elif name == "task_json":
                stored["protocol"] = {"task": value, "selected_on": self.selected_on}
            else:
                (stored["protocol"] if name in _IN_PROTOCOL else stored)[name] = value
        return stored


def with_paths(stored: Mapping[str, Any], convert: Callable[[Any], Any]) -> dict[str, Any]:
    """Return the dict of a `metrics.json` with a function of `paths` applied to the parts that name files.

    Caveats are for people, so they keep only the files' names.
    """
    parts = convert({key: stored[key] for key in ("encoder", "changes", "parent") if key in stored})
    caveats = stored["caveats"]
    for path in filter(None, [stored["encoder"], (stored.get("parent") or {}).get("source")]):
        caveats = [text.replace(path, file_names_only(path)) for text in caveats]
    return {**stored, **parts, "caveats": caveats, "command": _command_with_paths(stored["command"], convert)}


def _command_with_paths(command: str, convert: Callable[[Any], Any]) -> str:
    words = shlex.split(command)
    converted = words[:1]
    for option, word in itertools.pairwise(words):
        is_list = option == "--data.extra_train" and word.startswith("[")
        value = convert({option: json.loads(word) if is_list else word})[option]
        converted.append(json.dumps(value) if is_list else value)
    return command if converted == words else shlex.join(converted)


def processor_key(hardware: Mapping[str, Any]) -> str:
    """Return the key of a run's `hardware` dict that names the GPU or the processor on which it trained."""
    return "processor" if hardware["device"] == "cpu" else "device"
