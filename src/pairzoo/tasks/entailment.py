"""Define the task of the challenge sets, which score an entailment model that was trained on other data."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..records import Label, Pair, Prediction
from .classification import Classification
from .labels import ENTAILED, NOT_ENTAILED
from .metrics import matthews
from .task import Metrics

THREE_WAY = ("contradiction", "entailment", "neutral")
TWO_WAY = ("non-entailment", "entailment")


@dataclass(frozen=True)
class Entailment(Classification):
    """This task scores predicted entailment labels, on all pairs and on named slices of them.

    With two labels, the first stands for everything that is not entailed, so `neutral` and `contradiction` both count
    as it. A pair's `group` lists the slices that it belongs to, separated by semicolons.
    """

    reports_correlation: bool = False
    """Whether to report Matthews' correlation beside accuracy. It is named `r3` for three labels, and `mcc` for two."""

    @property
    def positive(self) -> None:
        return None

    def counted_as(self, label: str) -> str:
        if label in ENTAILED:
            return "entailment"
        return self.labels[0] if len(self.labels) == 2 and label in NOT_ENTAILED else label

    def parse_label(self, text: str, bounded: bool = True) -> Label | None:
        return super().parse_label(self.counted_as(text))

    def slices(self, pairs: Sequence[Pair]) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, pair in enumerate(pairs):
            for name in pair.group.split(";") if pair.group else ():
                rows[name].append(row)
        return dict(sorted(rows.items()))

    def metrics(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Metrics:
        once = np.ones((1, len(pairs)))
        return {name: float(x[0]) for name, x in self.resampled_metrics(pairs, predictions, once).items()}

    def resampled(
        self, pairs: Sequence[Pair], predictions: Sequence[Prediction], counts: np.ndarray, metric: str | None = None
    ) -> np.ndarray:
        return self.resampled_metrics(pairs, predictions, counts)[metric or "accuracy"]

    def resampled_metrics(
        self, pairs: Sequence[Pair], predictions: Sequence[Prediction], counts: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Return every metric on each resample. `counts` [resamples, pairs] says how often each pair is drawn."""
        size = len(self.labels)
        gold = np.array([self.labels.index(self.counted_as(str(pair.label))) for pair in pairs])
        predicted = np.array([self.labels.index(row["label"]) for row in predictions])
        cells = np.eye(size * size, dtype=counts.dtype)[gold * size + predicted]
        confusion = (counts @ cells).astype(float).reshape(-1, size, size)
        metrics = {"accuracy": np.trace(confusion, axis1=1, axis2=2) / len(pairs)}
        if self.reports_correlation:
            metrics["r3" if size == 3 else "mcc"] = matthews(confusion)
        return metrics
