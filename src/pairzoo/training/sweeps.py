"""Plans a sweep, runs each trial in its own process, and ranks the trials by their validation scores.

A trial is a `pairzoo train --out` command, so an unfinished trial is resumed and a finished one is skipped.
"""

import hashlib
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean, stdev
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import catalog
from ..errors import UserError, require
from ..output.console import note, progress, silenced, table
from ..runs import Run
from .request import Request
from .sweep_file import MAX_TRIALS, Sweep, Trial, read_sweep, shipped

if TYPE_CHECKING:
    from .config import Config

_REPEATS = ("seed", "data.fold")
_SWEEP_PID = "PAIRZOO_SWEEP_PID"


@dataclass
class Job:
    """One trial of a sweep, with its options and config files for `pairzoo train`, and its run."""

    trial: Trial
    options: dict[str, str]
    config_files: list[Path]
    run: Run
    trust_code: bool = False

    @classmethod
    def of(cls, trial: Trial, fixed: Sequence[str], overrides: Mapping[str, str], folder: Path) -> "Job":
        """Build the job for a trial, from the sweep's `fixed` arguments and the command line's `overrides`.

        The run's folder is named by a hash of its options, so it is found again after the sweep file has gained more
        trials.
        """
        typed = {_short(key): value for key, value in overrides.items()}
        own = {_short(key): value for key, value in trial.items() if _short(key) not in typed} | typed
        named = "-".join(Path(str(own[key])).stem for key in ("model", "data") if key in own) or "trial"
        digest = hashlib.sha256("\0".join(sorted([*fixed, *_words(own)])).encode()).hexdigest()[:8]
        run = Run(folder / f"{re.sub(r'[^A-Za-z0-9.-]+', '-', named)[:60]}-{digest}")
        shared = _options_in(fixed)
        files = [Path(file).expanduser() for file in shared.pop("config", [])]
        options = {k: json.dumps(x) if k == "data.extra_train" else x[-1] for k, x in shared.items() if k not in own}
        return cls({key: own[_short(key)] for key in trial}, options | {k: str(x) for k, x in own.items()}, files, run)

    @property
    def words(self) -> list[str]:
        """The trial's command line, after `pairzoo`."""
        configs, trust = [f"--config={file}" for file in self.config_files], ["--trust_code"] * self.trust_code
        return ["train", *configs, *_words(self.options), *trust, f"--out={self.run.path}"]

    @property
    def log(self) -> Path:
        return self.run.path.with_name(f"{self.run.path.name}.log")

    def start(self, gpu: str | None) -> "subprocess.Popen[bytes]":
        """Start the trial, with its output appended to `log`. If `gpu` is given, the trial sees only that GPU."""
        environment = (
            os.environ | {_SWEEP_PID: str(os.getpid())} | ({} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu})
        )
        command = [sys.executable, "-m", "pairzoo", *self.words]
        try:
            self.log.parent.mkdir(parents=True, exist_ok=True)
            with self.log.open("ab") as log:
                return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment)
        except OSError as error:
            raise UserError(f"Cannot write {self.log}: {error.strerror}. Choose a folder with --out.") from error


def stop_with_sweep() -> None:
    """If this process is a sweep's trial, send it SIGTERM once the sweep is gone. A killed sweep cannot do that."""

    def watch(sweep: int) -> None:
        while os.getppid() == sweep:
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)

    # The variable is removed, because the trial's own further processes have another parent.
    if (sweep := os.environ.pop(_SWEEP_PID, None)) and os.name == "posix":
        threading.Thread(target=watch, args=[int(sweep)], daemon=True).start()


class Plan(NamedTuple):
    """A sweep's jobs, and those among them that `pairzoo train` would accept."""

    sweep: Sweep
    jobs: list[Job]
    valid: list[Job]


