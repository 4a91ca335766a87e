"""Holds `pairzoo.sweep`, which runs the trials of sweep files, and then trains and compares the best of each."""

import json
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..analysis.searches import SearchReport
from ..errors import UserError, require, require_count
from ..files import PathLike
from ..output.console import note
from ..runs import Run
from ..runs.config import flattened
from .jobs import run_jobs
from .sweep_file import Sweep, read_sweep, shipped, short_name
from .sweep_plan import Plan, Shared

if TYPE_CHECKING:  # it is imported late, so that a mistyped name does not wait for torch
    from ..analysis.report import Report


@dataclass
class SweepResult:
    """The result of `pairzoo.sweep`. Printing it gives the `comparison` or, without one, the `trials`."""

    commands: list[str]
    """The `pairzoo train` command of each trial."""
    trials: SearchReport
    """The settings of each file, ranked by their dev scores."""
    finals: list[Run] = field(default_factory=list)
    """The finished runs of the best settings."""
    comparison: "Report | None" = None
    """The comparison of the finals on the test split."""
    failed: list[Run] = field(default_factory=list)
    """The trials and finals that could not start or did not finish."""

    def __str__(self) -> str:
        return str(self.comparison or self.trials)


def sweep(
    files: PathLike | Iterable[PathLike],
    *,
    model: PathLike | None = None,
    data: PathLike | None = None,
    preset: str | None = None,
    count: int | None = None,
    seeds: Iterable[int] | None = None,
    folds: int | None = None,
    final_seeds: Iterable[int] | None = None,
    final_data: PathLike | Iterable[PathLike] | None = None,
    out: PathLike | None = None,
    gpus: Iterable[int | str] | None = None,
    config: PathLike | Iterable[PathLike] | None = None,
    options: Mapping[str, Any] | None = None,
    trust_code: bool = False,
    dry_run: bool = False,
) -> SweepResult:
    """Run sweep files in W&B's format, as the command `pairzoo sweep` does. Calling it again resumes the sweep.

    Each run has a process of its own, so a matcher or data must be given by its name or its path.

    Args:
        files: A sweep file or the name of a shipped one, or a list of those.
        model: The matcher of every trial. It overrides the files, as do `data`, `preset` and `options`.
        data: The data of every trial.
        preset: `paper` or `small`.
        count: The number of trials of each file, instead of its `run_cap`. All searches must have the same number.
        seeds: Train each setting with these seeds, and rank it by the mean.
        folds: Cross-validate each setting with this many folds.
        final_seeds: Train each file's best setting on dev again with these seeds, and compare those runs alone.
        final_data: Train the finals on each of these data sets, instead of on the one that was searched.
        out: The folder of the runs and their logs, instead of `lightning_logs/sweeps/<name>`.
        gpus: Run trials in parallel, one at a time on each of these GPUs.
        config: A YAML file of options, or a list of those. The sweep files override them.
        options: Any other options of `pairzoo train`, as in `{"model.encoder": "spacy"}`.
        trust_code: Whether the files may name code other than Lightning's and pairzoo's.
        dry_run: Whether to stop once every trial's options are checked, and write nothing.

    Raises:
        UserError: If a file or an option is invalid, if the searches differ in their number of trials, or if a
            finished run is not what its command would give now. A trial that fails is only listed in `failed`.
    """
    named = {"model": model, "data": data, "preset": preset}
    given = flattened(options or {}) | {key: x for key, x in named.items() if x is not None}
    typed = {short_name(key): _as_typed(key, x) for key, x in given.items()}
    seeds, final_seeds = _seeds("seeds", seeds), _seeds("final_seeds", final_seeds)
    require_count("count", count)
    require(not (seeds and "seed" in typed), "Give --seed or --seeds, not both.")
    require(not isinstance(gpus, str | int), "Give gpus as a list, such as [0, 1].")
    require(folds is None or folds >= 2, f"--folds must be 2 or more, not {folds}.")
    require(not (folds and {"data.folds", "data.fold"} & typed.keys()), "Give --folds or --data.folds, not both.")
    require(bool(final_seeds) or not final_data, "--final_data is for the finals, so it needs --final_seeds.")
    overridden = [*typed, *["seed"] * bool(seeds), *["data.folds", "data.fold"] * bool(folds)]
    sweeps = [read_sweep(name, count, overridden) for name in _paths(files)]
    _check_together(sweeps, bool(final_seeds))
    folder = Path(out or f"lightning_logs/sweeps/{'+'.join(x.name for x in sweeps)}").expanduser()
    require(not Run(folder).config_file.exists(), f"{folder} holds a config.yaml, as a run does. Choose another --out.")
    configs = [Path(file).expanduser() for file in _paths(config)]
    shared = Shared(folder, typed, configs, trust_code, seeds, folds, final_seeds, _paths(final_data))
    plans = [Plan(x, shared, must_all_be_valid=dry_run) for x in sweeps]
    commands = [shlex.join(["pairzoo", *job.words]) for plan in plans for job in plan.jobs]
    result = SweepResult(commands, SearchReport([plan.search for plan in plans]))
    if not dry_run:
        slots: list[str | None] = [*map(str, gpus or [])] or [None]
        _run_trials(plans, slots, result)
        if final_seeds:
            note(str(result.trials))
            _run_finals(plans, slots, result)
    return result


