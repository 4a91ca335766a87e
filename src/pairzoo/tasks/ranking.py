from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..records import Label, Pair, Prediction
from .metrics import average_precision_and_reciprocal_rank
from .task import Metrics, Task, rows_by_group


@dataclass(frozen=True)
class Ranking(Task):
    """Each candidate is classified as right or wrong; a group's are ranked by the probability of right."""

    kind = "ranking"
    ranks_groups = True

    @property
    def outputs(self) -> int:
        return 2

    @property
    def main_metric(self) -> str:
        return "map"

    def targets(self, labels: Sequence[Label]) -> Tensor:
        return torch.tensor(labels).long()

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return F.cross_entropy(logits, targets)

    @staticmethod
    def list_loss(logits: Tensor, list_size: int) -> Tensor:
        """-log softmax(s)[0] over each list, whose right answer is first; s is the log-odds of being right."""
        scores = (logits[:, 1] - logits[:, 0]).view(-1, list_size)
        return -scores.log_softmax(1)[:, 0].mean()

    def decode(self, probabilities: Tensor) -> list[Prediction]:
        return [{"score": score} for score in probabilities[:, 1].tolist()]

    def metrics(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Metrics:
        gold = np.array([pair.label for pair in pairs])
        scores = np.array([row["score"] for row in predictions])
        questions = rows_by_group(pairs).values()
        means = np.mean([average_precision_and_reciprocal_rank(gold[q], scores[q]) for q in questions], axis=0)
        return {"map": float(means[0]), "mrr": float(means[1])}

    def resampled(self, pairs: Sequence[Pair], predictions: Sequence[Prediction], counts: np.ndarray) -> np.ndarray:
        questions = (([pairs[n] for n in rows], [predictions[n] for n in rows]) for rows in self.units(pairs))
        values = np.array([self.metrics(*question)[self.main_metric] for question in questions])
        return counts @ values / len(values)
