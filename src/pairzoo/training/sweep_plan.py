"""Turns one sweep file into the jobs of its trials, and the best of its trials into the jobs of its finals."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import require
from ..output.console import note
from ..runs.paths import file_names_only
from ..runs.search import SUFFIX, Search, Setting
from .jobs import Job, checked, deciding, digest
from .sweep_file import MAX_TRIALS, Sweep, Trial, short_name

if TYPE_CHECKING:
    from .config import Config

_REPEATS = ("seed", "data.fold")


@dataclass
class Shared:
    """What the user gave for all the files of a sweep. The fields are the arguments of `pairzoo.sweep`."""

    folder: Path
    options: dict[str, str]
    config_files: Sequence[Path]
    trust_code: bool
    seeds: Sequence[int]
    folds: int | None
    final_seeds: Sequence[int]
    final_data: Sequence[str]


@dataclass
class _Candidate:
    """The trials that differ only in their seed or their fold, with a job for each."""

    setting: Setting
    trials: list[Trial] = field(default_factory=list)


class Plan:
    """The checked jobs of one sweep file, and the `search` that records them.

    Raises:
        UserError: If no trial is valid, or if a finished one is not what its command would give now.
    """

    def __init__(self, sweep: Sweep, shared: Shared, must_all_be_valid: bool) -> None:
        self.sweep, self.shared = sweep, shared
        self.fixed = [*sweep.fixed, *(f"--config={path}" for path in shared.config_files)]
        trials = _repeated(sweep.trials, shared.seeds, shared.folds)
        self.jobs = [self._job(trial) for trial in trials]
        self.configs = checked(self.jobs, must_all_be_valid)
        self.varied = [key for key in trials[0] if len({str(trial[key]) for trial in trials}) > 1]
        self.candidates: dict[str, _Candidate] = {}
        for trial, job in zip(trials, self.jobs, strict=True):
            values = {key: _plain(trial[key]) for key in self.varied if key not in _REPEATS}
            setting = repr([x for key, x in trial.items() if key not in _REPEATS])
            candidate = self.candidates.setdefault(setting, _Candidate(Setting(values, [])))
            candidate.trials.append(trial)
            candidate.setting.runs.append(job.run.path.name)
            if job.run in self.configs:
                self._label(job, trial)
        # A command with other options is another search, which may share the folder.
        given = deciding(shared.options)
        self.search = Search(
            shared.folder / f"{sweep.name}-{digest(self.fixed, given)}{SUFFIX}",
            " ".join([sweep.name, *(f"--{key} {x}" for key, x in file_names_only(given).items())]),
            sweep.metric,
            sweep.is_maximised,
            [candidate.setting for candidate in self.candidates.values()],
        )
        if shared.final_data:  # a mistake in it must not wait until the search is over
            for job in (job for first, *_ in self._contests() for job in self._finals_of(first, [0])):
                job.resolved()

    @property
    def valid_jobs(self) -> list[Job]:
        return [job for job in self.jobs if job.run in self.configs]

    def record(self) -> None:
        """If the sweep is a search, store its trials. Earlier finals stay as long as the trials are the same."""
        has_choice = self.sweep.is_search and any(len(rivals) > 1 for rivals in self._contests())
        if self.search.file.exists():
            earlier = Search.read(self.search.file)
            self.search.finals = earlier.finals if earlier.settings == self.search.settings else {}
        if has_choice or self.shared.final_seeds or self.search.file.exists():
            self.search.save()

    def choose_finals(self) -> list[Job]:
        """Choose the best setting on dev for each matcher and data set, store the choice, and return its jobs."""
        places = {setting.runs[0]: place for place, setting in enumerate(self.search.best_first())}
        finals: list[Job] = []
        self.search.finals = {}
        for rivals in self._contests():
            best = min(rivals, key=lambda rival: places[rival.setting.runs[0]])
            if len(self.search.dev_scores(best.setting)) < len(best.setting.runs):
                note(f"{self.sweep.name} has no finals on {self._config(best).data}: no setting has its dev scores.")
                continue
            jobs = list(self._finals_of(best, self.shared.final_seeds))
            self.configs |= checked(jobs, must_all_be_valid=True)
            for job in jobs:
                self._label(job, best.trials[0] | job.options, is_final=True)
            self.search.finals |= {job.run.path.name: len(rivals) for job in jobs}
            finals += jobs
        self.search.save()
        return finals

    def _contests(self) -> list[list[_Candidate]]:
        """Return the valid settings of each matcher on each data set. Only those compete with each other."""
        contests = defaultdict(list)
        for candidate in self.candidates.values():
            if self.search.run(candidate.setting.runs[0]) in self.configs:
                config = self._config(candidate)
                contests[config.model, config.data].append(candidate)
        return list(contests.values())

    def _config(self, candidate: _Candidate) -> "Config":
        return self.configs[self.search.run(candidate.setting.runs[0])]

    def _finals_of(self, candidate: _Candidate, seeds: Sequence[int]) -> Iterator[Job]:
        """Yield a job for each of the seeds on each final data set. A cross-validated setting keeps its folds."""
        folds = {trial.get("data.fold"): trial for trial in candidate.trials}.values()
        for seed in seeds:
            for data in [{"data": name} for name in self.shared.final_data] or [{}]:
                yield from (self._job(trial, {"seed": seed, **data}, "final-") for trial in folds)

    def _job(self, trial: Trial, more: Mapping[str, Any] | None = None, prefix: str = "") -> Job:
        job = Job.of(trial, self.fixed, {**self.shared.options, **(more or {})}, self.shared.folder, prefix)
        job.trust_code = self.shared.trust_code
        return job

    def _label(self, job: Job, trial: Trial, is_final: bool = False) -> None:
        """Give the job a W&B name with the values that vary, after any that the user gave, and the sweep's group."""
        from .tracking import run_name

        config, final = self.configs[job.run], ["final"] * is_final
        values = {key: trial[key] for key in self.varied if short_name(key) not in ("model", "data", "seed")}
        name = run_name(config.model_name, Path(config.data).stem, config.seed, values)
        job.labels = {
            "wandb.name": " ".join([job.options.get("wandb.name", ""), *final, name]).lstrip(),
            "wandb.group": config.tracking.group or self.shared.folder.resolve().name,
        }
        if is_final:
            job.labels["wandb.tags"] = json.dumps(list(dict.fromkeys(config.tracking.tag_list + final)))


def _repeated(trials: list[Trial], seeds: Sequence[int], folds: int | None) -> list[Trial]:
    """Return each trial once for each seed and each fold."""
    total = len(trials) * len(seeds or [0]) * (folds or 1)
    require(total <= MAX_TRIALS, f"With --seeds and --folds, that is {total:,} trials. The limit is {MAX_TRIALS:,}.")
    if seeds:
        trials = [trial | {"seed": seed} for trial in trials for seed in seeds]
    if folds:
        trials = [trial | {"data.folds": folds, "data.fold": fold} for trial in trials for fold in range(folds)]
    return trials


def _plain(value: Any) -> Any:
    """Return a value as a search's file shows it."""
    return value if value is None or isinstance(value, int | float) else str(file_names_only(value))
