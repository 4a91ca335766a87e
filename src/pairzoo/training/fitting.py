"""Fits a matcher with Lightning, and leaves it with the weights that dev chose."""

import logging
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass
from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from ..data.module import PairDataModule
from ..errors import UserError
from ..matcher import Matcher
from ..options.config import Config
from ..runs import Run
from ..runs.checkpoint import read_checkpoint
from ..system import gpus
from .callbacks import Progress, ScoresFirst, Throughput
from .checkpoints import AtomicCheckpointIO, BestCheckpoint, LastCheckpoint
from .devices import chosen_devices
from .ranks import check_strategy

_EXPECTED_WARNINGS = (
    ".*does not have many workers",  # batches are cheap beside the models
    ".*exists and is not empty",  # the run's folder already holds its config
    ".*smaller than the logging interval",
    ".*isinstance.treespec, LeafSpec",  # Lightning's own use of torch
    ".*your dataloader is not resumable",  # the data module sets its start
    "GPU available but not used",
)


@dataclass
class Fitted:
    trainer: Trainer
    best_epoch: int
    earlier_seconds: float


def bare_trainer(config: Config, most_devices: int = 1) -> Trainer:
    """Return a trainer that never fits. It refuses a bad --trainer option early, and knows this process's rank.

    It also settles the number of devices in `config.trainer_options`: see `chosen_devices`.
    """
    with quiet_lightning():
        config.trainer_options |= chosen_devices(config.trainer_options, most_devices)
        trainer = _trainer(config.trainer_options | {"logger": False, "callbacks": None})
    check_strategy(trainer)
    return trainer


def fit(matcher: Matcher, data: PairDataModule, config: Config, run: Run, loggers: Sequence[Logger] = ()) -> Fitted:
    options, own_callbacks = config.trainer_options, _listed(config.trainer_options["callbacks"])
    last = LastCheckpoint(run, config.checkpoint_minutes)
    hooks = ("on_validation_batch_end", "on_validation_epoch_end")
    has_own_hooks = any(getattr(type(matcher), hook) is not getattr(Matcher, hook) for hook in hooks)
    callbacks = [
        *([ScoresFirst()] if own_callbacks or has_own_hooks else []),
        Throughput(),
        Progress(show_bar=options["enable_progress_bar"] is not False),
        BestCheckpoint(run, f"dev/{data.task.main_metric}", config.patience),
        last,
    ]
    with quiet_lightning():
        trainer = _trainer(
            options
            | chosen_devices(options, most=1)
            | {
                "callbacks": callbacks + own_callbacks,
                "logger": [*loggers, *_listed(options["logger"])] or False,
                "plugins": [AtomicCheckpointIO(), *_listed(options["plugins"])],
                "default_root_dir": run.path,  # also of the checkpoints that Lightning writes under SLURM
                "enable_checkpointing": any(isinstance(callback, Checkpoint) for callback in own_callbacks),
                "enable_progress_bar": False,
                "enable_autolog_hparams": False,
            }
        )
        resumed = run.last_checkpoint if run.last_checkpoint.exists() else None
        with gpus.with_tf32() if trainer.strategy.root_device.type == "cuda" else nullcontext():
            trainer.fit(matcher, datamodule=data, ckpt_path=resumed)
        if not trainer.strategy.broadcast(run.best_checkpoint.exists()):  # it took no step
            trainer.save_checkpoint(run.best_checkpoint, weights_only=True)
    if not trainer.is_global_zero:
        return Fitted(trainer, best_epoch=0, earlier_seconds=0)
    best = read_checkpoint(run.best_checkpoint)
    matcher.load_state_dict(best["state_dict"])
    return Fitted(trainer, min(best["epoch"] + 1, trainer.current_epoch), last.earlier_seconds)


def _trainer(options: dict[str, Any]) -> Trainer:
    try:
        return Trainer(**options)
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise UserError(f"Lightning refuses the --trainer options: {error}") from error


def _listed(option: Any) -> list[Any]:
    if option is None or isinstance(option, bool):
        return []
    return list(option) if isinstance(option, list | tuple) else [option]


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Drops Lightning's banners, and keeps whatever else it prints out of the results on stdout."""
    loggers = [logging.getLogger(f"lightning.{part}") for part in ("pytorch", "fabric")]
    levels = [logger.level for logger in loggers]
    with warnings.catch_warnings(), redirect_stdout(sys.stderr):
        for message in _EXPECTED_WARNINGS:
            warnings.filterwarnings("ignore", message)
        for logger in loggers:
            logger.setLevel(logging.WARNING)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
