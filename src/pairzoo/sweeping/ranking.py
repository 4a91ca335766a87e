"""Ranks the settings of a sweep by their validation score."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import mean, stdev
from typing import Any

from ..output.console import note, table
from .runner import Job
from .space import Sweep

_REPEATS = ("seed", "data.fold")


def ranking(sweep: Sweep, jobs: Sequence[Job]) -> str:
    """Return a table of the settings, best first. It omits test scores, so that they cannot influence the choice.

    Trials that differ only in their seed or their fold share a row, which gives their mean and standard deviation.
    """
    varied = [key for key in jobs[0].trial if key not in _REPEATS and len({str(job.trial[key]) for job in jobs}) > 1]
    settings = defaultdict(list)
    for job in jobs:
        settings[tuple(str(job.trial[key]) for key in varied)].append(job)
    has_repeats, rows = len(settings) < len(jobs), list[list[Any]]()
    for setting, trials in settings.items():
        finished = [job for job in trials if job.run.is_finished]
        scores = [score for job in finished if (score := _score(job, sweep.metric)) is not None]
        spread = (
            [stdev(scores) if len(scores) > 1 else None, f"{len(finished)} of {len(trials)}"] if has_repeats else []
        )
        rows.append(
            [mean(scores) if scores else None, *spread, *setting, finished[0].run.path if finished else "failed"]
        )
    if any(job.run.is_finished for job in jobs) and all(row[0] is None for row in rows):
        note(f"No trial has the metric {sweep.metric}, so they are not ranked. Name dev/main in the sweep file.")
    rows.sort(key=lambda row: (row[0] is None, (-1 if sweep.is_maximised else 1) * (row[0] or 0)))
    header = ["sd", "finished", *varied, "first run"] if has_repeats else [*varied, "run"]
    return table([sweep.metric, *header], rows)


def _score(job: Job, metric: str) -> float | None:
    record = job.run.record
    return record.main_score("dev") if metric == "dev/main" else record.scores["dev"].get(metric.removeprefix("dev/"))
