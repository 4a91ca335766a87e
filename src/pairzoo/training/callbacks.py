"""What the shared trainer adds to Lightning's loop."""

import time
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from torch import Tensor

from ..data.batch import PairBatch
from ..data.module import PairDataModule
from ..optimization import divergence
from ..output.console import note, progress


class DevScores(Callback):
    """Logs the task's metrics over the whole dev split, each pair once, however the ranks divided it."""

    def __init__(self, data: PairDataModule) -> None:
        self.data = data
        self.batches: list[tuple[Tensor, Tensor]] = []

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: PairBatch, *_: Any, **__: Any
    ) -> None:
        self.batches.append((batch.rows.cpu(), outputs.cpu()))

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        shares: list[Any] = [self.batches] * trainer.world_size
        if trainer.world_size > 1:
            torch.distributed.all_gather_object(shares, self.batches)
        self.batches = []
        by_row = {
            row: probabilities
            for share in shares
            for rows, batch in share
            for row, probabilities in zip(rows.tolist(), batch, strict=True)
        }
        rows = sorted(by_row)
        dev = self.data.pairs("dev")
        pairs, probabilities = [dev[row] for row in rows], torch.stack([by_row[row] for row in rows])
        if not probabilities.isfinite().all():
            raise divergence(trainer)
        task = self.data.task.calibrated(pairs, probabilities)
        metrics = task.metrics(pairs, task.decode(probabilities))
        metrics["main"] = metrics[task.main_metric]  # one key for sweeps and charts across tasks
        pl_module.log_dict({f"dev/{name}": value for name, value in metrics.items()})


class Throughput(Callback):
    """Logs the training pairs per second, over all ranks, since the last dev score."""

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
    """A bar for the current epoch and a line for each dev score, on stderr."""

    def __init__(self, show_bar: bool) -> None:
        self.show_bar = show_bar
        self.bar: Any = None
        self.losses: list[Tensor] = []
        self.started = 0.0

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        if self.bar is None:  # not at the epoch's start, which a resumed run may have passed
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
