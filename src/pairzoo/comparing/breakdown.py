"""This module shows where matchers differ on a benchmark: by text length, by word overlap, and on single pairs.

An arm is a group of runs that differ only in their seed.
"""

from collections.abc import Sequence
from itertools import islice
from statistics import mean, mode
from typing import NamedTuple

import numpy as np

from ..errors import UserError
from ..options import catalog
from ..options.config import configured_data
from ..output.console import silenced
from ..records import Pair, Prediction
from ..runs.config import options_of, read_config
from .groups import RunGroup
from .tables import Table

_BINS = 4
_DISAGREEMENTS = 10


class Bin(NamedTuple):
    """A part of the test split. `low` and `high` are the smallest and the largest value of the feature in its rows."""

    low: float
    high: float
    rows: list[int]


def bins(arm: RunGroup, feature: str) -> list[Bin]:
    """Divide the test split at the quartiles of a feature, which is `words` or `overlap`.

    Ties can leave fewer than four bins. In a ranking task, a question's candidates all go into the bin of their mean
    value, so that the question can still be scored.
    """
    values = np.array(arm.gold[feature], dtype=float)
    for rows in arm.task.units(arm.pairs):
        values[rows] = values[rows].mean()
    places = np.searchsorted(np.quantile(values, np.arange(1, _BINS) / _BINS), values)
    parts = (np.flatnonzero(places == place) for place in np.unique(places))
    return [Bin(values[rows].min(), values[rows].max(), rows.tolist()) for rows in parts]


def score_on(arm: RunGroup, rows: Sequence[int]) -> float:
    """Return the main metric on these rows of the test split, averaged over the arm's seeds."""
    pairs = [arm.pairs[row] for row in rows]
    scores = (arm.task.metrics(pairs, [seed[row] for row in rows]) for seed in arm.predictions)
    return float(np.mean([metrics[arm.task.main_metric] for metrics in scores]))


def disagreements(first: RunGroup, second: RunGroup) -> Table:
    """Return a table of the test pairs on which two arms disagree most, after averaging each arm over its seeds.

    In classification, an arm's label is the one that most of its seeds give, and only pairs with two different labels
    are listed.
    """
    outputs = [
        np.array([[_numbers(row) for row in seed] for seed in arm.predictions]).mean(0) for arm in (first, second)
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


def _numbers(prediction: Prediction) -> list[float]:
    return list(prediction["probabilities"].values()) if "label" in prediction else [prediction["score"]]


def _answer(arm: RunGroup, row: int) -> Prediction:
    """Return an arm's answer for a test pair: its mean score, or its commonest label with that label's probability."""
    seeds = [predictions[row] for predictions in arm.predictions]
    if "label" not in seeds[0]:
        return {"score": mean(seed["score"] for seed in seeds)}
    label = mode(seed["label"] for seed in seeds)
    return {"label": label, "probabilities": {label: mean(seed["probabilities"][label] for seed in seeds)}}


def _test_pairs(arm: RunGroup) -> list[Pair] | None:
    """Read the test pairs again, or return None if the data is missing or has changed.

    This is needed because a run's folder holds no texts.
    """
    config = read_config(arm.runs[0].config_file)
    try:
        with silenced():
            data = configured_data(catalog.data_name(config["data.name"]), {}, options_of("data", config))
            data.may_download = False
            return data.pairs("test") if data.fingerprint == arm.record.data_fingerprint else None
    except UserError:
        return None
