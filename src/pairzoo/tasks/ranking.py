"""Define the task of ranking the candidate answers to a question."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..records import Label, Pair, Prediction
from .metrics import average_precision_and_reciprocal_rank
from .task import Metrics, Task, rows_by_group

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Ranking(Task):
    """This task ranks the candidate answers to each question.

    Each candidate is classified as right (1) or wrong (0). The candidates of one question, which share a `Pair.group`,
    are then ranked by their probability of being right.
    """

    kind = "ranking"
    ranks_groups = True

    @property
    def outputs(self) -> int:
        return 2

    @property
    def main_metric(self) -> str:
        return "map"

    def targets(self, labels: Sequence[Label]) -> "Tensor":
        import torch

        return torch.tensor(labels).long()

    def loss(self, logits: "Tensor", targets: "Tensor") -> "Tensor":
        from torch.nn import functional as F

        return F.cross_entropy(logits, targets)

    @staticmethod
    def list_loss(logits: "Tensor", list_size: int) -> "Tensor":
        """Return the mean cross-entropy of picking the right answer from each list of candidates.

        `logits` has the shape [lists * list_size, 2], and each list starts with its right answer. The loss of one list
        is `-log softmax(s)[0]`, where `s` holds each candidate's log-odds of being right.
        """
        scores = (logits[:, 1] - logits[:, 0]).view(-1, list_size)
        return -scores.log_softmax(1)[:, 0].mean()

    def decode(self, probabilities: "Tensor | np.ndarray") -> list[Prediction]:
        return [{"score": score} for score in probabilities[:, 1].tolist()]

    def metrics(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Metrics:
        """Return the mean average precision (`map`) and the mean reciprocal rank (`mrr`) over the questions."""
        gold = np.array([pair.label for pair in pairs])
        scores = np.array([row["score"] for row in predictions])
        questions = rows_by_group(pairs).values()
        means = np.mean([average_precision_and_reciprocal_rank(gold[q], scores[q]) for q in questions], axis=0)
        return {"map": float(means[0]), "mrr": float(means[1])}

    def warnings(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> list[str]:
        """Warn if tied scores let the order of the rows change MAP by 0.005 or more."""
        orders = (sorted(range(len(pairs)), key=lambda row: float(pairs[row].label), reverse=x) for x in (True, False))
        low, high = (self.metrics([pairs[n] for n in x], [predictions[n] for n in x])["map"] for x in orders)
        text = (
            "Warning: right and wrong answers have equal scores, and the later row wins a tie, as in trec_eval. "
            f"With the rows in another order, map could be anything from {low:.3f} to {high:.3f}."
        )
        return [text] if high - low >= 0.005 else []

    def resampled(
        self, pairs: Sequence[Pair], predictions: Sequence[Prediction], counts: np.ndarray, metric: str | None = None
    ) -> np.ndarray:
        questions = (([pairs[n] for n in rows], [predictions[n] for n in rows]) for rows in self.units(pairs))
        values = np.array([self.metrics(*question)[metric or self.main_metric] for question in questions])
        return counts @ values / len(values)
