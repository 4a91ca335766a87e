"""Define the task of assigning one of several labels to a pair."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from ..errors import require
from ..records import Label, Pair, Prediction
from . import metrics as scored
from .labels import ENTAILED, NOT_ENTAILED, as_number, matching_label, normalised, standard_names
from .task import Metrics, Task, Verdict, Verdicts, finite_score, keeping_order, no_label

if TYPE_CHECKING:
    from torch import Tensor

_BEST_THRESHOLD = {
    "accuracy": scored.max_accuracy,
    "f1": scored.max_f1,
    "max_f1": scored.max_f1,
    "macro_f1": scored.max_macro_f1,
}
_OF_SCORES = {
    "max_f1": scored.resampled_max_f1,
    "average_precision": scored.resampled_average_precision,
    "auc": scored.resampled_auc,
}


@dataclass(frozen=True)
class Classification(Task):
    """This task assigns one of `labels` to each pair, and trains with cross-entropy.

    With two labels, the second is the positive one, and it is predicted when its probability is at least `threshold`.
    With more labels, the most probable one is predicted.
    """

    kind = "classification"

    labels: tuple[str, ...]
    select_on: Literal["accuracy", "f1", "max_f1"] = "accuracy"
    """The main metric. Both kinds of F1 need exactly two labels.

    `max_f1` tunes the threshold on the very pairs that it scores, so it is only for a protocol that prescribes it.
    """
    threshold: float = 0.5
    tunes_threshold: bool = True
    """Whether the threshold is chosen on the validation split.

    With False and the default threshold, the more probable class is predicted, as in the papers that report accuracy.
    """
    class_weights: tuple[float, ...] | None = None
    """A factor on the loss for each class, in the order of `labels`."""
    threshold_for: str | None = None
    """The metric that the threshold is chosen for, if that is not the main metric."""

    @property
    def outputs(self) -> int:
        return len(self.labels)

    @property
    def main_metric(self) -> str:
        return self.select_on

    @property
    def positive(self) -> str | None:
        return self.labels[1] if len(self.labels) == 2 else None

    @property
    def decision_threshold(self) -> float | None:
        return self.threshold if self.positive else None

    @property
    def classes(self) -> tuple[str, ...]:
        return self.labels

    def described(self) -> str:
        text = f"classification into {', '.join(self.labels[:20])}{', …' if len(self.labels) > 20 else ''}"
        return f"{text} (positive: {self.positive}), selected on {self.select_on}" if self.positive else text

    def parse_label(self, text: str, bounded: bool = True) -> Label | None:
        if text in self.labels:
            return text
        if text in ("false", "true") and set(self.labels) == {"0", "1"}:
            return str(int(text == "true"))
        return no_label(text, self.labels)

    def counted_as(self, label: str) -> str:
        is_truth = self.positive is not None and label not in self.labels and label in ("false", "true")
        return self.labels[label == "true"] if is_truth else label

    def label_summary(self, pairs: Sequence[Pair], train: Sequence[Pair]) -> dict[str, Any]:
        majority, _ = Counter(pair.label for pair in train or pairs).most_common(1)[0]
        baseline = sum(pair.label == majority for pair in pairs) / len(pairs)
        return super().label_summary(pairs, train) | {"majority_baseline": baseline}

    def converter_from(self, other: Self) -> Callable[[Label], Label] | None:
        """Match classes by name. Three-way entailment converts to two-way, but not the reverse."""
        ours, names = dict(zip(standard_names(self.labels), self.labels, strict=True)), standard_names(other.labels)
        if len(ours) == 2 and "entailment" in ours and (rest := ours.keys() & {*NOT_ENTAILED} - {"contradiction"}):
            ours |= dict.fromkeys(NOT_ENTAILED, ours[rest.pop()])
        is_coarser = len(names) == 2 < len(self.labels) and "entailment" in names  # its neutral includes contradiction
        if is_coarser or not set(names) <= ours.keys():
            return None
        labels: dict[Label, Label] = {label: ours[name] for label, name in zip(other.labels, names, strict=True)}
        return labels.__getitem__

    def with_threshold(self, threshold: float) -> Self:
        if self.positive is None:
            return super().with_threshold(threshold)
        require(
            isinstance(threshold, Real) and 0 <= float(threshold) <= 1,
            f"--threshold is a probability: give a number from 0 to 1, not {threshold!r}.",
        )
        return replace(self, threshold=float(threshold))

    def restored(self, stored: Mapping[str, Any]) -> Self:
        return replace(self, threshold=stored["threshold"]) if tuple(stored.get("labels", ())) == self.labels else self

    def ranking_label(self, label: str | None) -> str:
        """Return `label`, or else the positive label, or else entailment. Raise a `UserError` if there is none."""
        entailment = dict(zip(standard_names(self.labels), self.labels, strict=True)).get("entailment", "")
        chosen = (self.positive or entailment) if label in (None, "") else str(label)
        require(
            chosen in self.labels, f"Say which label to rank by: --label, or label= one of {', '.join(self.labels)}."
        )
        return chosen

    def duplicate_rule(self, label: str | None) -> tuple[str, float | None]:
        """Only two labels have a default threshold, and not if one is entailment, which does not mean sameness."""
        if self.positive and label is None:  # --data.positive may be "different"
            label = matching_label(self.labels)
        label = self.ranking_label(label)
        if not self.positive or set(standard_names(self.labels)) & set(ENTAILED):
            return label, None
        return label, self.threshold if label == self.positive else 1 - self.threshold

    def read_line(self, line: str) -> dict[str, Any]:
        """Read a label, a score, or PIT-2015's `true|false score`."""
        if normalised(line) in self.labels or self.positive is None:
            return {"label": line, "score": as_number(line) if self.labels == ("0", "1") else None}
        if len(fields := line.split()) == 2:
            return {"label": fields[0], "score": fields[1]}
        return {"label": line} if line.lower() in ("true", "false") else {"score": line}

    def checked_prediction(self, given: Mapping[str, Any]) -> Prediction:
        row: Prediction = {}
        if self.positive is not None:
            probabilities = given.get("probabilities")
            score = probabilities.get(self.positive) if isinstance(probabilities, dict) else given.get("score")
            if score is not None or given.get("label") is None:
                row["probabilities"] = {self.positive: finite_score(score)}
        if given.get("label") is not None or self.positive is None:
            row["label"] = label = self.counted_as(normalised(str(given.get("label"))))
            require(label in self.labels, f"{label[:60]!r} is no label of this data. Use {', '.join(self.labels)}.")
        return row

    def format_prediction(self, prediction: Prediction) -> str:
        label, probabilities = prediction["label"], prediction.get("probabilities", {})
        if label not in probabilities:  # another system may give only labels
            return label
        return f"{label} ({probabilities[label]:.2f})"

    def weighted_by(self, labels: Sequence[Label]) -> Self:
        """Return the task with each class weighted in inverse proportion to its count, unless it has weights."""
        counts = Counter(labels)
        weights = tuple(len(labels) / (self.outputs * max(counts[label], 1)) for label in self.labels)
        return replace(self, class_weights=self.class_weights or weights)

    def targets(self, labels: Sequence[Label]) -> "Tensor":
        import torch

        index: dict[Label, int] = {label: place for place, label in enumerate(self.labels)}
        return torch.tensor([index[label] for label in labels])

    def loss(self, logits: "Tensor", targets: "Tensor") -> "Tensor":
        from torch.nn import functional as F

        losses = F.cross_entropy(logits, targets, reduction="none")
        if self.class_weights:  # cross_entropy's own `weight` would cancel out in a batch of one class
            losses = losses * losses.new_tensor(self.class_weights)[targets]
        return losses.mean()

    def decode(self, probabilities: "Tensor | np.ndarray") -> list[Prediction]:
        rows = [dict(zip(self.labels, row, strict=True)) for row in keeping_order(probabilities).tolist()]
        return [{"label": self._choose(row), "probabilities": row} for row in rows]

    def _choose(self, probabilities: dict[str, float]) -> str:
        if self.positive is None:
            return max(probabilities, key=probabilities.__getitem__)
        return self.labels[probabilities[self.positive] >= self.threshold]

    def tuned_for(self, metric: str) -> Self:
        return replace(self, threshold_for=metric) if self.positive and metric in _BEST_THRESHOLD else self

    def calibrated(self, dev: Sequence[Pair], probabilities: "Tensor | np.ndarray") -> Self:
        """Return the task with the threshold that maximises the main metric, or `threshold_for`, on these pairs.

        The task is returned unchanged unless it has two labels and `tunes_threshold` is set.
        """
        if self.positive is None or not self.tunes_threshold:
            return self
        return replace(self, threshold=self.best_threshold(dev, keeping_order(probabilities)[:, 1]))

    def best_threshold(self, pairs: Sequence[Pair], scores: np.ndarray) -> float:
        """Return the threshold on these scores of the positive label that serves the task's metric best."""
        best = _BEST_THRESHOLD.get(self.threshold_for or self.select_on, scored.max_accuracy)
        return best([pair.label == self.positive for pair in pairs], scores.tolist())[1]

    def error(self, label: Label, prediction: Prediction) -> float:
        """Return 1 minus the probability that the prediction gives to the gold label."""
        return 1 - prediction["probabilities"][label]

    def verdicts(self, pairs: Sequence[Pair], predictions: Sequence[Prediction], is_outside: bool) -> Verdicts:
        places, rows = {label: place for place, label in enumerate(self.labels)}, []
        for pair, row in zip(pairs, predictions, strict=True):
            answer, sureness = {"predicted": row["label"]}, 0
            if (value := row.get("probabilities", {}).get(self.positive or row["label"])) is not None:
                answer["score" if self.positive else "probability"] = value
                sureness = abs(value - self.threshold) if self.positive else value
            rows.append(
                Verdict(places[str(pair.label)], places[row["label"]], row["label"] != pair.label, answer, (-sureness,))
            )
        return Verdicts(list(self.labels), "A pair is wrong if its predicted label is not its gold label.", rows)

    def metrics(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Metrics:
        """Return `accuracy` and `macro_f1` and, with two labels, `f1`.

        If the predictions of two labels have probabilities, the result also has `max_f1`, `average_precision` and
        `auc`.
        """
        names = ["accuracy", *(["f1"] if self.positive else [])]
        if self.positive and all("probabilities" in row for row in predictions):  # other systems may give only labels
            names += _OF_SCORES
        once = np.ones((1, len(pairs)))
        return {name: float(self.resampled(pairs, predictions, once, name)[0]) for name in [*names, "macro_f1"]}

    def resampled(
        self, pairs: Sequence[Pair], predictions: Sequence[Prediction], counts: np.ndarray, metric: str | None = None
    ) -> np.ndarray:
        metric = metric or self.main_metric
        if metric in _OF_SCORES:
            scores = np.array([row["probabilities"][self.positive] for row in predictions], dtype=float)
            return _OF_SCORES[metric](np.array([pair.label == self.positive for pair in pairs]), scores, counts)
        index: dict[Label, int] = {label: place for place, label in enumerate(self.labels)}
        gold = np.array([index.setdefault(pair.label, len(index)) for pair in pairs])
        predicted = np.array([index[row["label"]] for row in predictions])
        if metric == "accuracy":
            return counts @ (gold == predicted).astype(float) / len(pairs)
        if metric in ("f1", "macro_f1"):
            by_class = scored.resampled_class_f1(gold, predicted, len(index), counts)
            return np.nan_to_num(by_class[:, 1]) if metric == "f1" else np.nanmean(by_class, axis=1)
        return super().resampled(pairs, predictions, counts, metric)

    def to_json(self) -> dict[str, Any]:
        return {key: x for key, x in super().to_json().items() if key != "threshold_for" or x}
