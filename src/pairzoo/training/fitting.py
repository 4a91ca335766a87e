"""Builds the Lightning trainer with its callbacks, and fits a matcher with it."""

import logging
import math
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from ..data.batch import PairBatch
from ..data.module import PairDataModule
from ..errors import UserError
from ..machine import environment
from ..matcher import Matcher, competes
from ..output.console import note, progress
from ..runs import Run
from ..runs.fingerprint import scoring_fingerprint
from ..runs.run import read_checkpoint
from . import gpus
from .checkpoints import AtomicCheckpointIO, BestCheckpoint, LastCheckpoint
from .config import Config
from .devices import chosen_devices, slurm_variables
from .folder import Fingerprints
from .memory import PeakMemory
from .ranks import check_strategy

_EXPECTED_WARNINGS = (
    ".*does not have many workers",  # building a batch is cheap compared with running the model
    ".*exists and is not empty",  # the run's folder already holds its config
    ".*smaller than the logging interval",
    ".*isinstance.treespec, LeafSpec",  # caused by Lightning's own use of torch
    ".*your dataloader is not resumable",  # the data module restores the position itself
    "GPU available but not used",
)


@dataclass
class Fitted:
    """The outcome of `fit`."""

    trainer: Trainer
    best_epoch: int
    """The epoch of the best checkpoint, counted from 1, or 0 for the start. Only the first process sets it."""
    earlier_seconds: float
    """The time spent on training before the run was resumed."""
    memory_mb: int | None = None
    """What `PeakMemory` measured."""


def bare_trainer(config: Config, most_devices: int = 1) -> Trainer:
    """Return a trainer that is never fitted, but reports bad `--trainer.*` options early and knows this process's rank.

    It also writes the number of devices into `config.trainer_options`. See `chosen_devices` for `most_devices`.
    """
    with quiet_lightning():
        config.trainer_options |= chosen_devices(config.trainer_options, most_devices)
        trainer = _trainer(config.trainer_options | {"logger": False, "callbacks": None, "max_epochs": 1})
    check_strategy(trainer, config.options["trainer.strategy"])
    return trainer


def fit(
    matcher: Matcher, data: PairDataModule, config: Config, run: Run, loggers: Sequence[Logger] = (), code: str = ""
) -> Fitted:
    """Fit the matcher, resuming from the run's last checkpoint if there is one.

    In the first process, the matcher ends with the weights that had the best validation score. `code` is the
    matcher's code fingerprint from when it was built, since when its file may have been edited.
    """
    options, own_callbacks = config.trainer_options, _listed(config.trainer_options["callbacks"])
    if options["max_epochs"] == "auto":
        options = options | {"max_epochs": epochs_for(data.pairs_per_epoch)}
    if matcher.has_trained_scores:  # the start is validated like an epoch, and competes as a checkpoint
        options = options | {"num_sanity_val_steps": -1}
    last, memory = LastCheckpoint(run, config.checkpoint_minutes), PeakMemory()
    hooks = ("on_validation_batch_end", "on_validation_epoch_end")
    has_own_hooks = any(getattr(type(matcher), hook) is not getattr(Matcher, hook) for hook in hooks)
    callbacks = [
        *([ScoresFirst()] if own_callbacks or has_own_hooks else []),
        Throughput(),
        memory,
        Progress(show_bar=options["enable_progress_bar"] is not False),
        BestCheckpoint(run, config.patience),
        Fingerprints(code or scoring_fingerprint(matcher)),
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
                "default_root_dir": run.path,  # Lightning also writes its SLURM checkpoints here
                "enable_checkpointing": any(isinstance(callback, Checkpoint) for callback in own_callbacks),
                "enable_progress_bar": False,
                "enable_autolog_hparams": False,
            }
        )
        resumed = run.last_checkpoint if run.last_checkpoint.exists() else None
        with _fastest_kernels(trainer):
            try:
                trainer.fit(matcher, datamodule=data, ckpt_path=resumed)
            except (MisconfigurationException, ValueError) as error:
                if not any(f"`{option}`" in str(error) for option in options):  # a fault in code keeps its traceback
                    raise
                raise _refusal(error) from error
        if not trainer.strategy.broadcast(run.best_checkpoint.exists()):  # training took no step
            trainer.save_checkpoint(run.best_checkpoint, weights_only=True)
    if not trainer.is_global_zero:
        return Fitted(trainer, best_epoch=0, earlier_seconds=0)
    best = read_checkpoint(run.best_checkpoint)
    matcher.load_state_dict(best["state_dict"])
    best_epoch = min(best["epoch"] + 1, trainer.current_epoch) if best["global_step"] else 0
    return Fitted(trainer, best_epoch, last.earlier_seconds, memory.megabytes)


