"""Callbacks that order the validation hooks, log throughput and show progress."""

import time
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from torch import Tensor

from ..data.batch import PairBatch
from ..matcher import Matcher
from ..output.console import note, progress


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
        if trainer.is_global_zero and losses:
            dev = {key[4:]: value for key, value in trainer.callback_metrics.items() if key.startswith("dev/")}
            note(
                f"Epoch {trainer.current_epoch + 1}: loss {torch.stack(losses).mean():.4f}, "
                f"dev {', '.join(f'{name} {value:.4f}' for name, value in dev.items() if name != 'main')} "
                f"({time.monotonic() - self.started:.0f} s)"
            )

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.bar.close()
        self.bar = None
