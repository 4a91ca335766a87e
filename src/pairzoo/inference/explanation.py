"""Holds `Explanation`: what a matcher computed for one pair, or what each word does to its prediction."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from ..files import PathLike, replacing
from ..matcher import MatcherOutput
from ..output.markup import html_page
from ..records import Prediction
from ..runs.outputs import output_file
from ..tasks import Task
from ..tasks.labels import NOT_ENTAILED, standard_names
from ..text.parse import Inventory, Parse
from ..text.schema import Schema

Matrix = list[list[float]]

FORMATS = (".html", ".png", ".svg", ".pdf", ".json")

Scorer = Callable[[Sequence[tuple[bytes, bytes]]], np.ndarray]
"""A function that returns a matcher's probabilities [pairs, outputs] for pairs of packed parses."""

_MEANINGS = {
    "1": "The texts match",
    "0": "The texts do not match",
    "entailment": "The first text entails the second",
    "contradiction": "The texts contradict each other",
    "neutral": "The first text neither entails nor contradicts the second",
}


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
        return "the score" if self.label is None else f"the probability of the label “{self.label}”"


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
    def headline(self) -> str:
        """The prediction in plain words, such as "The texts match (probability 0.93)"."""
        if "label" not in self.prediction:
            return f"The pair scores {self.prediction['score']:.2f}"
        label, probabilities = self.prediction["label"], self.prediction["probabilities"]
        return f"{_meaning(label, list(probabilities))} (probability {probabilities[label]:.2f})"

    @property
    def summary(self) -> str:
        """One line with the title, the prediction, any threshold, and each branch's prediction if there are several."""
        text = f"{self.title}: {_described(self.prediction)}"
        if self.threshold is not None:
            text += f", at a threshold of {self.threshold:.4g} for the label {self.positive}"
        if len(self.branches) > 1:
            text += f" ({'; '.join(f'{name} branch {_described(row)}' for name, row in self.branches.items())})"
        return f"{text}. The texts were cut" if "cut" in self.prediction else text


def _meaning(label: str, labels: Sequence[str]) -> str:
    """Return what a label says about the texts. Unless all the labels are known ones, the sentence only quotes it."""
    names = standard_names(labels)
    name = names[labels.index(label)]
    if "entailment" in names and set(names) <= {"entailment", *NOT_ENTAILED}:
        is_denial = name != "entailment" and (name not in _MEANINGS or (name == "neutral" and len(names) == 2))
        return "The first text does not entail the second" if is_denial else _MEANINGS[name]
    return _MEANINGS[name] if set(names) == {"0", "1"} else f"The pair is labelled “{label}”"


def _described(prediction: Prediction) -> str:
    if "label" in prediction:
        return f"{prediction['label']}, p = {prediction['probabilities'][prediction['label']]:.2f}"
    return f"score {prediction['score']:.2f}"


