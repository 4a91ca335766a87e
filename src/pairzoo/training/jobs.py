"""Checks the runs of a sweep, and trains each in its own process.

A job is a `pairzoo train --out` command, so an unfinished one is resumed and a finished one is skipped.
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
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import catalog
from ..errors import UserError, require
from ..output.console import note, progress, silenced
from ..runs import Run
from ..runs.config import without_runtime_options
from .request import Request
from .sweep_file import Trial, short_name

if TYPE_CHECKING:
    from .config import Config

_SWEEP_PID = "PAIRZOO_SWEEP_PID"


@dataclass
class Job:
    """One run of a sweep, with its options and config files for `pairzoo train`."""

    options: dict[str, str]
    config_files: list[Path]
    run: Run
    typed: Collection[str] = ()
    """The names of the options that the user gave. The others come from the sweep file, and are trusted less."""
    trust_code: bool = False
    labels: dict[str, str] = field(default_factory=dict)
    """Further options, which say how the run appears in Weights & Biases."""

    @classmethod
    def of(cls, trial: Trial, fixed: Sequence[str], typed: Mapping[str, Any], folder: Path, prefix: str = "") -> "Job":
        """Build the job for a trial, from the sweep's `fixed` arguments and the options that the user `typed`.

        The run's folder is named by a hash of the options that decide its result. It is therefore found again after
        the sweep file has gained more trials, or the logging has changed.
        """
        own = {short_name(key): x for key, x in trial.items() if short_name(key) not in typed} | dict(typed)
        named = "-".join(Path(str(own[key])).stem for key in ("model", "data") if key in own) or "trial"
        stem = prefix + re.sub(r"[^A-Za-z0-9.-]+", "-", named)[:60]
        earlier = folder / f"{stem}-{digest(fixed, own)}"  # earlier versions hashed every option
        run = Run(earlier if earlier.exists() else folder / f"{stem}-{digest(fixed, deciding(own))}")
        shared = _options_in(fixed)
        files = [Path(file).expanduser() for file in shared.pop("config", [])]
        options = {k: json.dumps(x) if k == "data.extra_train" else x[-1] for k, x in shared.items() if k not in own}
        return cls(options | {key: str(x) for key, x in own.items()}, files, run, list(typed))

    @property
    def words(self) -> list[str]:
        """The job's command line, after `pairzoo`."""
        configs, trust = [f"--config={file}" for file in self.config_files], ["--trust_code"] * self.trust_code
        return ["train", *configs, *_words(self.options | self.labels), *trust, f"--out={self.run.path}"]

    @property
    def log(self) -> Path:
        return self.run.path.with_name(f"{self.run.path.name}.log")

    def resolved(self) -> "Config":
        """Return the run's options, or raise a `UserError` if `pairzoo train` would refuse them."""
        from_file = self.options.keys() - set(self.typed)
        for name in (self.options[key] for key in from_file & {"model", "data"}):
            require(
                self.trust_code or not catalog.is_file(name),
                f"The sweep names the code {name}, and a file alone never runs code. "
                "If you trust it, add --trust_code.",
            )
        request = Request.of(self.options, self.config_files, self.trust_code)

        from .config import resolve  # imported late, so that a mistyped name does not wait for torch

        return resolve(request, from_file)

    def start(self, gpu: str | None) -> "subprocess.Popen[bytes]":
        """Start the job, with its output appended to `log`. If `gpu` is given, the job sees only that GPU."""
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


