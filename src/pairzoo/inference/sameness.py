"""This module decides which of a model's scores says that two texts are duplicates, and how high it must be."""

from numbers import Real

from ..errors import UserError, require
from ..reading.labels import matching_label
from ..tasks import Classification, Similarity
from ..tasks.entailment import ENTAILED
from ..tasks.labels import standard_names
from ..tasks.scores import RawScore
from .predictor import Predictor

_COSINE = 0.9
_SHARE_OF_SCALE = 0.8  # 4 on the STS scale from 0 to 5, which stands for "mostly equivalent"


def duplicate_rule(predictor: Predictor, label: str | None, threshold: float | None) -> tuple[str | None, float]:
    """Return the label whose probability is the score, or None if the task has plain scores, and the threshold.

    Raises:
        UserError: The threshold is outside the range of the scores, or it is None and the task suggests none.
    """
    task = predictor.task
    if isinstance(task, Classification) and task.positive and label is None:  # --data.positive may be "different"
        label = matching_label(task.labels)
    label = predictor.ranking_label(label)
    low, high = (task.low, task.high) if isinstance(task, Similarity) else (0, 1)
    threshold = _default_threshold(predictor, label) if threshold is None else threshold
    require(
        isinstance(threshold, Real) and low <= float(threshold) <= high,
        f"--threshold must lie within this model's scores, from {low:g} to {high:g}, and {threshold!r} does not.",
    )
    return label, float(threshold)


def _default_threshold(predictor: Predictor, label: str | None) -> float:
    task = predictor.task
    if isinstance(task, RawScore):
        if predictor.can_encode:
            return _COSINE
    elif isinstance(task, Similarity):
        return task.low + _SHARE_OF_SCALE * (task.high - task.low)
    elif isinstance(task, Classification) and task.positive and not set(standard_names(task.labels)) & set(ENTAILED):
        return task.threshold if label == task.positive else 1 - task.threshold
    raise UserError(
        f"The task of {predictor.title} is {task.described()}, which does not say when two texts are the same. "
        f"Give --threshold T for its {f'probability of {label}' if label else 'score'}, or use a model that was "
        "trained on paraphrases or similarity."
    )
