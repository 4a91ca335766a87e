"""Compute the benchmarks' official metrics from arrays of gold labels and predictions.

The `resampled_` functions score many bootstrap resamples at once. Their `counts` has the shape [resamples, pairs], and
says how often each resample draws each pair.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike


def pearson(gold: ArrayLike, scores: ArrayLike) -> float:
    """Return Pearson's r, or 0 if either input is constant.

    The correlation is undefined in that case. Constant scores carry no information, and a NaN could not be compared
    with other results.
    """
    x, y = np.asarray(gold, dtype=float), np.asarray(scores, dtype=float)
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else 0.0


def spearman(gold: ArrayLike, scores: ArrayLike) -> float:
    """Return Spearman's rank correlation, or 0 if either input is constant."""
    from scipy.stats import rankdata  # slow to import

    return pearson(rankdata(gold), rankdata(scores))


def f1(gold: ArrayLike, predicted: ArrayLike) -> float:
    """Return the F1 of the positive class from two boolean arrays, or 0 if neither has a positive."""
    truth, guess = np.asarray(gold, dtype=bool), np.asarray(predicted, dtype=bool)
    return float(2 * (truth & guess).sum() / max(truth.sum() + guess.sum(), 1))


def max_f1(gold: ArrayLike, scores: ArrayLike) -> tuple[float, float]:
    """Return the best F1 over all thresholds, and a threshold that achieves it.

    A pair counts as positive if `score >= threshold`. The threshold lies midway between two adjacent scores, or equals
    the lowest score if it is best to count every pair as positive.
    """
    order = np.argsort(-np.asarray(scores, dtype=float))
    truth, ranked = np.asarray(gold, dtype=bool)[order], np.asarray(scores, dtype=float)[order]
    curve = 2 * truth.cumsum() / (truth.sum() + np.arange(1, len(truth) + 1))
    curve[:-1][ranked[:-1] == ranked[1:]] = -1  # a threshold cannot separate equal scores
    best = int(curve.argmax())
    return float(curve[best]), float(ranked[best : best + 2].mean())


def max_accuracy(gold: ArrayLike, probabilities: ArrayLike) -> tuple[float, float]:
    """Return the best accuracy over the candidate thresholds, and a threshold that achieves it.

    A pair counts as positive if `probability >= threshold`. The candidates are 0.5 and the midpoints between adjacent
    probabilities. If several are equally good, the one nearest to 0.5 is returned.
    """
    return _best_threshold(
        gold, probabilities, lambda positives, negatives, wrong: 1 - wrong / (positives + negatives + wrong)
    )


def max_macro_f1(gold: ArrayLike, probabilities: ArrayLike) -> tuple[float, float]:
    """Return the best mean of the two classes' F1, and a threshold that achieves it, as `max_accuracy` does."""

    def macro_f1(positives: np.ndarray, negatives: np.ndarray, wrong: np.ndarray) -> np.ndarray:
        return np.sum([right / np.maximum(2 * right + wrong, 1) for right in (positives, negatives)], axis=0)

    return _best_threshold(gold, probabilities, macro_f1)


def _best_threshold(
    gold: ArrayLike, probabilities: ArrayLike, metric: Callable[..., np.ndarray]
) -> tuple[float, float]:
    """Maximise `metric`, which takes the numbers of true positives, of true negatives and of wrong pairs."""
    truth, scores = np.asarray(gold, dtype=bool), np.asarray(probabilities, dtype=float)
    levels = np.unique(scores)
    thresholds = np.r_[0.5, (levels[:-1] + levels[1:]) / 2]
    positives = truth.sum() - np.searchsorted(np.sort(scores[truth]), thresholds)
    negatives = np.searchsorted(np.sort(scores[~truth]), thresholds)
    values = metric(positives, negatives, len(truth) - positives - negatives)
    best = thresholds[values == values.max()]
    return float(values.max()), float(best[np.abs(best - 0.5).argmin()])


def matthews(confusion: np.ndarray) -> np.ndarray:
    """Return Matthews' correlation from confusion matrices of the shape [..., gold classes, predicted classes].

    With three classes this is the R3 of Gorodkin (2004). It is 0 if all gold or all predicted labels are the same.
    """
    gold, predicted, total = confusion.sum(-1), confusion.sum(-2), confusion.sum((-2, -1))
    agreement = total * np.trace(confusion, axis1=-2, axis2=-1) - (gold * predicted).sum(-1)
    spread = (total**2 - (gold**2).sum(-1)) * (total**2 - (predicted**2).sum(-1))
    return agreement / np.sqrt(np.maximum(spread, 1))