def _run_trials(plans: Sequence[Plan], gpus: Sequence[str | None], result: SweepResult) -> None:
    for plan in plans:
        plan.record()
    run_jobs((job for plan in plans for job in plan.valid_jobs), gpus, "Trial")
    result.failed += [job.run for plan in plans for job in plan.jobs if not job.run.is_finished]
    for plan in plans:
        has_scores = any(map(plan.search.dev_scores, plan.search.settings))
        if not has_scores and any(job.run.is_finished for job in plan.jobs):
            problem = f"No trial of {plan.sweep.name} has the metric {plan.sweep.metric}, so they are not ranked."
            require(not plan.shared.final_seeds, f"{problem} Name dev/main in the sweep file.")
            note(f"{problem} Name dev/main in the sweep file.")


def _run_finals(plans: Sequence[Plan], gpus: Sequence[str | None], result: SweepResult) -> None:
    from ..analysis.report import Report, compare
    from .tracking import log_tables

    shared, jobs = plans[0].shared, [job for plan in plans for job in plan.choose_finals()]
    # The first seed runs everywhere first, so that a sweep that is cut short has a whole table.
    jobs.sort(key=lambda job: shared.final_seeds.index(int(job.options["seed"])))
    run_jobs(jobs, gpus, "Final")
    for run in dict.fromkeys(job.run for job in jobs):
        (result.finals if run.is_finished else result.failed).append(run)
    if result.finals:
        report = compare(result.finals)
        assert isinstance(report, Report)
        result.comparison = report
        tables = {"comparison/scores": report.scores, "comparison/tests": report.tests}
        config = next(plan.configs[jobs[0].run] for plan in plans if jobs[0].run in plan.configs)
        log_tables(shared.folder, config.tracking, jobs[0].labels["wandb.group"], tables)


def _check_together(sweeps: Sequence[Sweep], has_finals: bool) -> None:
    """Raise a `UserError` unless the sweeps have different names, and the searches have equally many trials."""
    require(bool(sweeps), f"Name a sweep file, or one of: {', '.join(shipped())}.")
    require(len({x.name for x in sweeps}) == len(sweeps), "Two sweep files have the same name. Rename one of them.")
    counts = {x.name: len(x.trials) for x in sweeps if x.is_search or has_finals}
    require(
        len(set(counts.values())) <= 1,
        f"A fair comparison gives each search equally many trials, but {_counted(counts)}. "
        f"Add --count {min(counts.values(), default=1)}, or give the smaller search more values.",
    )


def _counted(counts: Mapping[str, int]) -> str:
    return " and ".join(f"{name} has {count}" for name, count in counts.items())


def _seeds(option: str, given: Iterable[int] | None) -> list[int]:
    seeds = list(dict.fromkeys(() if given is None else given))
    are_valid = all(isinstance(seed, Integral) and 0 <= seed < 2**32 for seed in seeds)
    require(are_valid, f"--{option} must be whole numbers from 0 to {2**32 - 1}.")
    return list(map(int, seeds))


def _paths(given: PathLike | Iterable[PathLike] | None) -> list[str]:
    return [os.fspath(x) for x in ([given] if isinstance(given, str | os.PathLike) else given or [])]


def _as_typed(key: str, value: Any) -> str:
    """Return a value as it is written on the command line."""
    try:
        return os.fspath(value) if isinstance(value, str | os.PathLike) else json.dumps(value, default=os.fspath)
    except TypeError:
        raise UserError(
            f"A sweep cannot pass the {type(value).__name__} in {key} to its runs. "
            "Give a name, a path, a plain number, or a list or dict of those."
        ) from None
