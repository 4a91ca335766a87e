"""Define the tasks for scores that are not on the scale of the gold labels, such as a cosine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..records import Pair, Prediction
from .classification import Classification
from .similarity import Similarity
from .task import Metrics

if TYPE_CHECKING:
    from torch import Tensor


class Correlations(Similarity):
    """This similarity task leaves out the mean squared error, which would depend on the scale."""

    def metrics(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Metrics:
        return {name: value for name, value in super().metrics(pairs, predictions).items() if name != "mse"}


@dataclass(frozen=True)
class RawScore(Correlations):
    """This task passes on a model's own score, which must lie between `low` and `high`. It is not for training."""

    levels: int = 2

    def described(self) -> str:
        return "a score for each pair"

    def duplicate_rule(self, label: str | None) -> tuple[None, float | None]:
        return None, None

    def logits(self, scores: "Tensor") -> "Tensor":
        """Return the logits [pairs, 2] that `decode` turns back into these scores."""
        import torch

        return (torch.stack([self.high - scores, scores - self.low], -1) / self.high).clamp(min=0).log()


class WithoutThreshold(Classification):
    """This task rates how well scores separate two classes, by the metrics that need no threshold."""

    def metrics(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Metrics:
        rows, once = [{"probabilities": {self.positive: row["score"]}} for row in predictions], np.ones((1, len(pairs)))
        names = ("average_precision", "auc", "max_f1")
        return {name: float(self.resampled(pairs, rows, once, name)[0]) for name in names}