def epochs_for(pairs: int) -> int:
    """Return the epochs of `--trainer.max_epochs auto`: 7 for 100 pairs, 4 for 500, 2 for 2,000 and 1 from 4,900 on."""
    return min(math.ceil(70 / math.sqrt(pairs)), 10)


def _fastest_kernels(trainer: Trainer) -> AbstractContextManager[Any]:
    if trainer.strategy.root_device.type == "cuda":
        return gpus.with_tf32()
    # In bfloat16, a CPU takes three times as long for fused attention and its gradient on 25 pieces. They tie at 120.
    return sdpa_kernel(SDPBackend.MATH) if "bf16" in trainer.precision else nullcontext()


def _trainer(options: dict[str, Any]) -> Trainer:
    try:
        with environment(**slurm_variables()):
            return Trainer(**options)
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise _refusal(error) from error


def _refusal(error: Exception) -> UserError:
    return UserError(f"Lightning refuses the --trainer options: {error}")


def _listed(option: Any) -> list[Any]:
    if option is None or isinstance(option, bool):
        return []
    return list(option) if isinstance(option, list | tuple) else [option]


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Hide Lightning's banners and expected warnings, and redirect stdout to stderr, which keeps the results clean."""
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


class ScoresFirst(Callback):
    """Makes the matcher log its validation metrics before any other callback's `on_validation_epoch_end` runs.

    Lightning calls a module's hooks after those of the callbacks, so a callback would not see the metrics yet. A
    matcher may also override the hooks without calling `super()`. `pairzoo train` adds this callback only if the user
    supplies callbacks or overrides those hooks.
    """

    def on_validation_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, *place: int) -> None:
        Matcher.on_validation_batch_end(pl_module, outputs, batch, *place)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        Matcher.on_validation_epoch_end(pl_module)


class Throughput(Callback):
    """Logs the training pairs per second, summed over all processes and measured since the last validation."""

    def __init__(self) -> None:
        self.pairs, self.since = 0, time.monotonic()

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: PairBatch, batch_idx: int
    ) -> None:
        self.pairs += len(batch) * trainer.world_size
        rate = torch.tensor(self.pairs / (time.monotonic() - self.since))  # Lightning would copy a float to the GPU
        pl_module.log("train/pairs_per_second", rate, batch_size=len(batch))

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.pairs, self.since = 0, time.monotonic()

    on_validation_end = on_train_start


class Progress(Callback):
    """Shows a progress bar for the current epoch, and prints a line after each validation. Both go to stderr."""

    def __init__(self, show_bar: bool) -> None:
        self.show_bar = show_bar
        self.bar: Any = None
        self.losses: list[Tensor] = []
        self.started = 0.0

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        if self.bar is None:  # created here because a resumed run may begin in the middle of an epoch
            self.started = time.monotonic()
            self.bar = progress(
                initial=batch_idx,
                total=trainer.num_training_batches,
                desc=f"Epoch {trainer.current_epoch + 1}/{trainer.max_epochs}",
                unit=" batches",
                disable=not self.show_bar,
            )

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any) -> None:
        self.losses.append(outputs["loss"] * trainer.accumulate_grad_batches)
        self.bar.update()

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        losses, self.losses = self.losses, []
        if not trainer.is_global_zero:
            return
        dev = {key[4:]: value for key, value in trainer.callback_metrics.items() if key.startswith("dev/")}
        scores = f"dev {', '.join(f'{name} {value:.4f}' for name, value in dev.items() if name != 'main')}"
        if losses:
            loss, seconds = torch.stack(losses).mean(), time.monotonic() - self.started
            note(f"Epoch {trainer.current_epoch + 1}: loss {loss:.4f}, {scores} ({seconds:.0f} s)")
        elif trainer.sanity_checking and competes(trainer):
            note(f"Before training: {scores}")

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.bar.close()
        self.bar = None
