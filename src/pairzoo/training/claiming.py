"""Which folder a run gets, and whether an earlier run there is the same one."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import UserError, require
from ..options.config import Config
from ..runs import Run
from ..runs.config import differing_options, read_config
from ..system.folders import write_text

ROOT = Path("lightning_logs")


def earlier_run(config: Config) -> Run | None:
    """The run in `--out`, if there is one. It must have the same options."""
    if config.out is None or not config.out.exists():
        return None
    run = Run(config.out)
    if not run.config_file.exists():
        require(
            config.out.is_dir() and all(path.name.startswith(".") for path in config.out.iterdir()),
            f"{config.out} is not an empty folder, and a run overwrites nothing. Choose another --out.",
        )
        return None
    then, now = read_config(run.config_file), config.options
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
    """`--out`, or the next `lightning_logs/<name>/version_N`, locked against other processes meanwhile."""
    try:
        run = Run(config.out or _new_version(ROOT / name))
        run.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(run.path / ".lock", timeout=0)
        lock.acquire()
    except Timeout:
        raise UserError(f"Another process is training in {config.out}. Wait, or choose another --out.") from None
    except OSError as error:
        where = config.out or ROOT
        raise UserError(f"Cannot write the run to {where}: {error.strerror}. Choose a folder with --out.") from error
    try:
        if earlier_run(config) is None:  # asked again, now that no other process can come between
            write_text(run.config_file, config.yaml)
        for draft in [*run.path.glob(".*.part"), *run.path.glob("checkpoints/.*.part")]:  # a kill leaves one
            draft.unlink()
        yield run
    finally:
        lock.release()


def _new_version(parent: Path) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count():
        try:
            (parent / f"version_{number}").mkdir()  # only one of two racing runs can
        except FileExistsError:
            continue
        break
    return parent / f"version_{number}"
