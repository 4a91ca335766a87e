from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..records import Label, Pair, Prediction
from .metrics import pearson, spearman
from .task import Metrics, Task, rows_by_group


@dataclass(frozen=True)
class Similarity(Task):
    """A distribution over `levels` evenly spaced scores from `low` to `high` (Tai et al., 2015)."""

    kind = "similarity"

    low: float
    high: float
    levels: int
    per_group: bool = False
    """Average the groups' metrics, weighted by size, as STS does. A pooled correlation differs from it."""

    @property
    def outputs(self) -> int:
        return self.levels

    @property
    def main_metric(self) -> str:
        return "pearson"

    def described(self) -> str:
        return f"similarity from {self.low:g} to {self.high:g}"

    def targets(self, labels: Sequence[Label]) -> Tensor:
        """All the mass on the two levels around each score, shared so that its expectation is the score."""
        position = (torch.tensor(labels, dtype=torch.float64) - self.low) / (self.high - self.low)
        position = position.clamp(0, 1) * (self.levels - 1)
        return (1 - (position[:, None] - torch.arange(self.levels)).abs()).clamp(min=0).float()

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return F.kl_div(logits.log_softmax(-1), targets.to(logits.dtype), reduction="batchmean")

    def decode(self, probabilities: Tensor) -> list[Prediction]:
        levels = torch.linspace(self.low, self.high, self.levels, dtype=torch.float64)
        scores = (probabilities.cpu().double() @ levels).clamp(self.low, self.high)
        return [{"score": score} for score in scores.tolist()]

    def metrics(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Metrics:
        gold = np.array([pair.label for pair in pairs], dtype=float)
        scores = np.array([row["score"] for row in predictions], dtype=float)
        parts = list(rows_by_group(pairs).values()) if self.per_group else [list(range(len(pairs)))]
        correlations = [[pearson(gold[rows], scores[rows]), spearman(gold[rows], scores[rows])] for rows in parts]
        r, rho = np.average(correlations, axis=0, weights=[len(rows) for rows in parts])
        return {"pearson": float(r), "spearman": float(rho), "mse": float(np.square(gold - scores).mean())}
