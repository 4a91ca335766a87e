"""Chooses the threshold at which precision or recall reaches a target, such as `precision=0.9`, with 95% confidence.

A threshold that only just reaches a target on a sample misses it on new pairs about half of the time. The target must
therefore be reached by the exact lower confidence bound of Clopper and Pearson.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import UserError, require
from .labels import as_number

Threshold = float | str
"""A decision threshold, or a target such as `precision=0.9` or `recall=0.95`."""

_RISK = 0.05
_MULTIPLES = 1.1 ** np.arange(1, 150)  # of the sample's size, up to a million


class Choice(NamedTuple):
    """A threshold, with its precision and its recall on the pairs that it was chosen on."""

    threshold: float
    precision: float
    recall: float


@dataclass(frozen=True)
class Target:
    """The least value that `metric`, which is `precision` or `recall`, should have on new pairs."""

    metric: str
    least: float

    @classmethod
    def of(cls, text: str) -> "Target":
        """Read a text such as `precision=0.9`, or raise a `UserError`."""
        metric, _, value = (part.strip() for part in text.partition("="))
        least = as_number(value) or 0
        require(
            metric in ("precision", "recall") and 0 < least < 1,
            f"--threshold takes a number, or a target under 1 such as precision=0.9 or recall=0.95, not {text!r}.",
        )
        return cls(metric, least)

    def __str__(self) -> str:
        return f"{self.metric}={self.least:g}"

    def chosen_on(self, gold: ArrayLike, scores: ArrayLike, where: str) -> Choice:
        """Return the threshold that is shown to reach the target, and that gives up the least of the other metric.

        Args:
            gold: Whether each pair is positive.
            scores: Each pair's score. A pair is predicted to be positive if its score is at least the threshold.
            where: What the pairs are, for messages, such as "dev pairs".

        Raises:
            UserError: No threshold is shown to reach the target. The message says how many pairs would show it.
        """
        order = np.argsort(-np.asarray(scores, dtype=float))
        truth, ranked = np.asarray(gold, dtype=bool)[order], np.asarray(scores, dtype=float)[order]
        require(bool(truth.any()), f"None of the {len(truth):,} {where} is positive, so {self} cannot be measured.")
        taken = np.append(np.flatnonzero(np.diff(ranked)) + 1, len(ranked))  # a threshold cannot separate equal scores
        hits = truth.cumsum()[taken - 1]
        if (cut := self._best_cut(hits, taken)) is None:
            raise self._refusal(hits, taken, where)
        threshold = ranked[taken[cut] - 1 : taken[cut] + 1].mean()
        return Choice(float(threshold), float(hits[cut] / taken[cut]), float(hits[cut] / hits[-1]))

    def _best_cut(self, hits: np.ndarray, taken: np.ndarray) -> int | None:
        """Return the index of the best cut of a ranking. Cut i takes `taken[i]` pairs, and `hits[i]` are positive."""
        if self.metric == "recall":  # it only rises as the threshold falls, so trying every cut adds no risk
            return next(iter(np.flatnonzero(self._is_shown(hits, hits[-1], _RISK)).tolist()), None)
        # Precision does not, and one of many cuts would pass by luck. We use the fixed-sequence test of Angelopoulos et
        # al. (2021): from each of a few starts, lower the threshold until a cut fails. The starts share the risk.
        count = 1 + max(int(np.log2(taken[-1] / self._fewest(_RISK))), 0)
        risk, best = _RISK / count, None
        failed = np.append(np.flatnonzero(~self._is_shown(hits, taken, risk)), len(taken))
        for start in np.searchsorted(taken, np.geomspace(self._fewest(risk), taken[-1], count, endpoint=False)):
            if (end := failed[np.searchsorted(failed, start)]) > start:
                best = int(end) - 1
        return best

    def _is_shown(self, hits: np.ndarray, trials: np.ndarray, risk: float) -> np.ndarray:
        """Return whether so many hits would have a probability of at most `risk` if the true rate were the target."""
        from scipy.special import betainc  # slow to import

        return (hits > 0) & (betainc(np.maximum(hits, 1), trials - hits + 1, self.least) <= risk)

    def _fewest(self, risk: float) -> float:
        """Return the fewest trials that can show the target, which they do if all are hits."""
        return np.ceil(np.log(risk) / np.log(self.least))

    def _refusal(self, hits: np.ndarray, taken: np.ndarray, where: str) -> UserError:
        enough = (x for x in _MULTIPLES if self._best_cut(hits * x, taken * x) is not None)
        if (multiple := next(enough, None)) is None:
            return UserError(
                f"No threshold gives {self} on the {taken[-1]:,} {where}: the highest precision is "
                f"{(hits / taken).max():.3f}. Lower the target, or train a better matcher."
            )
        return UserError(
            f"{taken[-1]:,} {where} are too few to show {self} with 95% confidence. That takes about "
            f"{float(f'{multiple * taken[-1]:.2g}'):,.0f} such pairs. Lower the target, label more pairs, or train "
            "with --folds 5 and give the folder of the folds, so that all pairs count."
        )
