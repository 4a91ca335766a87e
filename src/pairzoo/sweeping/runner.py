"""Runs each trial of a sweep in its own process.

A trial is a `pairzoo train --out` command, so an unfinished trial is resumed and a finished one is skipped.
"""

import hashlib
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from ..output.console import note
from ..runs import Run
from .space import Trial


@dataclass
class Job:
    """One trial of a sweep, with its arguments for `pairzoo train` (`words`) and its run folder."""

    trial: Trial
    words: list[str]
    run: Run

    @classmethod
    def of(cls, trial: Trial, fixed: Sequence[str], overrides: Mapping[str, str], folder: Path) -> "Job":
        """Build the job for a trial, from the sweep's `fixed` arguments and the command line's `overrides`.

        The run's folder is named by a hash of its options, so it is found again after the sweep file has gained more
        trials.
        """
        typed = {_short(key): value for key, value in overrides.items()}
        options = {_short(key): value for key, value in trial.items() if _short(key) not in typed} | typed
        words = [f"--{key}={value}" for key, value in options.items()]  # as `wandb agent` writes them
        named = "-".join(Path(str(options[key])).stem for key in ("model", "data") if key in options) or "trial"
        digest = hashlib.sha256("\0".join(sorted([*fixed, *words])).encode()).hexdigest()[:8]
        shown = {key: options[_short(key)] for key in trial}
        run = Run(folder / f"{re.sub(r'[^A-Za-z0-9.-]+', '-', named)[:60]}-{digest}")
        return cls(shown, [*_without(options, fixed), *words], run)

    @property
    def log(self) -> Path:
        return self.run.path.with_name(f"{self.run.path.name}.log")

    def start(self, gpu: str | None) -> "subprocess.Popen[bytes]":
        """Start the trial, with its output appended to `log`. If `gpu` is given, the trial sees only that GPU."""
        environment = os.environ | ({} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu})
        command = [sys.executable, "-m", "pairzoo", "train", *self.words, f"--out={self.run.path}"]
        try:
            self.log.parent.mkdir(parents=True, exist_ok=True)
            with self.log.open("ab") as log:
                return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment)
        except OSError as error:
            raise UserError(f"Cannot write {self.log}: {error.strerror}. Choose a folder with --out.") from error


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
                    note(f"Trial {jobs.index(job) + 1}/{len(jobs)}: {' '.join(job.words)}")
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


def _without(keys: Collection[str], words: Sequence[str]) -> list[str]:
    """Return the words of a command line without the options in `keys` and their values."""
    kept, is_kept = [], True
    for word in words:
        if word.startswith("--"):
            is_kept = word.startswith("--config") or _short(word[2:].partition("=")[0]) not in keys
        kept += [word] * is_kept
    return kept