def deciding(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that decide a run's result."""
    return without_runtime_options({key: x for key, x in options.items() if key != "wandb"})


def digest(fixed: Sequence[str], options: Mapping[str, Any]) -> str:
    """Return a short hash of a command's arguments, whatever their order."""
    return hashlib.sha256(os.fsencode("\0".join(sorted([*fixed, *_words(options)])))).hexdigest()[:8]


def checked(jobs: Sequence[Job], must_all_be_valid: bool) -> dict[Run, "Config"]:
    """Return the options of each job that `pairzoo train` would accept, by its run. The others get a note.

    Raises:
        UserError: If no job is valid, or if a finished one is not what its command would give now.
    """
    configs, faults = {}, []
    for job in progress(jobs, desc="Checking", unit=" trials"):
        try:
            configs[job.run] = job.resolved()
        except UserError as error:
            faults.append(f"The trial {' '.join(_words(job.options))} cannot start. {error}")
            require(not must_all_be_valid and not job.run.is_finished and len(faults) < len(jobs), faults[-1])
    _check_finished((run, config) for run, config in configs.items() if run.is_finished)
    for fault in faults:
        note(fault)
    return configs


def run_jobs(jobs: Iterable[Job], gpus: Sequence[str | None], kind: str) -> None:
    """Run the unfinished jobs, one at a time on each of `gpus`. A failed job is reported, and the others continue.

    An entry None in `gpus` runs its jobs without setting CUDA_VISIBLE_DEVICES. The notes call each job a `kind`.
    """
    distinct = {job.run: job for job in jobs}.values()
    waiting = [(number, job) for number, job in enumerate(distinct, 1) if not job.run.is_finished]
    note(f"{kind}s: {len(distinct)}, of which {len(distinct) - len(waiting)} are finished.")
    running: dict[int, tuple[Job, subprocess.Popen[bytes]]] = {}
    try:
        with _exiting_on_sigterm():
            while waiting or running:
                for slot, gpu in enumerate(gpus):
                    if slot in running and (code := running[slot][1].poll()) is not None:
                        _report(running.pop(slot)[0], code)
                    if slot not in running and waiting:
                        number, job = waiting.pop(0)
                        note(f"{kind} {number}/{len(distinct)}: {' '.join(_words(job.options))}")
                        running[slot] = job, job.start(gpu)
                time.sleep(0.1)
    finally:  # on SIGTERM, each job saves its state before it exits
        for _, process in running.values():
            process.terminate()
        for _, process in running.values():
            process.wait()


def stop_with_sweep() -> None:
    """If this process is a sweep's job, send it SIGTERM once the sweep is gone. A killed sweep cannot do that."""

    def watch(sweep: int) -> None:
        while os.getppid() == sweep:
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)

    # The variable is removed, because the job's own further processes have another parent.
    if (sweep := os.environ.pop(_SWEEP_PID, None)) and os.name == "posix":
        threading.Thread(target=watch, args=[int(sweep)], daemon=True).start()


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # only that one may handle signals
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _report(job: Job, code: int) -> None:
    if code:
        lines = job.log.read_text(encoding="utf-8", errors="replace").strip().splitlines() or [""]
        message = next((line for line in lines[:-10:-1] if line.startswith("pairzoo: ")), lines[-1])
        cause = "It was killed, perhaps for want of memory." if code == -signal.SIGKILL else message[:300]
        note(f"Failed: {job.log}\n  {cause}")


def _words(options: Mapping[str, Any]) -> list[str]:
    return [f"--{key}={value}" for key, value in options.items()]  # as `wandb agent` writes them


def _options_in(words: Sequence[str]) -> dict[str, list[str]]:
    """Return the values of each option among the words of a sweep file's `command`."""
    options, remaining = defaultdict(list), iter(words)
    for word in remaining:
        require(word.startswith("--"), f"The sweep's `command` has the stray word {word!r}. Write --name value.")
        require(word != "--trust_code", "A sweep file cannot set --trust_code. Give it on the command line.")
        name, has_value, value = word[2:].partition("=")
        options[short_name(name)].append(value if has_value else next(remaining, ""))
    return options


def _check_finished(runs: Iterable[tuple[Run, "Config"]]) -> None:
    """Raise a `UserError` if a finished run has other options, data, word vectors or code than it would have now."""
    from .experiment import Experiment
    from .folder import check_finished, earlier_run

    inputs: dict[str, dict[str, str | None]] = {}
    for run, config in runs:
        earlier_run(replace(config, out=run.path))
        key = repr([config.model, config.model_options, config.data, config.data_options])
        if key not in inputs:  # it takes as long as reading the data and building the matcher
            with silenced():
                inputs[key] = Experiment(config).inputs()
        check_finished(run, inputs[key])
