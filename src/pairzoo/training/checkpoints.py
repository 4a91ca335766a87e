"""Saves the two checkpoints of a run, the best and the last, and delays signals until the last has been saved."""

import io
import os
import signal
import threading
import time
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.environments import SLURMEnvironment
from lightning.pytorch.plugins.io import TorchCheckpointIO
from torch import Tensor

from ..errors import Interrupted
from ..files import replacing
from ..matcher import competes
from ..optimization import divergence
from ..output.console import note
from ..runs import Run
from ..runs.paths import checkpoint_with_paths, portable
from ..runs.run import read_checkpoint
from .ranks import max_across_ranks

# On a GPU or with several processes, checking for NaN and for signals forces a synchronisation, so we do it rarely.
_STEPS_BETWEEN_LOOKS = 10

STOPPING = (signal.SIGINT, signal.SIGTERM)


class AtomicCheckpointIO(TorchCheckpointIO):
    """Writes each checkpoint beside its target and then renames it, so that a crash cannot leave half a file.

    Lightning's own writer goes through the temporary folder, which may be on another file system.
    """

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        content = io.BytesIO()  # torch's own file writer would report a full disk as an unrelated error
        torch.save(checkpoint_with_paths(checkpoint, portable, path), content)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with replacing(Path(path)) as draft, draft.open("wb") as file:
            file.write(content.getbuffer())
            file.flush()
            os.fsync(file.fileno())

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return read_checkpoint(Path(path))


class BestCheckpoint(Callback):
    """Saves the weights whenever the validation score is the best so far, and stops training early.

    Training stops after `patience` validations in a row without an improvement. None turns early stopping off.
    """

    def __init__(self, run: Run, patience: int | None) -> None:
        self.run, self.patience = run, patience
        self.state = {"best": -float("inf"), "waited": 0}

    def state_dict(self) -> dict[str, Any]:
        return self.state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.state = state_dict

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not competes(trainer):
            return
        score = trainer.callback_metrics["dev/main"].item()
        # A good start often ties with its epochs on a small split, and the later weights have learned more.
        if score > self.state["best"] or (score == self.state["best"] and pl_module.has_trained_scores):
            trainer.save_checkpoint(self.run.best_checkpoint, weights_only=True)
        if score > self.state["best"]:
            self.state = {"best": score, "waited": 0}
        else:
            self.state["waited"] += 1
            trainer.should_stop |= self.patience is not None and self.state["waited"] >= self.patience

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.state["best"] == -float("inf"):  # training stopped before the first validation
            trainer.save_checkpoint(self.run.best_checkpoint, weights_only=True)


class LastCheckpoint(Callback):
    """Saves the full training state for resuming: at the start of a new epoch, every `minutes`, and on a signal.

    If the loss or the weights are NaN or infinite, it raises a `UserError` and keeps the previous checkpoint. It
    always saves just before a batch, because the previous step, its validation and its scheduler update have all
    finished by then.
    """

    def __init__(self, run: Run, minutes: float) -> None:
        self.run, self.minutes = run, minutes
        self.started = self.saved = time.monotonic()
        self.earlier_seconds = 0.0
        """The time spent on training before the run was resumed."""
        self.losses: Tensor | float = 0.0
        self.signals = Signals(run.path)
        self.is_first_batch = True

    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self.earlier_seconds + time.monotonic() - self.started}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.earlier_seconds = state_dict["seconds"]

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.signals.listen(trainer)

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any) -> None:
        self.losses = self.losses + outputs["loss"]

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        if self.is_first_batch:
            self.is_first_batch = False
            trainer.fit_loop.restarting = False  # otherwise Lightning skips this epoch's plateau scheduler step
            # We save before a batch, but Lightning counts that batch as done, and would log every step one too high.
            trainer.fit_loop.epoch_loop._batches_that_stepped = trainer.global_step
            return
        is_cheap = trainer.world_size == 1 and pl_module.device.type == "cpu"
        if batch_idx % (trainer.accumulate_grad_batches * (1 if is_cheap else _STEPS_BETWEEN_LOOKS)):
            return
        is_due = batch_idx == 0 or time.monotonic() - self.saved >= 60 * self.minutes
        has_diverged = not torch.as_tensor(self.losses).isfinite()
        diverged, due, received = max_across_ranks(trainer, has_diverged, is_due, self.signals.received)
        if diverged or ((due or received) and not all(p.sum().isfinite() for p in pl_module.parameters())):
            raise divergence(trainer)
        if due or received:
            for logger in trainer.loggers:
                logger.save()
            trainer.save_checkpoint(self.run.last_checkpoint, weights_only=False)
            self.saved = time.monotonic()
        if received:
            self.signals.act_on(received)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        (received,) = max_across_ranks(trainer, self.signals.received)
        if received in STOPPING:
            note("Training has ended, so the run goes on to its scores. Interrupt again to stop it.")


class Signals:
    """Records a signal in `received`, so that the training loop can act on it between steps. 0 means no signal."""

    def __init__(self, run: Path) -> None:
        self.run, self.received = run, 0
        self._handlers: dict[int, Any] = {}

    def listen(self, trainer: Trainer) -> None:
        """Replace Lightning's signal handlers, which would act in the middle of a step.

        Lightning restores the original handlers when training ends.
        """
        numbers: list[Any] = list(STOPPING)
        cluster = getattr(trainer.strategy, "cluster_environment", None) or SLURMEnvironment()
        if isinstance(cluster, SLURMEnvironment) and cluster.detect() and cluster.auto_requeue:
            numbers.append(cluster.requeue_signal)
        if threading.current_thread() is threading.main_thread():
            self._handlers = {number: signal.signal(number, self._receive) for number in numbers}

    def act_on(self, number: int) -> None:
        """Stop the run, or let Lightning requeue its job."""
        if number in STOPPING:
            raise Interrupted(number, self.run)
        if callable(requeue := self._handlers.get(number)):
            self.received = 0
            requeue(number, None)

    def _receive(self, number: int, _: Any) -> None:
        if number == self.received == signal.SIGINT:  # a second Ctrl-C stops at once, without saving
            raise Interrupted(number, self.run)
        self.received = number