def planned(
    file: str,
    options: Mapping[str, str],
    config: Sequence[Path] = (),
    *,
    out: str | None = None,
    seeds: Sequence[int] | None = None,
    folds: int | None = None,
    count: int | None = None,
    trust_code: bool = False,
    must_all_be_valid: bool = False,
) -> Plan:
    """Read a sweep, and check the options of each trial. The arguments are the options of `pairzoo sweep`.

    Raises:
        UserError: If no trial is valid, or if a finished one is not what its command would give now.
    """
    require(bool(file), f"Name a sweep file, or one of: {', '.join(shipped())}.")
    require(not (seeds and "seed" in options), "Give --seed or --seeds, not both.")
    require(all(seed < 2**32 for seed in seeds or ()), f"--seeds must be from 0 to {2**32 - 1}.")
    require(folds is None or folds >= 2, f"--folds must be 2 or more, not {folds}.")
    require(not (folds and {"data.folds", "data.fold"} & options.keys()), "Give --folds or --data.folds, not both.")
    sweep = read_sweep(file, count)
    total = len(sweep.trials) * len(seeds or [0]) * (folds or 1)
    require(total <= MAX_TRIALS, f"With --seeds and --folds, that is {total:,} trials. The limit is {MAX_TRIALS:,}.")
    folder = Path(out or f"lightning_logs/sweeps/{sweep.name}").expanduser()
    fixed = [*sweep.fixed, *(f"--config={path}" for path in config)]
    trials = [trial | {"seed": seed} for trial in sweep.trials for seed in seeds] if seeds else sweep.trials
    if folds:
        trials = [trial | {"data.folds": folds, "data.fold": fold} for trial in trials for fold in range(folds)]
    jobs = list({job.run: job for job in (Job.of(trial, fixed, options, folder) for trial in trials)}.values())
    checked, faults = [], []
    for job in progress(jobs, desc="Checking", unit=" trials"):
        job.trust_code = trust_code
        try:
            checked.append((job, _config(job, typed=options)))
        except UserError as error:
            faults.append(f"The trial {' '.join(_words(job.options))} cannot start. {error}")
            require(not must_all_be_valid and not job.run.is_finished and len(faults) < len(jobs), faults[-1])
    _check_finished_trials((job.run, resolved) for job, resolved in checked if job.run.is_finished)
    for fault in faults:
        note(fault)
    return Plan(sweep, jobs, [job for job, _ in checked])


def _config(job: Job, typed: Collection[str]) -> "Config":
    """Resolve a trial's options. Only those in `typed` come from the user, and the rest from the sweep file."""
    from_file = job.options.keys() - set(typed)
    for name in (job.options[key] for key in from_file & {"model", "data"}):
        require(
            job.trust_code or not catalog.is_file(name),
            f"The sweep names the code {name}, and a file alone never runs code. If you trust it, add --trust_code.",
        )
    request = Request.of(job.options, job.config_files, job.trust_code)

    from .config import resolve  # imported late, so that a mistyped name does not wait for torch

    return resolve(request, from_file)


def run_jobs(jobs: Sequence[Job], gpus: Sequence[str | None]) -> None:
    """Run the unfinished jobs, one at a time on each of `gpus`. A failed job is reported, and the others continue.

    An entry None in `gpus` runs its jobs without setting CUDA_VISIBLE_DEVICES.
    """
    waiting = [job for job in jobs if not job.run.is_finished]
    note(f"{len(jobs)} trials, of which {len(jobs) - len(waiting)} are finished.")
    running: dict[int, tuple[Job, subprocess.Popen[bytes]]] = {}
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        while waiting or running:
            for slot, gpu in enumerate(gpus):
                if slot in running and (code := running[slot][1].poll()) is not None:
                    _report(running.pop(slot)[0], code)
                if slot not in running and waiting:
                    job = waiting.pop(0)
                    note(f"Trial {jobs.index(job) + 1}/{len(jobs)}: {' '.join(_words(job.options))}")
                    running[slot] = job, job.start(gpu)
            time.sleep(0.1)
    finally:  # on SIGTERM, each trial saves its state before it exits
        signal.signal(signal.SIGTERM, previous)
        for _, process in running.values():
            process.terminate()
        for _, process in running.values():
            process.wait()


def _report(job: Job, code: int) -> None:
    if code:
        lines = job.log.read_text(encoding="utf-8", errors="replace").strip().splitlines() or [""]
        message = next((line for line in lines[:-10:-1] if line.startswith("pairzoo: ")), lines[-1])
        cause = "It was killed, perhaps for want of memory." if code == -signal.SIGKILL else message[:300]
        note(f"Failed: {job.log}\n  {cause}")


def _short(key: str) -> str:
    return key.removesuffix(".name") if key in ("model.name", "data.name") else key


def _words(options: Mapping[str, Any]) -> list[str]:
    return [f"--{key}={value}" for key, value in options.items()]  # as `wandb agent` writes them


def _options_in(words: Sequence[str]) -> dict[str, list[str]]:
    """Return the values of each option among the words of a sweep file's `command`."""
    options, remaining = defaultdict(list), iter(words)
    for word in remaining:
        require(word.startswith("--"), f"The sweep's `command` has the stray word {word!r}. Write --name value.")
        require(word != "--trust_code", "A sweep file cannot set --trust_code. Give it on the command line.")
        name, has_value, value = word[2:].partition("=")
        options[_short(name)].append(value if has_value else next(remaining, ""))
    return options


def _check_finished_trials(trials: Iterable[tuple[Run, "Config"]]) -> None:
    """Raise a `UserError` if a finished trial has other options, data, word vectors or code than it would have now."""
    from .experiment import Experiment
    from .folder import check_finished, earlier_run

    inputs: dict[str, dict[str, str | None]] = {}
    for run, config in trials:
        earlier_run(replace(config, out=run.path))
        key = repr([config.model, config.model_options, config.data, config.data_options])
        if key not in inputs:  # it takes as long as reading the data and building the matcher
            with silenced():
                inputs[key] = Experiment(config).inputs()
        check_finished(run, inputs[key])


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
