"""This module computes confidence intervals and tests that account for both the test sample and the random seed.

An arm is a group of runs that differ only in their seed. Its scores are an array [seeds, 1 + R]. Column 0 is the score
on the test split, and the other columns are the scores on R bootstrap resamples, which all arms share.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

LEVEL = 0.05  # the significance level


class Estimate(NamedTuple):
    """A mean score or a difference of scores, with its 95% confidence interval from `low` to `high`."""

    value: float
    low: float
    high: float
    p: float
    """The two-sided p-value for the hypothesis that the true value is zero."""


def estimate(first: np.ndarray, second: np.ndarray | None = None) -> Estimate:
    """Return an arm's mean score, or its paired difference from a second arm's, with a 95% interval.

    The variance is the sum of two parts. The first comes from the choice of test pairs, and is the variance of the mean
    score across the resamples. The second comes from the choice of seeds, and is the variance of each arm's mean over
    its seeds. Both parts include the noise of individual seeds on individual pairs, so that noise is subtracted from
    the first.

    The interval uses a t distribution with Welch's degrees of freedom, because the spread of a few seeds is itself
    uncertain.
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
    """Return Holm-adjusted p-values in the same order, which control the family-wise error rate."""
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1).tolist()
