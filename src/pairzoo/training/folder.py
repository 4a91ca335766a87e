"""Chooses and locks the folder of a run, and checks that an earlier run in it was made from the same inputs."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from lightning.pytorch import Callback, LightningModule, Trainer

from ..data.module import PairDataModule
from ..errors import UserError, require
from ..files import real
from ..matcher import Matcher
from ..runs import Run
from ..runs.config import differing_options, read_config
from ..runs.fingerprint import scoring_fingerprint
from ..runs.outputs import output_folder
from ..runs.run import read_checkpoint
from .checkpoints import BestCheckpoint
from .config import Config

ROOT = Path("lightning_logs")
_PRECISION = "trainer.precision"


def earlier_run(config: Config) -> Run | None:
    """Return the run that is already in the `--out` folder, or None if there is none.

    Raises:
        UserError: If that run has different options, or if the folder holds other files.
    """
    if config.out is None:
        return None
    run = Run(config.out)
    if not run.config_file.exists():
        output_folder(config.out)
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
        real(run.path).mkdir(parents=True, exist_ok=True)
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


class Fingerprints(Callback):
    """Stores the fingerprints of the word vectors and of the code in the checkpoint from which a run resumes."""

    def __init__(self, code: str) -> None:
        self.code = code

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        assert isinstance(pl_module, Matcher)
        checkpoint |= {"encoder_fingerprint": encoder_fingerprint(pl_module), "scoring_fingerprint": self.code}


def encoder_fingerprint(matcher: Matcher) -> str | None:
    return matcher.word_encoder.fingerprint if matcher.word_encoder else None


def check_resumable(run: Run, matcher: Matcher, data: PairDataModule) -> int:
    """Check that the run can go on to the result of an unbroken one, and return the number of steps that it has taken.

    Raises:
        UserError: If the data, the parser, the word vectors or the matcher's code have changed, or if a checkpoint is
            missing or damaged.
    """
    if not run.last_checkpoint.exists():
        return 0
    last, vectors = read_checkpoint(run.last_checkpoint), encoder_fingerprint(matcher)
    anew = f"Put it back, or delete {run.last_checkpoint} to train from the start."
    try:
        data.load_state_dict(last[type(data).__qualname__])  # raises if the pairs or the parser have changed
        has_best = last["callbacks"][BestCheckpoint.__qualname__]["best"] > -float("inf")
        matcher.load_state_dict(last["state_dict"])
    except (LookupError, TypeError) as error:
        raise run.damaged(run.last_checkpoint, error) from error
    except RuntimeError as error:
        raise UserError(
            f"The matcher's code or config.yaml has changed since {run.path} began. {anew}\n{str(error)[:500]}"
        ) from error
    for key, what, now in [
        ("encoder_fingerprint", "file of word vectors", vectors),
        ("scoring_fingerprint", "matcher's code", scoring_fingerprint(matcher)),
    ]:
        require(last.get(key, now) == now, f"The {what} has changed since {run.path} began. {anew}")  # older lack it
    if has_best:
        require(run.best_checkpoint.exists(), f"{run.best_checkpoint} is missing, with the best weights so far. {anew}")
        read_checkpoint(run.best_checkpoint)
    return last["global_step"]


def check_finished(run: Run, inputs: dict[str, str | None]) -> None:
    """Raise a `UserError` unless the finished run is whole, and was made from `inputs` of `Experiment.inputs`."""
    record, encoder = run.record, run.read(run.schema_file)["encoder"] or {}
    for what, then in {
        "data": record.data_fingerprint,
        "parser": record.parser,
        "file of word vectors": encoder.get("fingerprint"),
        "matcher's code": record.scoring_fingerprint,
        "extra training data": record.extra_fingerprint,
        "run that it started from": record.parent and record.parent["fingerprint"],
    }.items():
        require(
            then in (None, inputs[what]),  # older runs lack some
            f"{run.path} holds a finished run, and the {what} has changed since. Choose another --out.",
        )
    read_checkpoint(run.best_checkpoint)
    run.read(run.gold_file)
    run.predictions()
