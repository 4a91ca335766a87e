"""This module shows where matchers differ on a benchmark: by text length, by word overlap, and on single pairs.

An arm is a group of runs that differ only in their seed.
"""

from collections.abc import Sequence
from itertools import islice
from statistics import mean, mode
from typing import NamedTuple

import numpy as np

from ..errors import UserError
from ..inference.run_data import data_of
from ..output.console import silenced
from ..records import Pair, Prediction
from ..tasks import Task
from .groups import FoldGroup, RunGroup
from .tables import Table

_BINS = 4
_DISAGREEMENTS = 10


class Bin(NamedTuple):
    """A part of the test split. `low` and `high` are the smallest and the largest value of the feature in its rows."""

    low: float
    high: float
    rows: list[int]


def bins(task: Task, pairs: Sequence[Pair], feature: Sequence[float]) -> list[Bin]:
    """Divide pairs at the quartiles of a feature, such as their number of words.

    Ties can leave fewer than four bins. In a ranking task, a question's candidates all go into the bin of their mean
    value, so that the question can still be scored.
    """
    values = np.array(feature, dtype=float)
    for rows in task.units(pairs):
        values[rows] = values[rows].mean()
    places = np.searchsorted(np.quantile(values, np.arange(1, _BINS) / _BINS), values)
    parts = (np.flatnonzero(places == place) for place in np.unique(places))
    return [Bin(values[rows].min(), values[rows].max(), rows.tolist()) for rows in parts]


def score_on(arm: RunGroup, rows: Sequence[int]) -> float:
    """Return the arm's metric on these rows of the test split, averaged over the arm's seeds."""
    pairs = [arm.pairs[row] for row in rows]
    scores = (arm.task.metrics(pairs, [seed[row] for row in rows]) for seed in arm.predictions)
    return float(np.mean([metrics[arm.metric] for metrics in scores]))


def disagreements(first: RunGroup, second: RunGroup) -> Table:
    """Return a table of the test pairs on which two arms disagree most, after averaging each arm over its seeds.

    In classification, an arm's label is the one that most of its seeds give, and only pairs with two different labels
    are listed.
    """
    outputs = [
        np.array([[_numbers(row, arm.task) for row in seed] for seed in arm.predictions]).mean(0)
        for arm in (first, second)
    ]
    texts = _test_pairs(first) or _test_pairs(second)
    order = np.argsort(-np.abs(outputs[0] - outputs[1]).sum(1), kind="stable")
    answers = ((row, _answer(first, row), _answer(second, row)) for row in order)
    differing = ((row, x, y) for row, x, y in answers if x.get("label", x) != y.get("label", y))
    rows = [
        [*(texts[row][1:3] if texts else [first.pairs[row].id]), str(first.pairs[row].label)]
        + [first.task.format_prediction(answer) for answer in both]
        for row, *both in islice(differing, _DISAGREEMENTS)
    ]
    names = ["a", "b"] if texts else ["id (the data is not at hand)"]
    return Table(
        f"Where {first.matcher} and {second.matcher} disagree most",
        [*names, "gold", first.matcher, second.matcher],
        rows,
    )


def _numbers(prediction: Prediction, task: Task) -> list[float]:
    if not task.classes:
        return [prediction["score"]]
    given = prediction.get("probabilities", {})  # another system may give only labels
    return [given.get(label, float(label == prediction["label"])) for label in task.classes]


def _answer(arm: RunGroup, row: int) -> Prediction:
    """Return an arm's answer for a test pair: its mean score, or its commonest label with that label's probability."""
    seeds = [predictions[row] for predictions in arm.predictions]
    if "label" not in seeds[0]:
        return {"score": mean(seed["score"] for seed in seeds)}
    label = mode(seed["label"] for seed in seeds)
    given = [seed["probabilities"][label] for seed in seeds if label in seed.get("probabilities", {})]
    return {"label": label, "probabilities": {label: mean(given)} if given else {}}


def _test_pairs(arm: RunGroup) -> list[Pair] | None:
    """Read the test pairs again, or return None if the data is missing or has changed.

    This is needed because a run's folder holds no texts.
    """
    if isinstance(arm, FoldGroup):
        folds = [_test_pairs(part) for part in arm.parts]
        return None if None in folds else [pair for pairs in folds for pair in pairs or []]
    try:
        with silenced():
            return data_of(arm.runs[0], may_download=False).pairs("test")
    except UserError:
        return None
