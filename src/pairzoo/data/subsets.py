"""Seeded subsets of a split. The seed is their own, so that runs of every seed see the same pairs."""

import numpy as np

from ..records import Pair
from ..tasks import Task

_SEED = 20190417


def sample(pairs: list[Pair], limit: int | None, task: Task) -> list[Pair]:
    """At most `limit` pairs, in their order. Files are often sorted, so their head would mislead.

    A ranking task keeps whole questions, unless not even one fits.
    """
    if limit is None or len(pairs) <= limit:
        return pairs
    random = np.random.RandomState(_SEED)  # unlike Generator, its stream is fixed across NumPy versions
    rows: list[int] = []
    if task.ranks_groups:
        questions = task.units(pairs)
        for index in random.permutation(len(questions)):
            if len(rows) + len(questions[index]) <= limit:
                rows += questions[index]
    return [pairs[row] for row in sorted(rows or random.permutation(len(pairs))[:limit].tolist())]
