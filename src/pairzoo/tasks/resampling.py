"""A run's main metric on bootstrap resamples of its test set, all at once.

R resamples; N units, which are questions for ranking and pairs otherwise.
"""

from collections.abc import Sequence

import numpy as np

from ..records import Pair, Prediction
from .task import Task

RESAMPLES = 1000


def resample(task: Task, pairs: Sequence[Pair], resamples: int = RESAMPLES, seed: int = 0) -> np.ndarray:
    """[1 + R, N]: how often each unit is drawn. The first row is the test set itself."""
    units = len(task.units(pairs))
    random, counts = np.random.default_rng(seed), np.ones((1 + resamples, units), np.float32)
    for row in counts[1:]:
        row[:] = np.bincount(random.integers(units, size=units), minlength=units)
    return counts


def main_metric(task: Task, pairs: Sequence[Pair], predictions: Sequence[Prediction], counts: np.ndarray) -> np.ndarray:
    """Return the task's main metric on each row of `counts`."""
    return task.resampled(pairs, predictions, counts)
