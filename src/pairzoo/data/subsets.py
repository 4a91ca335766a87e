"""Sample a subset of a split.

The seed is fixed and independent of the run's seed, so every run sees the same pairs.
"""

import numpy as np

from ..records import Pair
from ..tasks import Task

_SEED = 20190417


def sample(pairs: list[Pair], limit: int | None, task: Task) -> list[Pair]:
    """Return a random sample of at most `limit` pairs, in their original order.

    Files are often sorted, so their first pairs would not be representative. A ranking task keeps whole questions,
    unless even the smallest question has more than `limit` pairs.
    """
    if limit is None or len(pairs) <= limit:
        return pairs
    random = np.random.RandomState(_SEED)  # unlike Generator, it gives the same numbers in every NumPy version
    rows: list[int] = []
    if task.ranks_groups:
        questions = task.units(pairs)
        for index in random.permutation(len(questions)):
            if len(rows) + len(questions[index]) <= limit:
                rows += questions[index]
    return [pairs[row] for row in sorted(rows or random.permutation(len(pairs))[:limit].tolist())]