def average_precision_and_reciprocal_rank(gold: ArrayLike, scores: ArrayLike) -> tuple[float, float]:
    """Return the average precision and the reciprocal rank of one question's candidates.

    Each is the mean over all orders of the candidates that have equal scores. A question with no right answer scores 0.
    """
    _, tie, sizes = np.unique(-np.asarray(scores, dtype=float), return_inverse=True, return_counts=True)
    right = np.bincount(tie, np.asarray(gold, dtype=float))
    if not right.any():
        return 0.0, 0.0
    # For each rank: the size of its tie, the right answers in and above that tie, and the earlier ranks within it.
    ranks = np.arange(1, len(tie) + 1)
    size, inside, above = (x.repeat(sizes) for x in (sizes, right, right.cumsum() - right))
    earlier = ranks - 1 - (sizes.cumsum() - sizes).repeat(sizes)
    found_if_right = above + 1 + earlier * (inside - 1) / np.maximum(size - 1, 1)
    right_if_none_before = np.minimum(inside / (size - earlier), 1)
    is_first = right_if_none_before * np.r_[1, (1 - right_if_none_before).cumprod()[:-1]]
    return float((inside / size * found_if_right / ranks).sum() / right.sum()), float((is_first / ranks).sum())


def resampled_pearson(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return Pearson's r on each resample."""
    x, y = x - x.mean(), y - y.mean()
    sums = counts @ np.stack([x, y, x * x, y * y, x * y], 1)
    mean_x, mean_y, xx, yy, xy = sums.T / np.maximum(counts.sum(1), 1)
    spread = (xx - mean_x**2) * (yy - mean_y**2)
    return np.where(spread > 1e-20, (xy - mean_x * mean_y) / np.sqrt(np.maximum(spread, 1e-20)), 0)


def resampled_max_f1(truth: np.ndarray, scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the best F1 over all thresholds on each resample."""
    chosen, right = _at_least(scores, counts), _at_least(scores, counts * truth)
    return (2 * right / np.maximum(chosen + right[:, -1:], 1)).max(1)


def resampled_average_precision(truth: np.ndarray, scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the area under the precision-recall curve on each resample, or 0 if no pair is positive.

    It is the mean, over the positive pairs, of the precision among all pairs that score at least as high.
    """
    chosen, right = _at_least(scores, counts), _at_least(scores, counts * truth)
    return (np.diff(right, prepend=0) * right / np.maximum(chosen, 1)).sum(1) / np.maximum(right[:, -1], 1)


def resampled_auc(truth: np.ndarray, scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the area under the ROC curve on each resample, or 0.5 if only one class occurs.

    It is the chance that a positive pair scores higher than a negative one, with a tie counting as a half.
    """
    right, wrong = _at_least(scores, counts * truth), _at_least(scores, counts * ~truth)
    area = (np.diff(wrong, prepend=0) * (right - np.diff(right, prepend=0) / 2)).sum(1)
    whole = right[:, -1] * wrong[:, -1]
    return np.where(whole > 0, area / np.maximum(whole, 1), 0.5)


def resampled_spearman(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return Spearman's correlation on each resample."""

    def centred_ranks(values: np.ndarray) -> np.ndarray:  # [resamples, pairs]; tied values share their mean rank
        above = _at_least(values, counts)
        ranks = above - np.diff(above, prepend=0) / 2 - above[:, -1:] / 2
        return ranks[:, np.unique(-values, return_inverse=True)[1]]

    u, v = centred_ranks(x), centred_ranks(y)
    return (counts * u * v).sum(1) / np.sqrt(np.maximum((counts * u * u).sum(1) * (counts * v * v).sum(1), 1e-20))


def resampled_class_f1(gold: np.ndarray, predicted: np.ndarray, classes: int, counts: np.ndarray) -> np.ndarray:
    """Return each class's F1 on each bootstrap resample, [resamples, classes], from arrays of class indices.

    A class that is neither a gold nor a predicted label in a resample gets NaN.
    """

    def by_class(labels: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(labels, row, classes) for row in drawn])

    right, seen = by_class(gold, counts * (gold == predicted)), by_class(gold, counts) + by_class(predicted, counts)
    return np.where(seen > 0, 2 * right / np.maximum(seen, 1), np.nan)


def _at_least(scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return how many drawn pairs score at least as high as each distinct score, from the highest score down."""
    order = np.argsort(-scores)
    return counts[:, order].cumsum(1, dtype=float)[:, np.r_[np.diff(scores[order]) != 0, True]]
