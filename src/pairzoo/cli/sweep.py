"""usage: pairzoo sweep FILE [--out DIR] [--gpus 0,1] [--count N] [--dry_run] [the options of `pairzoo train`]

Run a grid or random sweep from a file in Weights & Biases' format. No account is needed, and running the
command again resumes the sweep. The settings are listed by validation score, which is averaged over
trials that differ only in their seed or fold. The exit code is 1 if any trial failed.

  FILE          a sweep file, or the name of one in experiments/sweeps/
  --out DIR     the folder for the trials' runs and logs (default: lightning_logs/sweeps/NAME)
  --gpus G      run trials in parallel, one at a time on each of these GPUs
  --seeds 0,1,2 run each trial with each of these seeds
  --count N     run at most N trials (default: the file's run_cap)
  --dry_run     check each trial's options, print its command, and stop
  --trust_code  let the sweep file and configs name .py files, and classes other than Lightning's and pairzoo's
Any other option is passed to every trial, and overrides the sweep file.
"""

import shlex
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UserError, require
from ..options import catalog
from ..options.request import Request
from ..output.console import note, progress
from ..sweeping.ranking import ranking
from ..sweeping.runner import Job, run_jobs
from ..sweeping.space import read_sweep, shipped
from .arguments import split_arguments

if TYPE_CHECKING:
    from ..options.config import Config


def main(words: list[str]) -> int:
    arguments = split_arguments(words, {"dry_run", "trust_code"}, positional=1)
    if "help" in arguments.switches:
        print(__doc__)
        return 0
    require(any(arguments.positional), f"Name a sweep file, or one of: {', '.join(shipped())}.")
    seeds = arguments.seeds()
    require(not (seeds and "seed" in arguments.options), "Give --seed or --seeds, not both.")
    options, count = arguments.options, arguments.number("count", int)
    sweep = read_sweep(arguments.positional[0], count)
    folder = Path(options.get("out", f"lightning_logs/sweeps/{sweep.name}")).expanduser()
    gpus = [gpu.strip() for gpu in options.get("gpus", "").split(",") if gpu.strip()]
    overrides = {key: value for key, value in options.items() if key not in ("out", "gpus", "count")}
    fixed = [*sweep.fixed, *(f"--config={file}" for file in arguments.config_files)]
    trials = [trial | {"seed": seed} for trial in sweep.trials for seed in seeds] if seeds else sweep.trials
    jobs = list({job.run: job for job in (Job.of(trial, fixed, overrides, folder) for trial in trials)}.values())
    is_dry, trust_code = "dry_run" in arguments.switches, "trust_code" in arguments.switches
    valid = _valid_jobs(jobs, overrides, trust_code, must_all_be=is_dry)
    for job in valid:
        job.words += ["--trust_code"] * trust_code
    if is_dry:
        print("\n".join(shlex.join(["pairzoo", "train", *job.words, f"--out={job.run.path}"]) for job in jobs))
        return 0
    run_jobs(valid, gpus or [None])
    print(ranking(sweep, jobs))
    return 0 if all(job.run.is_finished for job in jobs) else 1


def _valid_jobs(jobs: list[Job], typed: Collection[str], trust_code: bool, must_all_be: bool) -> list[Job]:
    """Return the jobs that `pairzoo train` would accept, and report the others as failed.

    Raises:
        UserError: If no job is valid, or if a finished one is not what its command would give now.
    """
    checked, faults = [], []
    for job in progress(jobs, desc="Checking", unit=" trials"):
        try:
            checked.append((job, _config(job, typed, trust_code)))
        except UserError as error:
            faults.append(f"The trial {' '.join(job.words)} cannot start. {error}")
            require(not must_all_be and not job.run.is_finished and len(faults) < len(jobs), faults[-1])

    from ..sweeping.finished import check_finished_trials

    check_finished_trials((job.run, config) for job, config in checked if job.run.is_finished)
    for fault in faults:
        note(fault)
    return [job for job, _ in checked]


def _config(job: Job, typed: Collection[str], trust_code: bool) -> "Config":
    """Resolve a trial's options. Only those in `typed` come from the user, and the rest from the sweep file."""
    arguments = split_arguments(job.words)
    from_file = arguments.options.keys() - set(typed)
    for name in (arguments.options[key] for key in from_file & {"model", "data"}):
        require(
            trust_code or not catalog.is_file(name),
            f"The sweep names the code {name}, and a file alone never runs code. If you trust it, add --trust_code.",
        )
    request = Request.of(arguments.options, arguments.config_files, trust_code)

    from ..options.config import resolve

    return resolve(request, from_file)
