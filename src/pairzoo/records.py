"""The records that every reader produces."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Label = str | float
"""A class name, a similarity score, or 1 and 0 for a right and a wrong candidate."""

Prediction = dict[str, Any]
"""A row of `predictions.jsonl`: `label` and `probabilities`, or `score`."""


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


def normalise_space(text: str) -> str:
    return " ".join(text.split())
