"""Define the task of assigning one of several labels to a pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..records import Label, Pair, Prediction
from .metrics import average_precision, f1, max_accuracy, max_f1, resampled_max_f1
from .task import Metrics, Task, no_label


@dataclass(frozen=True)
class Classification(Task):
    """This task assigns one of `labels` to each pair, and trains with cross-entropy.

    With two labels, the second is the positive one, and it is predicted when its probability is at least `threshold`.
    With more labels, the most probable one is predicted.
    """

    kind = "classification"

    labels: tuple[str, ...]
    select_on: Literal["accuracy", "max_f1"] = "accuracy"
    """The main metric. `max_f1` is the best F1 over all thresholds, and needs exactly two labels."""
    threshold: float = 0.5
    tunes_threshold: bool = True
    """Whether the threshold is chosen on the validation split.

    With False and the default threshold, the more probable class is predicted, as in the papers that report accuracy.
    """
    class_weights: tuple[float, ...] | None = None
    """A factor on the loss for each class, in the order of `labels`."""

    @property
    def outputs(self) -> int:
        return len(self.labels)

    @property
    def main_metric(self) -> str:
        return self.select_on

    @property
    def positive(self) -> str | None:
        return self.labels[1] if len(self.labels) == 2 else None

    def described(self) -> str:
        text = f"classification into {', '.join(self.labels[:20])}{', …' if len(self.labels) > 20 else ''}"
        return f"{text} (positive: {self.positive}), selected on {self.select_on}" if self.positive else text

    def parse_label(self, text: str, bounded: bool = True) -> Label | None:
        if text in self.labels:
            return text
        if text in ("false", "true") and set(self.labels) == {"0", "1"}:
            return str(int(text == "true"))
        return no_label(text, self.labels)

    def format_prediction(self, prediction: Prediction) -> str:
        return f"{prediction['label']} ({prediction['probabilities'][prediction['label']]:.2f})"

    def targets(self, labels: Sequence[Label]) -> Tensor:
        index: dict[Label, int] = {label: place for place, label in enumerate(self.labels)}
        return torch.tensor([index[label] for label in labels])

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        losses = F.cross_entropy(logits, targets, reduction="none")
        if self.class_weights:  # cross_entropy's own `weight` would cancel out in a batch of one class
            losses = losses * losses.new_tensor(self.class_weights)[targets]
        return losses.mean()

    def decode(self, probabilities: Tensor) -> list[Prediction]:
        rows = [dict(zip(self.labels, row, strict=True)) for row in probabilities.tolist()]
        return [{"label": self._choose(row), "probabilities": row} for row in rows]

    def _choose(self, probabilities: dict[str, float]) -> str:
        if self.positive is None:
            return max(probabilities, key=probabilities.__getitem__)
        return self.labels[probabilities[self.positive] >= self.threshold]

    def calibrated(self, dev: Sequence[Pair], probabilities: Tensor) -> Self:
        """Return the task with the threshold that maximises the main metric on the validation split.

        The task is returned unchanged unless it has two labels and `tunes_threshold` is set.
        """
        if self.positive is None or not self.tunes_threshold:
            return self
        best = max_f1 if self.select_on == "max_f1" else max_accuracy
        _, threshold = best([pair.label == self.positive for pair in dev], probabilities[:, 1].tolist())
        return replace(self, threshold=threshold)

    def error(self, label: Label, prediction: Prediction) -> float:
        """Return 1 minus the probability that the prediction gives to the gold label."""
        return 1 - prediction["probabilities"][label]

    def metrics(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Metrics:
        """Return `accuracy` and, with two labels, `f1`.

        If the predictions of two labels have probabilities, the result also has `max_f1` and `average_precision`.
        """
        gold = np.array([pair.label for pair in pairs])
        predicted = np.array([row["label"] for row in predictions])
        metrics = {"accuracy": float((gold == predicted).mean())}
        if self.positive is not None:
            metrics["f1"] = f1(gold == self.positive, predicted == self.positive)
            if all("probabilities" in row for row in predictions):  # other systems may give only labels
                scores = [row["probabilities"][self.positive] for row in predictions]
                metrics["max_f1"], _ = max_f1(gold == self.positive, scores)
                metrics["average_precision"] = average_precision(gold == self.positive, scores)
        return metrics

    def resampled(self, pairs: Sequence[Pair], predictions: Sequence[Prediction], counts: np.ndarray) -> np.ndarray:
        gold = np.array([pair.label for pair in pairs])
        if self.main_metric == "max_f1":
            scores = np.array([row["probabilities"][self.positive] for row in predictions])
            return resampled_max_f1(gold == self.positive, scores, counts)
        if self.main_metric == "accuracy":
            return counts @ (gold == np.array([row["label"] for row in predictions])).astype(float) / len(pairs)
        return super().resampled(pairs, predictions, counts)
