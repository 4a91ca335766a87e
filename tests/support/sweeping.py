"""Sweep files, and a way to run a sweep's commands without the seconds that each new process takes to start."""

from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace

import yaml

from pairzoo.cli import main
from pairzoo.training.jobs import Job

from . import written


def sweep_file(parameters, name="mine", **more):
    return str(written(f"{name}.yaml", yaml.safe_dump({"method": "grid", "parameters": parameters} | more)))


def run_jobs_in_this_process(monkeypatch):
    """Returns a list that gets each job as it starts."""
    started = []

    def start(job, gpu):
        started.append(job)
        job.log.parent.mkdir(parents=True, exist_ok=True)
        with job.log.open("a") as log, redirect_stdout(log), redirect_stderr(log):
            code = main(job.words)
        return SimpleNamespace(poll=lambda: code, terminate=lambda: None, wait=lambda: code)

    monkeypatch.setattr(Job, "start", start)
    return started
