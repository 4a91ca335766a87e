"""Define the task of ranking the candidate answers to a question."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..records import Label, Pair, Prediction
from .metrics import average_precision_and_reciprocal_rank
from .task import Metrics, Task, Verdict, Verdicts, keeping_order

if TYPE_CHECKING:
    from torch import Tensor

_TREC_RUN_FIELDS = 6  # question 0 candidate rank score tag


@dataclass(frozen=True)
class Ranking(Task):
    """This task ranks the candidate answers to each question.

    Each candidate is classified as right (1) or wrong (0). The candidates of one question, which share a `Pair.group`,
    are then ranked by their probability of being right.
    """

    kind = "ranking"
    ranks_groups = True

    trec_ties: bool = False
    """Whether scores are compared as 32-bit floats and the later row wins a tie, as in trec_eval with ascending ids.

    Otherwise, a metric is the mean over all orders of the tied candidates.
    """

    @property
    def outputs(self) -> int:
        return 2

    @property
    def main_metric(self) -> str:
        return "map"

    def label_summary(self, pairs: Sequence[Pair], train: Sequence[Pair]) -> dict[str, Any]:
        questions = self.units(pairs)
        unanswered = sum(not any(pairs[row].label for row in rows) for rows in questions)
        return super().label_summary(pairs, train) | {
            "questions": len(questions),
            "questions_without_answer": unanswered,
        }

    def strata(self, pairs: Sequence[Pair]) -> np.ndarray:
        """Return one stratum for all. Questions stay whole, so the share of right answers cannot be fixed too."""
        return np.zeros(len(pairs), dtype=int)

    def read_line(self, line: str) -> dict[str, Any]:
        """Read a score, or a line of a TREC run."""
        if len(fields := line.split()) == _TREC_RUN_FIELDS:
            return {"group": fields[0], "id": fields[2], "score": fields[4]}
        return {"score": line}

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
        return [{"score": score} for score in keeping_order(probabilities)[:, 1].tolist()]

    def _scores(self, predictions: Sequence[Prediction]) -> np.ndarray:
        """Return the values by which the candidates are ranked. With `trec_ties`, no two are equal."""
        scores = np.array([row["score"] for row in predictions], dtype=float)
        return np.argsort(scores.astype(np.float32), kind="stable").argsort() if self.trec_ties else scores

    def verdicts(self, pairs: Sequence[Pair], predictions: Sequence[Prediction], is_outside: bool) -> Verdicts:
        rows, scores = {}, self._scores(predictions)
        for question in self.units(pairs):
            answers = sum(int(pairs[row].label) for row in question)
            ranked = sorted(question, key=lambda row: (-scores[row], pairs[row].label, pairs[row].b))
            for rank, row in enumerate(ranked, 1):
                gold, predicted = int(pairs[row].label), int(rank <= answers)
                answer = {"rank": rank, "score": predictions[row]["score"]}
                rows[row] = Verdict(gold, predicted, gold != predicted, answer, (question[0], rank))
        rule = (
            "If a question has R right answers, its top R candidates count as predicted 1. "
            "A pair is wrong if it is a wrong candidate among them, or a right answer below them."
        ) + ("" if self.trec_ties else " A right answer loses a tie.")
        return Verdicts(["0", "1"], rule, [rows[row] for row in range(len(pairs))])

    def metrics(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Metrics:
        """Return the mean average precision (`map`) and the mean reciprocal rank (`mrr`) over the questions."""
        gold, scores = np.array([pair.label for pair in pairs]), self._scores(predictions)
        values = np.array([average_precision_and_reciprocal_rank(gold[q], scores[q]) for q in self.units(pairs)])
        return {name: math.fsum(x) / len(x) for name, x in zip(("map", "mrr"), values.T, strict=True)}

    def warnings(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> list[str]:
        """Warn if tied scores let the order of the rows change MAP by 0.005 or more."""
        if not self.trec_ties:
            return []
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
