"""The data of an explanation, apart from its drawing."""

from dataclasses import dataclass
from typing import NamedTuple

from ..parsing import Inventory, Parse
from ..records import Prediction

Matrix = list[list[float]]


class Arc(NamedTuple):
    head: int
    dependent: int
    relation: str


@dataclass
class Sentence:
    words: list[str]
    tags: list[str]
    arcs: list[Arc]

    @classmethod
    def of(cls, parse: Parse, inventory: Inventory) -> "Sentence":
        arcs = [Arc(head, dependent, inventory.relations[kind]) for head, dependent, kind in parse.arcs.tolist()]
        return cls(parse.words, [inventory.tags[tag] for tag in parse.tags], arcs)


@dataclass(repr=False)
class ExplanationRecord:
    """What a matcher computed for one pair. Every matrix comes from the forward pass that gave the prediction."""

    title: str
    a: Sentence
    b: Sentence
    prediction: Prediction
    branches: dict[str, Prediction]
    alignment: Matrix
    """[words of a, words of b]"""
    maps: dict[str, Matrix]
    """The matcher's other matrices of that shape."""
    links: list[tuple[int, int]]
    """The one-to-one pairs of words with the highest total alignment."""
    arc_alignment: Matrix | None
    """[arcs of a, arcs of b]"""
    matched_arcs: list[tuple[int, int]]
    """The matched sub-graphs: pairs of arcs that the matcher connects, and both of whose ends are linked."""

    @property
    def summary(self) -> str:
        text = f"{self.title}: {_described(self.prediction)}"
        if len(self.branches) > 1:
            text += f" ({'; '.join(f'{name} branch {_described(row)}' for name, row in self.branches.items())})"
        return f"{text}. The texts were cut" if "cut" in self.prediction else text


def _described(prediction: Prediction) -> str:
    if "label" in prediction:
        return f"{prediction['label']}, p = {prediction['probabilities'][prediction['label']]:.2f}"
    return f"score {prediction['score']:.2f}"
