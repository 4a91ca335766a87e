"""This module defines the data of an explanation, separately from the code that draws it."""

from dataclasses import dataclass
from typing import NamedTuple

from ..parsing import Inventory, Parse
from ..records import Prediction

Matrix = list[list[float]]


class Arc(NamedTuple):
    """A dependency arc. `head` and `dependent` are word positions, counted from 0."""

    head: int
    dependent: int
    relation: str


@dataclass
class Sentence:
    """A parsed text whose tags and relations are names instead of indices."""

    words: list[str]
    tags: list[str]
    arcs: list[Arc]

    @classmethod
    def of(cls, parse: Parse, inventory: Inventory) -> "Sentence":
        arcs = [Arc(head, dependent, inventory.relations[kind]) for head, dependent, kind in parse.arcs.tolist()]
        return cls(parse.words, [inventory.tags[tag] for tag in parse.tags], arcs)


@dataclass
class WordEffects:
    """How far a prediction falls when each word of `a` and of `b` is left out. A text's only word has None."""

    label: str | None
    """The predicted label, whose probability is measured, or None if the score is measured."""
    a: list[float | None]
    b: list[float | None]

    @property
    def measured(self) -> str:
        return "the score" if self.label is None else f"the probability of {self.label}"


@dataclass(repr=False)
class ExplanationRecord:
    """A record of what a matcher computed for one pair.

    Every matrix comes from the forward pass that gave the prediction.
    """

    title: str
    a: Sentence
    b: Sentence
    prediction: Prediction
    branches: dict[str, Prediction]
    """The prediction of each branch of the matcher on its own."""
    alignment: Matrix
    """How strongly each word of `a` is aligned with each word of `b`, [words of a, words of b].

    It is empty if the matcher aligns no words.
    """
    maps: dict[str, Matrix]
    """The matcher's other matrices of that shape, by name."""
    links: list[tuple[int, int]]
    """The one-to-one assignment of words with the highest total alignment, as (position in a, position in b)."""
    arc_alignment: Matrix | None
    """How strongly the matcher connects each two arcs, [arcs of a, arcs of b], or None if it aligns no arcs."""
    matched_arcs: list[tuple[int, int]]
    """The matched sub-graphs, as (index in `a.arcs`, index in `b.arcs`).

    Two arcs are matched if the matcher connects them, and `links` joins the words at both of their ends.
    """
    broken_arcs: tuple[list[int], list[int]] | None = None
    """The indices in `a.arcs` and in `b.arcs` of the arcs that the alignment breaks, if the matcher reports them."""
    effects: WordEffects | None = None
    """What leaving out each word does to the prediction. It is measured only if the matcher aligns no words."""
    threshold: float | None = None
    """The probability from which the label `positive` is predicted, or None if the task is not binary."""
    positive: str | None = None

    @property
    def summary(self) -> str:
        """One line with the title, the prediction, any threshold, and each branch's prediction if there are several."""
        text = f"{self.title}: {_described(self.prediction)}"
        if self.threshold is not None:
            text += f", at a threshold of {self.threshold:.4g} for the label {self.positive}"
        if len(self.branches) > 1:
            text += f" ({'; '.join(f'{name} branch {_described(row)}' for name, row in self.branches.items())})"
        return f"{text}. The texts were cut" if "cut" in self.prediction else text


def _described(prediction: Prediction) -> str:
    if "label" in prediction:
        return f"{prediction['label']}, p = {prediction['probabilities'][prediction['label']]:.2f}"
    return f"score {prediction['score']:.2f}"
