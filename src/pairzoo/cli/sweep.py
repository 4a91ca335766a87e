"""usage: pairzoo sweep FILE [--out DIR] [--gpus 0,1] [--count N] [--dry_run] [the options of `pairzoo train`]

Run a grid or random sweep from a file in Weights & Biases' format. No account is needed, and running the
command again resumes the sweep. The trials are listed by validation score. The exit code is 1 if any failed.

  FILE        a sweep file, or the name of one in experiments/sweeps/
  --out DIR   the folder for the trials' runs and logs (default: lightning_logs/sweeps/NAME)
  --gpus G    run trials in parallel, one at a time on each of these GPUs
  --count N   run at most N trials (default: the file's run_cap)
  --dry_run   print each trial's command, and stop
Any other option is passed to every trial, and overrides the sweep file.
"""

import shlex
from pathlib import Path
from typing import Any

from ..errors import require
from ..output.console import table
from ..sweeping.runner import Job, run_jobs
from ..sweeping.space import Sweep, read_sweep, shipped
from .arguments import split_arguments


def main(words: list[str]) -> int:
    arguments = split_arguments(words, {"dry_run"}, positional=1)
    if "help" in arguments.switches:
        print(__doc__)
        return 0
    require(any(arguments.positional), f"Name a sweep file, or one of: {', '.join(shipped())}.")
    options, count = arguments.options, arguments.number("count", int)
    require(count is None or count >= 1, f"--count must be 1 or more, not {count}.")
    sweep = read_sweep(arguments.positional[0], count)
    folder = Path(options.get("out", f"lightning_logs/sweeps/{sweep.name}")).expanduser()
    gpus = [gpu.strip() for gpu in options.get("gpus", "").split(",") if gpu.strip()]
    overrides = {key: value for key, value in options.items() if key not in ("out", "gpus", "count")}
    fixed = [*sweep.fixed, *(f"--config={file}" for file in arguments.config_files)]
    jobs = list({job.run: job for job in (Job.of(trial, fixed, overrides, folder) for trial in sweep.trials)}.values())
    if "dry_run" in arguments.switches:
        print("\n".join(shlex.join(["pairzoo", "train", *job.words, f"--out={job.run.path}"]) for job in jobs))
        return 0
    run_jobs(jobs, gpus or [None])
    print(_ranking(sweep, jobs))
    return 0 if all(job.run.is_finished for job in jobs) else 1


def _ranking(sweep: Sweep, jobs: list[Job]) -> str:
    """Return a table of the trials, best first. It omits test scores, so that they cannot influence the choice."""
    varied = [key for key in jobs[0].trial if len({str(job.trial[key]) for job in jobs}) > 1]
    rows: list[list[Any]] = []
    for job in jobs:
        score = None
        if job.run.is_finished:
            record = job.run.record
            dev = record.scores["dev"] | {"main": record.scores["dev"][record.main_metric]}
            score = dev.get(sweep.metric.removeprefix("dev/"))
        rows.append(
            [score, *(str(job.trial[key]) for key in varied), job.run.path if job.run.is_finished else "failed"]
        )
    rows.sort(key=lambda row: (row[0] is None, (-1 if sweep.is_maximised else 1) * (row[0] or 0)))
    return table([sweep.metric, *varied, "run"], rows)
