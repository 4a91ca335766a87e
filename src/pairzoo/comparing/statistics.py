"""Intervals and tests that count both the choice of test pairs and the choice of seed.

An arm's scores are [seeds, 1 + R]: on the test set, then on R resamples that all arms share.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

LEVEL = 0.05


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    p: float
    """Two-sided, against zero."""


def estimate(first: np.ndarray, second: np.ndarray | None = None) -> Estimate:
    """An arm's mean score, or its paired difference from a second arm's, with a 95% interval.

    The variance is that of the mean over the resamples, plus that of each arm's mean over its seeds.
    Both hold the noise of single seeds on single pairs, so that is taken out of the first. The degrees
    of freedom are Welch's: with few seeds, their spread is itself uncertain.
    """
    arms = [first] if second is None else [first, -second]
    total = np.sum([arm.mean(0) for arm in arms], axis=0)
    of_pairs, of_seeds, uncertainty = total[1:].var(), 0.0, 0.0
    for arm in arms:
        if (seeds := len(arm)) > 1:
            of_pairs -= (arm - arm.mean(0))[:, 1:].var(1).sum() / (seeds - 1) / seeds
            variance = arm[:, 0].var(ddof=1) / seeds
            of_seeds += variance
            uncertainty += variance**2 / (seeds - 1)
    value, variance = float(total[0]), max(of_pairs, 0) + of_seeds
    if variance < 1e-20:
        return Estimate(value, value, value, 1.0 if abs(value) < 1e-10 else 0.0)
    spread = stats.t(variance**2 / uncertainty if uncertainty else np.inf, scale=variance**0.5)
    margin = float(spread.isf(LEVEL / 2))
    return Estimate(value, value - margin, value + margin, float(2 * spread.sf(abs(value))))


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected for their number, so that the chance of any false finding stays at the level."""
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1).tolist()
