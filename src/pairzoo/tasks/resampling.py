"""Compute a run's main metric on bootstrap resamples of its test split.

The unit that is resampled is a question in a ranking task, and a pair in any other task.
"""

from collections.abc import Sequence

import numpy as np

from ..records import Pair, Prediction
from .task import Task

RESAMPLES = 1000


def resample(task: Task, pairs: Sequence[Pair], resamples: int = RESAMPLES, seed: int = 0) -> np.ndarray:
    """Draw bootstrap resamples, and return how often each of them contains each unit.

    The result has the shape [1 + resamples, units]. Its first row is all ones, and stands for the test split itself.
    """
    units = len(task.units(pairs))
    random, counts = np.random.default_rng(seed), np.ones((1 + resamples, units), np.float32)
    for row in counts[1:]:
        row[:] = np.bincount(random.integers(units, size=units), minlength=units)
    return counts


def main_metric(task: Task, pairs: Sequence[Pair], predictions: Sequence[Prediction], counts: np.ndarray) -> np.ndarray:
    """Return the task's main metric for each row of `counts`, the array that `resample` returns."""
    return task.resampled(pairs, predictions, counts)
