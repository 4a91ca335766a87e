"""Chooses and locks the folder of a run, and checks that an earlier run in that folder has the same options."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from filelock import FileLock, Timeout

from ..errors import UserError, require
from ..options.config import Config
from ..runs import Run
from ..runs.config import differing_options, read_config

ROOT = Path("lightning_logs")
_PRECISION = "trainer.precision"


def earlier_run(config: Config) -> Run | None:
    """Return the run that is already in the `--out` folder, or None if there is none.

    Raises:
        UserError: If that run has different options, or if the folder holds other files.
    """
    if config.out is None or not config.out.exists():
        return None
    run = Run(config.out)
    if not run.config_file.exists():
        require(
            config.out.is_dir() and all(path.name.startswith(".") for path in config.out.iterdir()),
            f"{config.out} is not an empty folder, and a run overwrites nothing. Choose another --out.",
        )
        return None
    run.check_config()
    then, now = read_config(run.config_file), config.options
    if then.get(_PRECISION) is None and now[_PRECISION]:  # it was left open, and is settled once the run is finished
        then[_PRECISION] = run.record.hardware.get("precision") if run.is_finished else now[_PRECISION]
    changed = differing_options(then, now, config.changes)
    require(
        not changed,
        f"{config.out} holds a run with other options: "
        + ", ".join(f"--{key} was {then.get(key)}, not {now[key]}" for key in changed[:5])
        + ". Choose another --out, or go on with that run with --resume.",
    )
    return run


@contextmanager
def claimed(name: str, config: Config) -> Iterator[Run]:
    """Lock the run's folder against other processes, and yield the run.

    The folder is `--out`, or else the next free `lightning_logs/<name>/version_N`. A new run gets its `config.yaml`
    here.
    """
    try:
        run = Run(config.out or new_version(ROOT / name))
        run.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(run.path / ".lock", timeout=0)
        lock.acquire()
    except Timeout:
        raise UserError(f"Another process is training in {config.out}. Wait, or choose another --out.") from None
    except OSError as error:
        where = config.out or ROOT
        raise UserError(f"Cannot write the run to {where}: {error.strerror}. Choose a folder with --out.") from error
    try:
        if earlier_run(config) is None:  # checked again under the lock, to rule out a race
            run.write_config(yaml.safe_load(config.yaml))
        for draft in [*run.path.glob(".*.part"), *run.path.glob("checkpoints/.*.part")]:  # left by a killed run
            draft.unlink()
        yield run
    finally:
        lock.release()


def new_version(parent: Path) -> Path:
    """Make the next free folder `version_N` in `parent`, and return it."""
    parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count():
        try:
            (parent / f"version_{number}").mkdir()  # if two runs race, only one of them succeeds
        except FileExistsError:
            continue
        break
    return parent / f"version_{number}"
