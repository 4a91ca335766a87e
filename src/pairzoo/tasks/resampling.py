"""A run's main metric on bootstrap resamples of its test set, all at once.

R resamples; N units, which are questions for ranking and pairs otherwise.
"""

from collections.abc import Sequence

import numpy as np

from ..records import Pair, Prediction
from . import Classification, Ranking, Similarity, Task
from .task import rows_by_group

RESAMPLES = 1000


def resample(task: Task, pairs: Sequence[Pair], resamples: int = RESAMPLES, seed: int = 0) -> np.ndarray:
    """[1 + R, N]: how often each unit is drawn. The first row is the test set itself."""
    units = len(rows_by_group(pairs)) if isinstance(task, Ranking) else len(pairs)
    random, counts = np.random.default_rng(seed), np.ones((1 + resamples, units), np.float32)
    for row in counts[1:]:
        row[:] = np.bincount(random.integers(units, size=units), minlength=units)
    return counts


def main_metric(task: Task, pairs: Sequence[Pair], predictions: Sequence[Prediction], counts: np.ndarray) -> np.ndarray:
    """[1 + R]"""
    gold = np.array([pair.label for pair in pairs])
    if isinstance(task, Similarity):
        scores = np.array([row["score"] for row in predictions])
        parts = rows_by_group(pairs).values() if task.per_group else [list(range(len(pairs)))]
        correlations = [_pearson(gold[rows], scores[rows], counts[:, rows]) for rows in parts]
        return np.average(correlations, axis=0, weights=[len(rows) for rows in parts])
    if isinstance(task, Classification) and task.main_metric == "max_f1":
        scores = np.array([row["probabilities"][task.positive] for row in predictions])
        return _max_f1(gold == task.positive, scores, counts)
    if isinstance(task, Ranking):
        groups = rows_by_group(pairs).values()
        values = [task.metrics([pairs[n] for n in rows], [predictions[n] for n in rows])["map"] for rows in groups]
    else:
        values = (gold == np.array([row["label"] for row in predictions])).tolist()
    return counts @ np.array(values, dtype=float) / len(values)


def _pearson(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    x, y = x - x.mean(), y - y.mean()
    sums = counts @ np.stack([x, y, x * x, y * y, x * y], 1)
    mean_x, mean_y, xx, yy, xy = sums.T / np.maximum(counts.sum(1), 1)
    spread = (xx - mean_x**2) * (yy - mean_y**2)
    return np.where(spread > 1e-20, (xy - mean_x * mean_y) / np.sqrt(np.maximum(spread, 1e-20)), 0)


def _max_f1(truth: np.ndarray, scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    order = np.argsort(-scores)
    ends = np.r_[np.diff(scores[order]) != 0, True]  # no threshold falls between equal scores
    chosen, right = (x.cumsum(1, dtype=float)[:, ends] for x in (counts[:, order], counts[:, order] * truth[order]))
    return (2 * right / np.maximum(chosen + right[:, -1:], 1)).max(1)
