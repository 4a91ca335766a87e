"""This module compares runs on the challenge sets, from the predictions that `pairzoo evaluate` kept in their folders.

An arm is a group of runs that differ only in their seed.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..catalog import challenge_sets
from ..inference.evaluation import evaluate
from ..inference.loading import load
from ..output.console import note
from ..records import Pair, Prediction
from ..runs import Run, RunRecord
from ..runs.challenges import ChallengeResult, challenge_results
from ..tasks.entailment import Entailment
from ..tasks.task import resample_blocks
from ..tasks.transfer import is_entailment
from .groups import RunGroup


class SliceScore(NamedTuple):
    """One metric of an arm on one slice. `resampled` has the shape of `RunGroup.resampled`."""

    name: str
    pairs: int
    metric: str
    resampled: np.ndarray


@dataclass(eq=False)
class ChallengeGroup(RunGroup):
    """The runs of an arm that were scored on one challenge set, which takes the place of their own test split."""

    results: list[ChallengeResult] = field(default_factory=list)

    @property
    def task(self) -> Entailment:
        return self.results[0].task

    @cached_property
    def pairs(self) -> list[Pair]:
        return list(self.results[0].pairs)

    @cached_property
    def predictions(self) -> list[list[Prediction]]:
        return [list(result.predictions) for result in self.results]

    @cached_property
    def slice_scores(self) -> list[SliceScore]:
        """Every metric on the whole set, which is named `all`, and on each slice. Each slice is resampled alone."""
        slices = {"all": list(range(len(self.pairs))), **self.task.slices(self.pairs)}
        return [score for name, rows in slices.items() for score in self._scores(name, rows)]

    def _scores(self, name: str, rows: list[int]) -> Iterator[SliceScore]:
        pairs, seeds = [self.pairs[n] for n in rows], [[seed[n] for n in rows] for seed in self.predictions]
        blocks: dict[str, list[Any]] = defaultdict(list)
        for counts in resample_blocks(self.task, pairs):
            scores = [self.task.resampled_metrics(pairs, predictions, counts) for predictions in seeds]
            for metric in scores[0]:
                blocks[metric].append([seed[metric] for seed in scores])
        return (SliceScore(name, len(rows), metric, np.concatenate(x, axis=1)) for metric, x in blocks.items())


def challenge_groups(arms: Sequence[RunGroup]) -> list[ChallengeGroup]:
    """Return a group for each arm and each challenge set on which at least one of its runs was scored.

    The name of its column also names the training data, as in "hans (trained on snli)". Results for different versions
    of a set get different columns.
    """
    groups: dict[tuple[str, str], ChallengeGroup] = {}
    versions: dict[str, dict[str, int]] = defaultdict(dict)
    for arm in arms:
        for run in arm.runs:
            for result in challenge_results(run):
                column = f"{result.name} (trained on {arm.benchmark})"
                number = versions[column].setdefault(result.data_fingerprint, len(versions[column]) + 1)
                column += f" #{number}" if number > 1 else ""
                group = groups.setdefault((arm.matcher, column), ChallengeGroup([], arm.matcher, column, number > 1))
                group.runs.append(run)
                group.results.append(result)
    return list(groups.values())


def with_challenges(run: Run) -> RunRecord:
    """Return the run's record, with each challenge set that it was scored on added as a further test split.

    Slices are left out, except those of HANS. Its mean says little, because any constant answer scores 0.5.
    """
    record, scores = run.record, {}
    for x in challenge_results(run):
        scores[x.name] = (x.task.flat_metrics if x.name == "hans" else x.task.metrics)(x.pairs, x.predictions)
    return replace(record, scores=record.scores | scores)


def score_on_challenge_sets(runs: Sequence[Run]) -> None:
    """Score each entailment run on the challenge sets that it has no result for, and keep the results in its folder."""
    for run in runs:
        if run.record.is_outside or not is_entailment(run.record.task):
            note(f"{run.path} holds no entailment model, so it is not scored on the challenge sets.")
        elif missing := sorted(set(challenge_sets()) - {result.name for result in challenge_results(run)}):
            note(f"Scoring {run.path} on {', '.join(missing)}")
            predictor = load(run, cache_parses=True)
            for name in missing:
                evaluate(predictor, name)
