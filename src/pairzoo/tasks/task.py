from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from torch import Tensor

from ..errors import UserError
from ..records import Label, Pair, Prediction
from .labels import NO_LABEL

Metrics = dict[str, float]

KINDS: dict[str, type["Task"]] = {}
"""Each task class by its `kind`, so that a stored task can be built again."""

_BINARY = {"0": 0, "1": 1, "false": 0, "true": 1}


@dataclass(frozen=True)
class Task(ABC):
    """Metrics are computed from prediction rows, so a saved `predictions.jsonl` scores as its run did."""

    kind: ClassVar[str]
    ranks_groups: ClassVar[bool] = False
    """Whether the pairs of a group are scored together, so that no sample or split may divide a group."""

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "kind"):
            KINDS.setdefault(cls.kind, cls)

    @property
    def positive(self) -> str | None:
        """The label that a threshold decides on, if the task has one."""
        return None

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

    def parse_label(self, text: str, bounded: bool = True) -> Label | None:
        """Return the label for a normalised cell, or None if the cell marks a pair without a label.

        Raises:
            UserError: If the cell holds no label of this task, or with `bounded`, a score outside its scale.
        """
        return _BINARY[text] if text in _BINARY else no_label(text, ("0", "1"))

    def format_prediction(self, prediction: Prediction) -> str:
        """Return a prediction as a few words, such as "entailment (0.93)" or "4.20"."""
        return f"{prediction['score']:.2f}"

    def units(self, pairs: Sequence[Pair]) -> list[list[int]]:
        """Return the rows of each unit that is sampled whole: a question in ranking, and otherwise a single pair."""
        return list(rows_by_group(pairs).values()) if self.ranks_groups else [[row] for row in range(len(pairs))]

    def resampled(self, pairs: Sequence[Pair], predictions: Sequence[Prediction], counts: np.ndarray) -> np.ndarray:
        """Return the main metric on each bootstrap resample. `counts` [resamples, units] says how often each is drawn.

        This version scores one resample at a time. The built-in tasks score them all at once.
        """
        units, scores = self.units(pairs), []
        for drawn in counts.astype(int):
            rows = [(copy, row) for copy, unit in enumerate(np.arange(len(units)).repeat(drawn)) for row in units[unit]]
            sample = [pairs[row]._replace(group=str(copy)) if self.ranks_groups else pairs[row] for copy, row in rows]
            scores.append(self.metrics(sample, [predictions[row] for _, row in rows])[self.main_metric])
        return np.array(scores)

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


def no_label(text: str, known: Sequence[str]) -> Label | None:
    """Return None for a cell that marks a missing label, and refuse any other cell that is not a known label."""
    if text in NO_LABEL:
        return None
    raise UserError(
        f"the label {text[:60]!r} is not among the training labels ({', '.join(known[:20])}). "
        "Mend it, or leave it empty to drop the row."
    )


def rows_by_group(pairs: Sequence[Pair]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, pair in enumerate(pairs):
        rows[pair.group or ""].append(row)
    return rows
