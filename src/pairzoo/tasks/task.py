from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

from torch import Tensor

from ..records import Label, Pair, Prediction

Metrics = dict[str, float]


@dataclass(frozen=True)
class Task(ABC):
    """Metrics are computed from prediction rows, so a saved `predictions.jsonl` scores as its run did."""

    kind: ClassVar[str]

    @property
    @abstractmethod
    def outputs(self) -> int:
        """How many logits a matcher gives for each pair."""

    @property
    @abstractmethod
    def main_metric(self) -> str:
        """The metric by which dev chooses the checkpoint. Higher is better."""

    @abstractmethod
    def targets(self, labels: Sequence[Label]) -> Tensor:
        """Labels in the form that `loss` takes."""

    @abstractmethod
    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """The mean over the batch."""

    @abstractmethod
    def decode(self, probabilities: Tensor) -> list[Prediction]:
        """One row for each of [pairs, outputs] probabilities."""

    @abstractmethod
    def metrics(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Metrics: ...

    def error(self, label: Label, prediction: Prediction) -> float:
        """How far off one prediction is."""
        return abs(float(label) - prediction["score"])

    def described(self) -> str:
        return self.kind

    def calibrated(self, dev: Sequence[Pair], probabilities: Tensor) -> Self:
        """This task with whatever dev decides about its decoding."""
        return self

    def metrics_by_group(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> dict[str, Metrics]:
        return {
            group: self.metrics([pairs[row] for row in rows], [predictions[row] for row in rows])
            for group, rows in sorted(rows_by_group(pairs).items())
        }

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}


def rows_by_group(pairs: Sequence[Pair]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, pair in enumerate(pairs):
        rows[pair.group or ""].append(row)
    return rows
