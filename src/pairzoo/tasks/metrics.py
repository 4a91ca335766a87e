"""The official metrics, on arrays."""

import numpy as np
from numpy.typing import ArrayLike


def pearson(gold: ArrayLike, scores: ArrayLike) -> float:
    """0 where either side is constant: such scores tell nothing, and a NaN cannot be ranked."""
    x, y = np.asarray(gold, dtype=float), np.asarray(scores, dtype=float)
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else 0.0


def spearman(gold: ArrayLike, scores: ArrayLike) -> float:
    from scipy.stats import rankdata  # slow to import

    return pearson(rankdata(gold), rankdata(scores))


def f1(gold: ArrayLike, predicted: ArrayLike) -> float:
    truth, guess = np.asarray(gold, dtype=bool), np.asarray(predicted, dtype=bool)
    return float(2 * (truth & guess).sum() / max(truth.sum() + guess.sum(), 1))


def max_f1(gold: ArrayLike, scores: ArrayLike) -> tuple[float, float]:
    """The best F1 of `score >= threshold`, and a threshold that gives it, midway between two scores."""
    order = np.argsort(-np.asarray(scores, dtype=float))
    truth, ranked = np.asarray(gold, dtype=bool)[order], np.asarray(scores, dtype=float)[order]
    curve = 2 * truth.cumsum() / (truth.sum() + np.arange(1, len(truth) + 1))
    curve[:-1][ranked[:-1] == ranked[1:]] = -1  # no threshold falls between equal scores
    best = int(curve.argmax())
    return float(curve[best]), float(ranked[best : best + 2].mean())


def max_accuracy(gold: ArrayLike, probabilities: ArrayLike) -> tuple[float, float]:
    """The best accuracy of `probability >= threshold`, and of the thresholds that give it the one nearest 0.5."""
    truth, scores = np.asarray(gold, dtype=bool), np.asarray(probabilities, dtype=float)
    levels = np.unique(scores)
    thresholds = np.r_[0.5, (levels[:-1] + levels[1:]) / 2]
    right = truth.sum() - np.searchsorted(np.sort(scores[truth]), thresholds)
    right += np.searchsorted(np.sort(scores[~truth]), thresholds)
    best = thresholds[right == right.max()]
    return float(right.max() / len(truth)), float(best[np.abs(best - 0.5).argmin()])


def average_precision_and_reciprocal_rank(gold: ArrayLike, scores: ArrayLike) -> tuple[float, float]:
    """For one question, as trec_eval does with ascending document ids.

    Scores are compared as 32-bit floats, a tie puts the later row first, and a question with no right
    answer counts as 0.
    """
    order = np.argsort(np.asarray(scores, dtype=np.float32), kind="stable")[::-1]
    ranks = np.flatnonzero(np.asarray(gold)[order]) + 1
    if not len(ranks):
        return 0.0, 0.0
    return float((np.arange(1, len(ranks) + 1) / ranks).mean()), float(1 / ranks[0])


def resampled_pearson(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return Pearson's r for each row of `counts` [resamples, pairs], which weights the pairs."""
    x, y = x - x.mean(), y - y.mean()
    sums = counts @ np.stack([x, y, x * x, y * y, x * y], 1)
    mean_x, mean_y, xx, yy, xy = sums.T / np.maximum(counts.sum(1), 1)
    spread = (xx - mean_x**2) * (yy - mean_y**2)
    return np.where(spread > 1e-20, (xy - mean_x * mean_y) / np.sqrt(np.maximum(spread, 1e-20)), 0)


def resampled_max_f1(truth: np.ndarray, scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the best F1 for each row of `counts` [resamples, pairs], which weights the pairs."""
    order = np.argsort(-scores)
    ends = np.r_[np.diff(scores[order]) != 0, True]  # no threshold falls between equal scores
    chosen, right = (x.cumsum(1, dtype=float)[:, ends] for x in (counts[:, order], counts[:, order] * truth[order]))
    return (2 * right / np.maximum(chosen + right[:, -1:], 1)).max(1)
