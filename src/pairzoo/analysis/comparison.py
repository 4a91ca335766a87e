"""This module computes the numbers of a comparison, which `tables` and `page` then format.

An arm is a group of runs that differ only in their seed.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from ..errors import nearest, require
from ..output.console import note
from ..tasks.task import LOWER_IS_BETTER
from ..tasks.trivial import shortfall
from .challenges import challenge_groups
from .costs import Cost, costs
from .groups import RunGroup
from .statistics import LEVEL, Estimate, estimate, holm

_BY_NAME = attrgetter("benchmark", "matcher")


@dataclass
class Difference:
    """The test of one arm against another on the same benchmark.

    `estimate` is the first arm's score minus the second's. `corrected_p` is its p-value after Holm's correction for all
    tests in the comparison.
    """

    first: RunGroup
    second: RunGroup
    estimate: Estimate
    corrected_p: float

    @property
    def is_significant(self) -> bool:
        return self.corrected_p < LEVEL

    @property
    def first_is_ahead(self) -> bool:
        return (self.estimate.value > 0) != (self.first.metric in LOWER_IS_BETTER)

    @property
    def verdict(self) -> str:
        """The result in words, such as "isg is better" or "no detectable difference"."""
        better = self.first if self.first_is_ahead else self.second
        verdict = f"{better.matcher} is better" if self.is_significant else "no detectable difference"
        return f"{verdict} (seed variation unknown)" if 1 in (self.first.seeds, self.second.seeds) else verdict


class Comparison:
    """The mean score of each arm, and the significance tests between the arms on each benchmark.

    If a baseline is named, each arm is tested against it. Otherwise every two arms on a benchmark are tested. A
    challenge set on which the runs were scored counts as a further benchmark. `metric` replaces the main metric on
    each benchmark that has it.
    """

    trials: Mapping[Path, int] = {}
    """The number of trials in the search that chose a run, by the run's resolved folder."""

    def __init__(self, arms: Sequence[RunGroup], baseline: str | None = None, metric: str | None = None) -> None:
        self.challenges = sorted(challenge_groups(arms), key=_BY_NAME)
        self.arms = [*sorted(arms, key=_BY_NAME), *self.challenges]
        self.matchers = sorted({arm.matcher for arm in arms})
        self.benchmarks = {name: list(group) for name, group in itertools.groupby(self.arms, lambda x: x.benchmark)}
        self.baseline = baseline and self._named(baseline)
        if metric:
            self._choose(metric)
        self.estimates: dict[RunGroup, Estimate] = {}
        self.costs: dict[RunGroup, Cost] = {}
        self.trivial = {name: group[0].trivial for name, group in self.benchmarks.items()}
        """The trivial answer's score on each benchmark, [1 + resamples]."""
        tested = []
        for group in self.benchmarks.values():
            self.estimates |= {arm: estimate(arm.resampled) for arm in group}
            self.costs |= costs(group)
            pairs = list(itertools.combinations(group, 2))
            if baseline:
                pairs = [(arm, base) for arm, base in itertools.permutations(group, 2) if base.matcher == self.baseline]
            tested += [(first, second, estimate(first.resampled, second.resampled)) for first, second in pairs]
        corrected = holm([result.p for _, _, result in tested])
        self.differences = [Difference(*test, p) for test, p in zip(tested, corrected, strict=True)]

    @property
    def machines(self) -> list[str]:
        """The kinds of machine on which the costs were measured."""
        return sorted({cost.machine for cost in self.costs.values() if cost.machine})

    def is_trivial(self, arm: RunGroup) -> bool:
        """Return whether an arm is not detectably better than the trivial answer, which reads no text."""
        return shortfall(arm.resampled.mean(0), self.trivial[arm.benchmark], arm.metric) is not None

    def best_first(self, benchmark: str) -> list[RunGroup]:
        """Return the arms on a benchmark, from the best mean score to the worst."""
        arms = self.benchmarks[benchmark]
        return sorted(arms, key=lambda arm: self.estimates[arm].value, reverse=arms[0].metric not in LOWER_IS_BETTER)

    def _choose(self, metric: str) -> None:
        known: dict[str, None] = {}
        for name, arms in self.benchmarks.items():
            found = [arm.task.metrics(arm.pairs, arm.predictions[0]) for arm in arms]
            known |= dict.fromkeys(key for key in found[0] if all(key in metrics for metrics in found))
            if all(metric in metrics for metrics in found):
                for arm in arms:
                    arm.chosen_metric = metric
            else:
                note(f"Not every run on {name} has {metric}, so they are compared by {arms[0].metric}.")
        require(metric in known, f"--metric must be one of {', '.join(known)}.{nearest(metric, known)}")

    def _named(self, baseline: str) -> str:
        """Return the row that `baseline` means. It may be a row's full name, or a model that has only one row."""
        of_model = {arm.matcher for arm in self.arms if arm.record.model == baseline}
        require(
            baseline in self.matchers or len(of_model) == 1,
            f"--baseline must name one row.{nearest(baseline, self.matchers)} Rows: {'; '.join(self.matchers)}.",
        )
        return baseline if baseline in self.matchers else of_model.pop()
