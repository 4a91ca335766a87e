"""Finds the trivial answer for a split, which reads no text, and tests whether a matcher does better."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..records import Pair, Prediction
from .ranking import Ranking
from .task import LOWER_IS_BETTER, Metrics, Task, resampled_scores

_RISK = 0.05


@dataclass
class Trivial:
    """One answer for all pairs of a split. `task` scores it, and `name` describes it, as in "always neutral"."""

    name: str
    task: Task
    pairs: Sequence[Pair]
    predictions: list[Prediction]

    @property
    def metrics(self) -> Metrics:
        return self.task.metrics(self.pairs, self.predictions)

    def resampled(self, metric: str, seed: int = 0) -> np.ndarray:
        """Return a metric on the split and on each bootstrap resample, [1 + resamples]."""
        return resampled_scores(self.task, self.pairs, [self.predictions], metric, seed)[0]


def trivial_answer(task: Task, pairs: Sequence[Pair], metric: str) -> Trivial:
    """Return the answer that scores best by this metric, of those that are the same for all the pairs.

    That is the commonest label for accuracy, the positive label for F1, and the mean for a similarity score. In
    ranking, all candidates tie, so the metrics are their means over all orders.
    """
    if isinstance(task, Ranking):
        return Trivial("a random order", replace(task, trec_ties=False), pairs, [{"score": 0.0}] * len(pairs))
    if not task.classes:
        mean = float(np.mean([float(pair.label) for pair in pairs]))
        return Trivial(f"always {mean:.3g}", task, pairs, [{"score": mean}] * len(pairs))
    counts = Counter(task.counted_as(str(pair.label)) for pair in pairs)
    label = task.positive if task.positive and metric in ("f1", "max_f1") else max(task.classes, key=counts.__getitem__)
    answer = {"label": label, "probabilities": {name: float(name == label) for name in task.classes}}
    return Trivial(f"always {label}", task, pairs, [answer] * len(pairs))


def shortfall(own: np.ndarray, trivial: np.ndarray, metric: str) -> str | None:
    """Return "no better" or "not detectably better" if `own` scores are so beside the trivial ones, or else None.

    Both arrays are as `Trivial.resampled` returns them. A gain is detectable if 95% of the resamples show it.
    """
    gains = (trivial - own if metric in LOWER_IS_BETTER else own - trivial).round(9)
    return "no better" if gains[0] <= 0 else "not detectably better" if (gains[1:] <= 0).mean() > _RISK else None
