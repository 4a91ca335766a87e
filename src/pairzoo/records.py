"""Defines the records that pass between the parts of pairzoo: rows, pairs, splits, predictions and options."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Label = str | float
"""A gold label: a class name, a similarity score, or 1 for a right candidate and 0 for a wrong one."""

Prediction = dict[str, Any]
"""One row of `predictions.jsonl`. It has `label` and `probabilities` in classification, and `score` otherwise."""

Options = dict[str, Any]
"""A flat dict of options, with the command line's names as keys: `model.alpha`, `trainer.max_epochs`."""


class Row(NamedTuple):
    """A `Row` is a pair as it stands in a file. Its label is still a string, which no task has interpreted yet."""

    source: str
    """The words that precede the line number in an error message, such as "train.csv, line"."""
    line: int
    a: str
    b: str
    label: str
    id: str = ""
    """The pair's id. If it is empty, the row's position in its split is used, counted from 1."""
    group: str | None = None
    dropped: str | None = None
    """The reason why the row is left out, such as "disputed", or None if it is kept."""

    @property
    def where(self) -> str:
        """Return the row's location for an error message, such as "train.csv, line 12"."""
        return f"{self.source} {self.line}"


class Pair(NamedTuple):
    """A `Pair` holds two texts, `a` and `b`, and a label that the task has interpreted."""

    id: str
    a: str
    b: str
    label: Label
    group: str | None = None
    """The question, in a ranking task. In other tasks, a part of the data that is scored separately, like a domain."""


@dataclass
class Split:
    """A `Split` holds the pairs of one split, and counts the rows that were left out for each reason."""

    pairs: list[Pair] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    dropped_places: list[int] = field(default_factory=list)
    """The positions of the dropped rows among all rows of the split, counted from 0.

    They make it possible to score another system's output that also has predictions for the dropped rows.
    """
    places: list[int] = field(default_factory=list)
    """The position of each pair's row among the rows that were read. It is empty for pairs that come from no rows."""

    def drop(self, place: int, reason: str) -> None:
        """Record that the row at position `place` was left out, and why."""
        self.dropped[reason] += 1
        self.dropped_places.append(place)

    def part(self, indices: Iterable[int], dropped: Counter[str] | None = None) -> "Split":
        """Return the pairs with these indices as a split, in which each still knows its row."""
        chosen = list(indices)
        places = [self.places[n] for n in chosen] if self.places else []
        return Split([self.pairs[n] for n in chosen], Counter(dropped), places=places)