class Explanation(ExplanationRecord):
    """The alignment or the words behind one prediction, which can be drawn, saved, or shown in a notebook.

    `Predictor.explain` returns one. `ExplanationRecord` describes its fields.
    """

    inputs: Sequence[PathLike] = ()
    """The files of the model and of its data, which `save` never replaces."""

    @classmethod
    def of(
        cls,
        title: str,
        schema: Schema,
        parses: tuple[Parse, Parse],
        output: MatcherOutput,
        is_cut: bool,
        scorer: Scorer | None = None,
    ) -> "Explanation":
        """Build the explanation from a matcher's output for a batch of one pair.

        If the output has no alignment, `scorer` is required, and scores the pair without each of its words.
        """
        task = schema.task
        a, b = (Sentence.of(parse, schema.inventory) for parse in parses)
        prediction = task.decode(output.probabilities)[0] | ({"cut": True} if is_cut else {})
        branches = {name: task.decode(logits.softmax(-1))[0] for name, logits in output.logits.items()}
        maps = {name: _first(matrix) for name, matrix in output.maps.items()}
        it = cls(title, a, b, prediction, branches, [], maps, [], None, [])
        if task.positive:
            it.threshold, it.positive = task.decision_threshold, task.positive
        if output.alignment is None:
            assert scorer is not None
            return replace(it, effects=word_effects(task, parses, prediction, scorer))
        alignment = _first(output.alignment)
        links = list(zip(*(side.tolist() for side in linear_sum_assignment(alignment, maximize=True)), strict=True))
        arc_alignment = None if output.arc_alignment is None else _first(output.arc_alignment)
        partner = dict(links)
        matched_arcs = [
            (m, n)
            for m, x in enumerate(a.arcs)
            for n, y in enumerate(b.arcs)
            if arc_alignment and arc_alignment[m][n] > 0
            if {partner.get(x.head), partner.get(x.dependent)} == {y.head, y.dependent}
        ]
        broken = output.broken_arcs and (_mostly_broken(output.broken_arcs[0]), _mostly_broken(output.broken_arcs[1]))
        return replace(
            it,
            alignment=alignment,
            links=links,
            arc_alignment=arc_alignment,
            matched_arcs=matched_arcs,
            broken_arcs=broken,
        )

    def to_json(self) -> dict[str, Any]:
        """Return all fields as a dict of plain JSON values."""
        return json.loads(json.dumps(asdict(self)))

    def figure(self) -> Any:
        """Return a Matplotlib figure of the prediction, with the parses and main heat maps, or the words' effects."""
        from .figures import overview

        return overview(self)

    def html(self, whole_page: bool = True) -> str:
        """Return HTML that shows the prediction, with the parses and all heat maps, or the words' effects.

        Args:
            whole_page: Whether to return a complete document. If false, return a fragment to embed, as in a notebook.
        """
        from ..output.drawing import svg
        from .figures import heat_maps, trees

        panels = [] if self.effects else [svg(panel) for panel in heat_maps(self)]
        return html_page("explanation.html", it=self, texts=svg(trees(self)), panels=panels, whole_page=whole_page)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the explanation to a file.

        Args:
            path: The file. Its suffix selects the format, and is `.html`, `.png`, `.svg`, `.pdf` or `.json`.

        Raises:
            UserError: The suffix is none of these, or the file is an input, belongs to a run or cannot be written.
        """
        from ..output.drawing import write

        file = output_file(path, FORMATS, self.inputs)
        suffix = file.suffix.lower()
        with replacing(file) as draft:
            if suffix in (".html", ".json"):
                draft.write_text(self.html() if suffix == ".html" else json.dumps(self.to_json()), encoding="utf-8")
            else:
                write(self.figure(), draft, suffix[1:])

    def _repr_html_(self) -> str:
        return self.html(whole_page=False)

    def __repr__(self) -> str:
        return f"<{self.summary}>"


def _mostly_broken(arcs: Tensor) -> list[int]:
    return (arcs[0] > 0.5).nonzero()[:, 0].tolist()


def _first(batched: Tensor) -> Matrix:
    return batched[0].float().tolist()


def word_effects(task: Task, parses: tuple[Parse, Parse], prediction: Prediction, scorer: Scorer) -> WordEffects:
    """Return how far the score, or the probability of the predicted label, falls when each word is left out."""
    label = prediction.get("label")
    value = partial(task.score_of, label=label)
    whole = [parse.pack() for parse in parses]
    shorter_a, shorter_b = ([without(x, n).pack() for n in range(len(x))] if len(x) > 1 else [] for x in parses)
    pairs = [(a, whole[1]) for a in shorter_a] + [(whole[0], b) for b in shorter_b]
    falls: list[float | None] = [value(prediction) - value(x) for x in task.decode(scorer(pairs))] if pairs else []
    return WordEffects(label, falls[: len(shorter_a)] or [None], falls[len(shorter_a) :] or [None])


def without(parse: Parse, place: int) -> Parse:
    """Return the parse without one word. In a tree, the word's dependents are attached to its head."""
    order = np.r_[:place, place + 1 : len(parse), place]  # the word goes last, where `cut` removes it
    arcs = np.c_[order.argsort()[parse.arcs[:, :2]], parse.arcs[:, 2]]
    start, end = parse.spans()[place]
    written = parse.written and " ".join((parse.written[:start] + parse.written[end:]).split())
    moved = Parse([parse.words[n] for n in order], parse.tags[order], parse.entities[order], arcs, written)
    return moved.cut(len(parse) - 1)
