"""Define the task of predicting a similarity score for a pair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..errors import UserError
from ..records import Label, Pair, Prediction
from .labels import NO_LABEL, as_number
from .metrics import pearson, resampled_pearson, resampled_spearman, spearman
from .task import Metrics, Task, Verdict, Verdicts, rows_by_group

if TYPE_CHECKING:
    from torch import Tensor

_BANDS = 4  # of the scale; a score is wrong if it is off by more than one band's width
_DUPLICATE = 0.8  # of the way up the scale: 4 on STS's scale from 0 to 5, which stands for "mostly equivalent"
_ROUNDING = 1e-5  # relative; about a hundred times the precision of a 32-bit float


@dataclass(frozen=True)
class Similarity(Task):
    """This task predicts a similarity score between `low` and `high`.

    Following Tai et al. (2015), a matcher outputs a distribution over `levels` evenly spaced scores, and the prediction
    is its expected value. The loss is the KL divergence between the target distribution and this one.
    """

    kind = "similarity"

    low: float
    high: float
    levels: int
    per_group: bool = False
    """Whether to compute the correlations per group and average them, weighted by size, as STS does.

    The result differs from a single correlation over all pairs.
    """

    @property
    def outputs(self) -> int:
        return self.levels

    @property
    def main_metric(self) -> str:
        return "pearson"

    @property
    def score_range(self) -> tuple[float, float]:
        return self.low, self.high

    def described(self) -> str:
        return f"similarity from {self.low:g} to {self.high:g}"

    def parse_label(self, text: str, bounded: bool = True) -> Label | None:
        if text in NO_LABEL and (text != "-1" or self.low >= 0):
            return None
        score = as_number(text)
        if score is None:
            raise UserError(f"the score {text[:60]!r} is no number. Mend it, or leave it empty to drop the row.")
        if bounded and not self.low <= score <= self.high:
            raise UserError(f"the score {text} lies outside the scale of {self.low:g} to {self.high:g}. Mend it.")
        return score

    def label_summary(self, pairs: Sequence[Pair], train: Sequence[Pair]) -> dict[str, Any]:
        scores = np.array([pair.label for pair in pairs], dtype=float)
        spread = {"min": scores.min(), "mean": scores.mean(), "max": scores.max(), "sd": scores.std()}
        return {"scores": {name: float(value) for name, value in spread.items()}}

    def strata(self, pairs: Sequence[Pair]) -> np.ndarray:
        """Return the quintile of each pair's score."""
        scores = np.array([pair.label for pair in pairs])
        return np.unique(np.searchsorted(np.quantile(scores, [0.2, 0.4, 0.6, 0.8]), scores), return_inverse=True)[1]

    def converter_from(self, other: Self) -> Callable[[Label], Label]:
        """Stretch the other scale linearly to this one."""
        return lambda score: self.low + (float(score) - other.low) * (self.high - self.low) / (other.high - other.low)

    def duplicate_rule(self, label: str | None) -> tuple[None, float | None]:
        return None, self.low + _DUPLICATE * (self.high - self.low)

    def read_line(self, line: str) -> dict[str, Any]:
        """Read a score, or on STS its `score confidence`. Elsewhere, the first of two numbers may be an id."""
        return {"score": fields[0] if self.per_group and len(fields := line.split()) == 2 else line}

    def targets(self, labels: Sequence[Label]) -> "Tensor":
        """Return a distribution over the levels for each score, with the shape [pairs, levels].

        The two levels around a score share all the probability, such that the expected value is the score. On the
        levels 1 to 5, for example, the score 3.6 puts 0.4 on level 3 and 0.6 on level 4.
        """
        import torch

        position = (torch.tensor(labels, dtype=torch.float64) - self.low) / (self.high - self.low)
        position = position.clamp(0, 1) * (self.levels - 1)
        return (1 - (position[:, None] - torch.arange(self.levels)).abs()).clamp(min=0).float()

    def loss(self, logits: "Tensor", targets: "Tensor") -> "Tensor":
        from torch.nn import functional as F

        return F.kl_div(logits.log_softmax(-1), targets.to(logits.dtype), reduction="batchmean")

    def decode(self, probabilities: "Tensor | np.ndarray") -> list[Prediction]:
        rows = np.reshape(probabilities.tolist(), (-1, self.levels))
        scores = (rows @ np.linspace(self.low, self.high, self.levels)).clip(self.low, self.high)
        return [{"score": score} for score in scores.tolist()]

    def verdicts(self, pairs: Sequence[Pair], predictions: Sequence[Prediction], is_outside: bool) -> Verdicts:
        gold, scores = np.array([pair.label for pair in pairs], float), np.array([row["score"] for row in predictions])
        edges, tolerance = np.linspace(self.low, self.high, _BANDS + 1), (self.high - self.low) / _BANDS
        rule = f"A pair is wrong if its score is off by more than {tolerance:.3g}, a quarter of the scale."
        if is_outside and np.square(scores - gold).mean() > gold.var():  # as with cosines for a scale of 1 to 5
            scores = (gold.mean() + gold.std() * (scores - scores.mean()) / (scores.std() or 1)).clip(
                self.low, self.high
            )
            rule += " Scores on another scale were first given the mean and the spread of the gold scores."
        bands = (np.digitize(values, edges[1:-1]).tolist() for values in (gold, scores))
        rows = [
            Verdict(x, y, error > tolerance, {"predicted": score}, (-error,))
            for x, y, score, error in zip(*bands, scores.tolist(), np.abs(scores - gold).tolist(), strict=True)
        ]
        return Verdicts([f"{low:.3g} to {high:.3g}" for low, high in pairwise(edges)], rule, rows)

    def metrics(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Metrics:
        """Return `pearson`, `spearman` and `mse`. The mean squared error is taken over all pairs, never per group."""
        gold, scores, parts = self._arrays(pairs, predictions)
        correlations = [[pearson(gold[rows], scores[rows]), spearman(gold[rows], scores[rows])] for rows in parts]
        r, rho = np.average(correlations, axis=0, weights=[len(rows) for rows in parts])
        return {"pearson": float(r), "spearman": float(rho), "mse": float(np.square(gold - scores).mean())}

    def resampled(
        self, pairs: Sequence[Pair], predictions: Sequence[Prediction], counts: np.ndarray, metric: str | None = None
    ) -> np.ndarray:
        metric, (gold, scores, parts) = metric or self.main_metric, self._arrays(pairs, predictions)
        if metric == "mse":
            return counts @ np.square(gold - scores) / len(pairs)
        if metric not in ("pearson", "spearman"):
            return super().resampled(pairs, predictions, counts, metric)
        correlation = resampled_pearson if metric == "pearson" else resampled_spearman
        correlations = [correlation(gold[rows], scores[rows], counts[:, rows]) for rows in parts]
        return np.average(correlations, axis=0, weights=[len(rows) for rows in parts])

    def _arrays(
        self, pairs: Sequence[Pair], predictions: Sequence[Prediction]
    ) -> tuple[np.ndarray, np.ndarray, list[list[int]]]:
        """Return the gold scores, the predicted scores, and the rows of each part that is correlated separately.

        Scores that differ only by rounding are made equal. A correlation ignores scale, and rounding errors can follow
        the length of the texts, so a matcher that has learned nothing could otherwise get an r near 1 or -1.
        """
        gold = np.array([pair.label for pair in pairs], dtype=float)
        scores = np.array([row["score"] for row in predictions], dtype=float)
        parts = list(rows_by_group(pairs).values()) if self.per_group else [list(range(len(pairs)))]
        for rows in parts:
            if np.ptp(scores[rows]) <= _ROUNDING * np.abs(scores[rows]).max():
                scores[rows] = scores[rows].max()
        return gold, scores, parts
