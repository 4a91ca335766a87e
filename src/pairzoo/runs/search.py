"""Stores which runs of a sweep's folder are a search's trials and which are its finals, and ranks the trials on dev."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..errors import UserError, reason, require
from ..files import real, write_json
from .layouts import check
from .run import Run

SUFFIX = ".search.json"
_FORMAT = 1


@dataclass
class Setting:
    """The values that a search varies in one trial, and the names of its runs: one for each seed and fold."""

    values: dict[str, Any]
    runs: list[str]


@dataclass
class Search:
    """The trials of one sweep file. Its `file` lies in the same folder as its runs, which it knows by their names."""

    file: Path
    name: str
    metric: str
    is_maximised: bool
    settings: list[Setting]
    finals: dict[str, int] = field(default_factory=dict)
    """The runs that repeat a best setting, each with the number of settings from which that one was chosen."""
    retired: list[str] = field(default_factory=list)
    """The trials and finals of earlier commands that no longer belong to the search."""

    def run(self, name: str) -> Run:
        return Run(self.file.parent / name)

    @property
    def names(self) -> set[str]:
        """The names of all runs that the search has ever had."""
        return {name for setting in self.settings for name in setting.runs} | {*self.finals, *self.retired}

    def dev_scores(self, setting: Setting) -> list[float]:
        """Return the `metric` of each of the setting's runs that is finished and has it."""
        records = (run.record for run in map(self.run, setting.runs) if run.is_finished)
        name = self.metric.removeprefix("dev/")
        scores = (x.main_score("dev") if name == "main" else x.scores["dev"].get(name, math.nan) for x in records)
        return [score for score in scores if math.isfinite(score)]

    def best_first(self) -> list[Setting]:
        """Return the settings by their mean dev score. Those that lack a score for any of their runs come last."""

        def place(setting: Setting) -> tuple[bool, bool, float]:
            scores = self.dev_scores(setting)
            mean = math.fsum(scores) / max(len(scores), 1)
            return not scores, len(scores) < len(setting.runs), -mean if self.is_maximised else mean

        return sorted(self.settings, key=place)

    def save(self) -> None:
        """Write the file. The runs that only its earlier version lists are retired, so that they stay withheld."""
        if self.file.exists():
            self.retired = sorted({*self.retired, *(Search.read(self.file).names - self.names)} - {*self.finals})
        self.file.parent.mkdir(parents=True, exist_ok=True)
        write_json(self.file, {"format": _FORMAT} | {key: x for key, x in asdict(self).items() if key != "file"})

    @classmethod
    def read(cls, file: Path) -> "Search":
        """Read a search, and raise a `UserError` if its file is damaged or has a newer format."""
        try:
            stored = json.loads(file.read_bytes())
            require(stored["format"] <= _FORMAT, f"{file} is from a newer pairzoo. Upgrade pairzoo.")
            check(stored, {"name": str, "metric": str, "finals": dict[str, int], "retired": list[str]})
            for setting in stored["settings"]:
                check(setting, {"values": dict[str, Any], "runs": list[str]})
            settings = [Setting(x["values"], x["runs"]) for x in stored["settings"]]
            named = {key: stored[key] for key in ("name", "metric", "is_maximised", "finals", "retired")}
            return cls(file, settings=settings, **named)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise UserError(f"{file} is damaged: {reason(error)}. Delete it, and repeat the sweep.") from error


def searches_beside(runs: Iterable[Run]) -> list[Search]:
    """Return the searches in the folders that hold these runs."""
    folders = dict.fromkeys(real(run.path).parent for run in runs)
    return [Search.read(file) for folder in folders for file in sorted(folder.glob(f"*{SUFFIX}"))]


def withheld(runs: Iterable[Run]) -> set[Run]:
    """Return those of the runs whose test scores are not reported: all that belong to a search, except its finals."""
    paths = {run: real(run.path) for run in runs}
    searches = searches_beside(paths)
    searched = {search.run(name).path for search in searches for name in search.names}
    searched -= {search.run(name).path for search in searches for name in search.finals}
    return {run for run, path in paths.items() if path in searched}
