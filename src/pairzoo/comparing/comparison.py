"""The figures of a comparison, before any format."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import nearest, require
from .groups import RunGroup
from .statistics import LEVEL, Estimate, estimate, holm


@dataclass
class Difference:
    first: RunGroup
    second: RunGroup
    estimate: Estimate
    corrected_p: float

    @property
    def is_significant(self) -> bool:
        return self.corrected_p < LEVEL

    @property
    def verdict(self) -> str:
        better = self.first if self.estimate.value > 0 else self.second
        verdict = f"{better.matcher} is better" if self.is_significant else "no detectable difference"
        return f"{verdict} (seed variation unknown)" if 1 in (len(self.first.runs), len(self.second.runs)) else verdict


class Comparison:
    """Each arm against the baseline, if one is named, or else every two arms of a benchmark."""

    def __init__(self, arms: Sequence[RunGroup], baseline: str | None = None) -> None:
        self.arms = sorted(arms, key=lambda arm: (arm.benchmark, arm.matcher))
        self.matchers = sorted({arm.matcher for arm in arms})
        self.benchmarks = {name: list(group) for name, group in itertools.groupby(self.arms, lambda x: x.benchmark)}
        self.baseline = baseline and self._named(baseline)
        self.estimates: dict[RunGroup, Estimate] = {}
        tested = []
        for group in self.benchmarks.values():
            self.estimates |= {arm: estimate(arm.resampled) for arm in group}
            pairs = list(itertools.combinations(group, 2))
            if baseline:
                pairs = [(arm, base) for arm, base in itertools.permutations(group, 2) if base.matcher == self.baseline]
            tested += [(first, second, estimate(first.resampled, second.resampled)) for first, second in pairs]
        corrected = holm([result.p for _, _, result in tested])
        self.differences = [Difference(*test, p) for test, p in zip(tested, corrected, strict=True)]

    def _named(self, baseline: str) -> str:
        of_model = {arm.matcher for arm in self.arms if arm.record.model == baseline}
        require(
            baseline in self.matchers or len(of_model) == 1,
            f"--baseline must name one row.{nearest(baseline, self.matchers)} Rows: {'; '.join(self.matchers)}.",
        )
        return baseline if baseline in self.matchers else of_model.pop()
