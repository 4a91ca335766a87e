"""Fits a matcher with Lightning, and leaves it with the weights that dev chose."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from ..data.module import PairDataModule
from ..errors import UserError
from ..matcher import Matcher
from ..runs import Run
from .callbacks import AtomicCheckpointIO, DevScores, Progress
from .config import Config

_EXPECTED_WARNINGS = (
    ".*does not have many workers",  # batches are cheap beside the models
    ".*exists and is not empty",  # the run's folder already holds its config
    ".*smaller than the logging interval",
    ".*sync_dist=True",  # dev metrics are already computed over all ranks
    ".*isinstance.treespec, LeafSpec",  # Lightning's own use of torch
    "GPU available but not used",
)


def check_trainer_options(config: Config) -> None:
    """Refuses a bad --trainer option before any time goes into parsing."""
    with _quiet_lightning():
        _trainer(config.trainer_options | {"logger": False})


def fit(matcher: Matcher, data: PairDataModule, config: Config, run: Run) -> Trainer:
    monitor = f"dev/{data.task.main_metric}"
    options = config.trainer_options
    callbacks: list[Callback] = [
        DevScores(data),
        Progress(show_bar=options["enable_progress_bar"] is not False),
        ModelCheckpoint(
            run.best_checkpoint.parent,
            run.best_checkpoint.stem,
            monitor,
            mode="max",
            save_weights_only=True,
            save_on_train_epoch_end=False,
            enable_version_counter=False,
        ),
    ]
    if config.patience is not None:
        callbacks.append(EarlyStopping(monitor, patience=config.patience, mode="max", check_on_train_epoch_end=False))
    with _quiet_lightning():
        trainer = _trainer(
            options
            | {
                "callbacks": callbacks + _listed(options["callbacks"]),
                "logger": [CSVLogger(run.path, name="", version="logs"), *_listed(options["logger"])],
                "plugins": [AtomicCheckpointIO(), *_listed(options["plugins"])],
                "default_root_dir": run.path,
                "enable_progress_bar": False,
                "enable_autolog_hparams": False,
                "use_distributed_sampler": False,  # the batches are already divided by rank
            }
        )
        trainer.fit(matcher, datamodule=data)
        if not trainer.strategy.broadcast(run.best_checkpoint.exists()):  # stopped before any dev score
            trainer.save_checkpoint(run.best_checkpoint, weights_only=True)
    if trainer.is_global_zero:
        matcher.load_state_dict(torch.load(run.best_checkpoint, "cpu", weights_only=True)["state_dict"])
    return trainer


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
def _quiet_lightning() -> Iterator[None]:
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
