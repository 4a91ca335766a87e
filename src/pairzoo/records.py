"""The records that every reader produces."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Label = str | float
"""A class name, a similarity score, or 1 and 0 for a right and a wrong candidate."""

Prediction = dict[str, Any]
"""A row of `predictions.jsonl`: `label` and `probabilities`, or `score`."""


class Row(NamedTuple):
    """A pair as a file gives it, before a task gives its label a meaning."""

    source: str
    """What precedes `line` in a message: `train.csv, line`."""
    line: int
    a: str
    b: str
    label: str
    id: str = ""
    group: str | None = None
    dropped: str | None = None
    """Why the protocol leaves it out, if it does."""

    @property
    def where(self) -> str:
        return f"{self.source} {self.line}"


class Pair(NamedTuple):
    id: str
    a: str
    b: str
    label: Label
    group: str | None = None
    """The question of a ranking task, or the part of the data (a domain, say) that is reported apart."""


@dataclass
class Split:
    """The pairs of one split, and how many rows were left out for each reason."""

    pairs: list[Pair] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    dropped_places: list[int] = field(default_factory=list)
    """Among the file's rows, so that an output for all of them can still be scored."""

    def drop(self, place: int, reason: str) -> None:
        self.dropped[reason] += 1
        self.dropped_places.append(place)
