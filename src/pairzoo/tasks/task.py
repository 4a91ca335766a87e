"""Defines the base class of the tasks, and draws the bootstrap resamples on which a task is scored."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from ..errors import UserError
from ..records import Label, Pair, Prediction
from .labels import NO_LABEL, as_number

if TYPE_CHECKING:
    from torch import Tensor

_TINY = 1e-9

Metrics = dict[str, float]

LOWER_IS_BETTER = ("mse",)

KINDS: dict[str, type["Task"]] = {}
"""The task classes by their `kind`, from which `task_from_json` rebuilds a stored task."""

_BINARY = {"0": 0, "1": 1, "false": 0, "true": 1}

RESAMPLES = 1000
_COUNTS_PER_BLOCK = 2**23


class Verdict(NamedTuple):
    """The judgement of one prediction. `gold` and `predicted` are its row and its column in the confusion matrix."""

    gold: int
    predicted: int
    is_wrong: bool
    answer: dict[str, Any]
    """The prediction, as the columns that the list of wrong pairs shows."""
    order: tuple[float, ...]
    """The key by which that list is sorted."""


class Verdicts(NamedTuple):
    """The judgements of all predictions for a split, with the names of the classes and the rule in words."""

    classes: list[str]
    rule: str
    rows: list[Verdict]


@dataclass(frozen=True)
class Task(ABC):
    """A task defines the labels, the loss, the decoding and the metrics of one kind of problem.

    Metrics are computed from decoded predictions, not from logits, so scoring a saved `predictions.jsonl` gives the
    same numbers as the run that wrote it.
    """

    kind: ClassVar[str]
    ranks_groups: ClassVar[bool] = False
    """Whether the pairs of a group are scored together. If so, sampling and splitting keep each group whole."""

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "kind"):
            KINDS.setdefault(cls.kind, cls)

    @property
    def positive(self) -> str | None:
        """Return the label whose probability is compared with a threshold, or None if the task has no threshold."""
        return None

    @property
    def decision_threshold(self) -> float | None:
        """Return the probability from which the `positive` label is predicted, or None if there is no such label."""
        return None

    @property
    def classes(self) -> tuple[str, ...]:
        """Return the labels that a prediction chooses from. There are none if a prediction is a score."""
        return ()

    @property
    def score_range(self) -> tuple[float, float]:
        """Return the lowest and the highest value that `score_of` can give."""
        return 0, 1

    @property
    @abstractmethod
    def outputs(self) -> int:
        """Return the number of logits that a matcher produces for each pair."""

    @property
    @abstractmethod
    def main_metric(self) -> str:
        """Return the name of the validation metric that selects the best checkpoint. Higher is better."""

    def main_score(self, metrics: Metrics, select_by: str | None = None) -> float:
        """Return the score that chooses checkpoints and ranks trials: `select_by`, or else the main metric.

        Higher is always better, so an error such as `mse` is negated.
        """
        name = select_by or self.main_metric
        return -metrics[name] if name in LOWER_IS_BETTER else metrics[name]

    @abstractmethod
    def targets(self, labels: Sequence[Label]) -> "Tensor":
        """Convert labels to the tensor that `loss` takes."""

    @abstractmethod
    def loss(self, logits: "Tensor", targets: "Tensor") -> "Tensor":
        """Return the mean loss over a batch. `logits` has the shape [pairs, outputs]."""

    @abstractmethod
    def decode(self, probabilities: "Tensor | np.ndarray") -> list[Prediction]:
        """Convert probabilities of the shape [pairs, outputs] to one prediction for each pair."""

    @abstractmethod
    def metrics(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Metrics:
        """Return the task's metrics by name, given one prediction for each pair, in the same order."""

    @abstractmethod
    def verdicts(self, pairs: Sequence[Pair], predictions: Sequence[Prediction], is_outside: bool) -> Verdicts:
        """Judge each prediction. `is_outside` marks another system's output, whose scores may be on any scale."""

    def parse_label(self, text: str, bounded: bool = True) -> Label | None:
        """Return the label that a cell holds, or None if the cell marks a pair without a label.

        Args:
            text: The cell's text, after `labels.normalised`.
            bounded: Whether a similarity score must lie within the task's scale.

        Raises:
            UserError: If the text is not a label of this task, or if `bounded` is set and a score is out of range.
        """
        return _BINARY[text] if text in _BINARY else no_label(text, ("0", "1"))

    def counted_as(self, label: str) -> str:
        """Return the label of this task that another system's label stands for, or that label if there is none."""
        return label

    def label_summary(self, pairs: Sequence[Pair], train: Sequence[Pair]) -> dict[str, Any]:
        """Return the statistics of a split's labels, for `pairzoo data`."""
        return {"labels": dict(sorted(Counter(str(pair.label) for pair in pairs).items()))}

    def strata(self, pairs: Sequence[Pair]) -> np.ndarray:
        """Return each pair's stratum, from 0. A held-out split keeps the proportions of the strata."""
        return np.unique([pair.label for pair in pairs], return_inverse=True)[1]

    def converter_from(self, other: Self) -> Callable[[Label], Label] | None:
        """Return a function from the labels of a task of the same kind to this one's, or None if they do not fit."""
        return lambda label: label

    def weighted_by(self, labels: Sequence[Label]) -> Self:
        """Return the task in whose loss every class of these training labels counts equally."""
        raise UserError(f"--data.weight_classes is for classification, but the task is {self.kind}.")

    def with_threshold(self, threshold: float) -> Self:
        """Return the task with another decision threshold.

        Raises:
            UserError: If the task has no threshold, or this one is not between 0 and 1.
        """
        raise UserError(f"--threshold is for two labels, but this run's task is {self.described()}.")

    def restored(self, stored: Mapping[str, Any]) -> Self:
        """Return the task with what was calibrated in a stored one, if that has the same outputs."""
        return self

    def ranking_label(self, label: str | None) -> str | None:
        """Return the label by whose probability to rank, given the user's choice. It is None for plain scores."""
        return None

    def duplicate_rule(self, label: str | None) -> tuple[str | None, float | None]:
        """Return the `ranking_label` that says that two texts are the same, and its default threshold, if any."""
        return None, None

    @staticmethod
    def score_of(prediction: Prediction, label: str | None) -> float:
        """Return the probability of a `ranking_label`, or the prediction's score if that is None."""
        return prediction["score"] if label is None else prediction["probabilities"][label]

    def read_line(self, line: str) -> dict[str, Any]:
        """Split a line of another system's output into its `label`, its `score` or both."""
        return {"score": line}

    def checked_prediction(self, given: Mapping[str, Any]) -> Prediction:
        """Convert another system's answer to a prediction, or raise a `UserError` if it is none of this task's."""
        return {"score": finite_score(given.get("score"))}

    def format_prediction(self, prediction: Prediction) -> str:
        """Return a prediction as a few words, such as "entailment (0.93)" or "4.20"."""
        return f"{prediction['score']:.2f}"

    def units(self, pairs: Sequence[Pair]) -> list[list[int]]:
        """Return the row indices of each sampling unit: a whole question in ranking, and otherwise a single pair."""
        return list(rows_by_group(pairs).values()) if self.ranks_groups else [[row] for row in range(len(pairs))]

    def resampled(
        self, pairs: Sequence[Pair], predictions: Sequence[Prediction], counts: np.ndarray, metric: str | None = None
    ) -> np.ndarray:
        """Return a metric, by default the main one, on each bootstrap resample.

        `counts` has the shape [resamples, units], and says how often each resample draws each of the `units`. This
        default scores one resample at a time. The built-in tasks override it to score them all at once.
        """
        units, scores = self.units(pairs), []
        for drawn in counts.astype(int):
            rows = [(copy, row) for copy, unit in enumerate(np.arange(len(units)).repeat(drawn)) for row in units[unit]]
            sample = [pairs[row]._replace(group=str(copy)) if self.ranks_groups else pairs[row] for copy, row in rows]
            scores.append(self.metrics(sample, [predictions[row] for _, row in rows])[metric or self.main_metric])
        return np.array(scores)

    def error(self, label: Label, prediction: Prediction) -> float:
        """Return how far one prediction is from its gold label. By default, this is the absolute difference."""
        return abs(float(label) - prediction["score"])

    def described(self) -> str:
        """Return a short description of the task for messages, such as "similarity from 1 to 5"."""
        return self.kind

    def tuned_for(self, metric: str) -> Self:
        """Return the task whose `calibrated` serves this metric. By default, there is nothing to tune."""
        return self

    def calibrated(self, dev: Sequence[Pair], probabilities: "Tensor | np.ndarray") -> Self:
        """Return the task with its decoding tuned on the validation split. By default, there is nothing to tune."""
        return self

    def warnings(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> list[str]:
        """Return a sentence for each reason why the metrics of these predictions could mislead."""
        return []

    def slices(self, pairs: Sequence[Pair]) -> dict[str, list[int]]:
        """Return the row indices of each part of the pairs that is also scored alone, sorted by the part's name."""
        return dict(sorted(rows_by_group(pairs).items()))

    def metrics_by_group(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> dict[str, Metrics]:
        """Return the metrics of each `Pair.group` separately, sorted by the group's name."""
        return {
            group: self.metrics([pairs[row] for row in rows], [predictions[row] for row in rows])
            for group, rows in self.slices(pairs).items()
        }

    def flat_metrics(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Metrics:
        """Return the metrics of all pairs, followed by those of each group under names such as `pearson/headlines`."""
        groups = self.metrics_by_group(pairs, predictions).items()
        by_group = {f"{key}/{group}": value for group, scores in groups for key, value in scores.items()}
        return self.metrics(pairs, predictions) | by_group

    def to_json(self) -> dict[str, Any]:
        """Return the task's kind and fields as a dict that can be written as JSON."""
        return {"kind": self.kind, **asdict(self)}


def no_label(text: str, known: Sequence[str]) -> Label | None:
    """Handle a cell that is none of the `known` labels: return None if it marks a missing label.

    Raises:
        UserError: If the cell holds anything else.
    """
    if text in NO_LABEL:
        return None
    raise UserError(
        f"the label {text[:60]!r} is not among the training labels ({', '.join(known[:20])}). "
        "Mend it, or leave it empty to drop the row."
    )


def finite_score(value: Any) -> float:
    """Return another system's score as a number, or raise a `UserError`."""
    number = as_number(str(value))
    if number is None:
        raise UserError(f"expected a score, but found {str(value)[:60]!r}. Give one finite number per pair.")
    return number


def rows_by_group(pairs: Sequence[Pair]) -> dict[str, list[int]]:
    """Return the row indices of each group's pairs. Pairs without a group are listed under ""."""
    rows = defaultdict(list)
    for row, pair in enumerate(pairs):
        rows[pair.group or ""].append(row)
    return rows


def resample(task: Task, pairs: Sequence[Pair], resamples: int = RESAMPLES, seed: int = 0) -> np.ndarray:
    """Draw bootstrap resamples, and return how often each of them contains each unit.

    The result has the shape [1 + resamples, units]. Its first row is all ones, and stands for the test split itself.
    """
    return np.concatenate(list(resample_blocks(task, pairs, resamples, seed)))


def resample_blocks(
    task: Task, pairs: Sequence[Pair], resamples: int = RESAMPLES, seed: int = 0
) -> Iterator[np.ndarray]:
    """Yield the rows of `resample` in blocks of at most 32 MB, so that a large test split needs little memory."""
    units, random = len(task.units(pairs)), np.random.default_rng(seed)
    rows = max(_COUNTS_PER_BLOCK // units, 1)
    for start in range(0, 1 + resamples, rows):
        counts = np.ones((min(rows, 1 + resamples - start), units), np.float32)
        for row in counts[1:] if start == 0 else counts:
            row[:] = np.bincount(random.integers(units, size=units), minlength=units)
        yield counts


def keeping_order(probabilities: "Tensor | np.ndarray") -> np.ndarray:
    """Return the probabilities [pairs, outputs] in float64, such that those near 1 keep the order of their logits.

    float32 rounds them to 1 from a logit of 17 on, but still holds the small rest, from which they are worked out here.
    float64 would round from 37 on, so a rest below 1e-9 shrinks only with its logarithm. That moves no value by more.
    """
    rows = np.reshape(np.array(probabilities.tolist(), dtype=float), probabilities.shape)
    is_near_one = rows > 0.999
    rest = np.where(is_near_one, 0, rows).sum(1, keepdims=True)
    slow = _TINY * np.log(_TINY) / np.log(rest.clip(1e-300, _TINY))
    return np.where(is_near_one, 1 - np.where((rest > 0) & (rest < _TINY), slow, rest), rows)


def resampled_scores(
    task: Task, pairs: Sequence[Pair], systems: Sequence[Sequence[Prediction]], metric: str, seed: int = 0
) -> np.ndarray:
    """Return each system's metric on the split and on the same bootstrap resamples, [systems, 1 + resamples]."""
    blocks = resample_blocks(task, pairs, seed=seed)
    return np.hstack([[task.resampled(pairs, rows, counts, metric) for rows in systems] for counts in blocks])
