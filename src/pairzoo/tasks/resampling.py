"""Compute a run's main metric on bootstrap resamples of its test split.

The unit that is resampled is a question in a ranking task, and a pair in any other task.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ..records import Pair
from .task import Task

RESAMPLES = 1000
_COUNTS_PER_BLOCK = 2**23


def resample(task: Task, pairs: Sequence[Pair], resamples: int = RESAMPLES, seed: int = 0) -> np.ndarray:
    """Draw bootstrap resamples, and return how often each of them contains each unit.

    The result has the shape [1 + resamples, units]. Its first row is all ones, and stands for the test split itself.
    """
    return np.concatenate(list(resample_blocks(task, pairs, resamples, seed)))


def resample_blocks(
    task: Task, pairs: Sequence[Pair], resamples: int = RESAMPLES, seed: int = 0
) -> Iterator[np.ndarray]:
    """Yield the rows of `resample` in blocks of at most 32 MB, so that a large test split needs little memory."""
    units, random = len(task.units(pairs)), np.random.default_rng(seed)
    rows = max(_COUNTS_PER_BLOCK // units, 1)
    for start in range(0, 1 + resamples, rows):
        counts = np.ones((min(rows, 1 + resamples - start), units), np.float32)
        for row in counts[1:] if start == 0 else counts:
            row[:] = np.bincount(random.integers(units, size=units), minlength=units)
        yield counts
