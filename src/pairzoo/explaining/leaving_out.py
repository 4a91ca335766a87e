"""This module measures how much a prediction depends on each word, by scoring the pair again without that word."""

from collections.abc import Callable, Sequence

import numpy as np
from torch import Tensor

from ..parsing import Parse
from ..records import Prediction
from ..tasks import Task
from .records import WordEffects

Scorer = Callable[[Sequence[tuple[bytes, bytes]]], Tensor]
"""A function that returns a matcher's probabilities [pairs, outputs] for pairs of packed parses."""


def word_effects(task: Task, parses: tuple[Parse, Parse], prediction: Prediction, scorer: Scorer) -> WordEffects:
    """Return how far the score, or the probability of the predicted label, falls when each word is left out."""
    label = prediction.get("label")

    def value(row: Prediction) -> float:
        return row["score"] if label is None else row["probabilities"][label]

    whole = [parse.pack() for parse in parses]
    shorter_a, shorter_b = ([without(x, n).pack() for n in range(len(x))] if len(x) > 1 else [] for x in parses)
    pairs = [(a, whole[1]) for a in shorter_a] + [(whole[0], b) for b in shorter_b]
    falls: list[float | None] = [value(prediction) - value(x) for x in task.decode(scorer(pairs))] if pairs else []
    return WordEffects(label, falls[: len(shorter_a)] or [None], falls[len(shorter_a) :] or [None])


def without(parse: Parse, place: int) -> Parse:
    """Return the parse without one word. In a tree, the word's dependents are attached to its head."""
    order = np.r_[:place, place + 1 : len(parse), place]  # the word goes last, where `cut` removes it
    arcs = np.c_[order.argsort()[parse.arcs[:, :2]], parse.arcs[:, 2]]
    return Parse([parse.words[n] for n in order], parse.tags[order], parse.entities[order], arcs).cut(len(parse) - 1)
