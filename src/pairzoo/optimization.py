"""Configures the optimiser and its learning-rate schedule."""

from dataclasses import dataclass
from typing import Any, Literal

from lightning.pytorch import Trainer
from torch import optim

from .errors import UserError, require, require_positive


@dataclass
class Optimization:
    """The `--optimizer.*` options. With your own Trainer, assign one to `matcher.optimization` before training.

    Args:
        name: The optimiser: adamw, rmsprop, adagrad, adadelta or sgd. RMSProp uses He and Lin's decay of 0.95.
        lr: The learning rate of all parameters outside a pretrained encoder.
        encoder_lr: The learning rate of a pretrained encoder, or 0 to freeze it.
        freeze_word_pieces: Whether to freeze a pretrained encoder's token embeddings. They are half of a small
            encoder's parameters.
        encoder_dropout: Whether a pretrained encoder trains with its own dropout. Dropout lowers the cosine
            similarity of two words during training only, which misleads a matcher that compares them.
        weight_decay: Decoupled weight decay for AdamW, and an L2 penalty for the others.
        schedule: The learning-rate schedule: linear, plateau, exponential or constant. `linear` warms up and then
            decays to zero. `plateau` and `exponential` multiply the rate by `decay`.
        warmup: The fraction of all steps over which a linear schedule warms up.
        momentum: RMSProp's momentum.
        decay: The factor by which a plateau or an exponential schedule multiplies the rate.
        decay_epochs: The number of epochs after which it does so. A plateau schedule counts only successive epochs
            without a better validation score.
        decay_steps: The number of steps after which an exponential schedule does so, in place of `decay_epochs`.
        warmup_steps: With `decay_steps`, the number of steps over which the rate first rises.
        min_lr: The rate below which a plateau or an exponential schedule does not take `lr`.

    Raises:
        UserError: If a value is out of its range, such as a negative learning rate.
    """

    name: Literal["adamw", "rmsprop", "adagrad", "adadelta", "sgd"] = "adamw"
    lr: float = 1e-3
    encoder_lr: float = 3e-5
    freeze_word_pieces: bool = False
    encoder_dropout: bool = True
    weight_decay: float = 0.0
    schedule: Literal["linear", "plateau", "exponential", "constant"] = "linear"
    warmup: float = 0.1
    momentum: float = 0.05
    decay: float = 0.3
    decay_epochs: int = 2
    decay_steps: int | None = None
    warmup_steps: int = 0
    min_lr: float = 0.0

    def __post_init__(self) -> None:
        for option in ("lr", "encoder_lr", "weight_decay", "momentum", "warmup_steps", "min_lr"):
            require(getattr(self, option) >= 0, f"--optimizer.{option} must be 0 or more.")
        require(0 <= self.warmup < 1, "--optimizer.warmup is a share of the steps: give 0 or more, under 1.")
        require(0 < self.decay < 1, "--optimizer.decay is a factor on the rate: give a number between 0 and 1.")
        require_positive("optimizer", decay_epochs=self.decay_epochs)
        require(self.decay_steps is None or self.decay_steps > 0, "--optimizer.decay_steps must be 1 or more, or null.")
        require(not self.warmup_steps or bool(self.decay_steps), "--optimizer.warmup_steps needs decay_steps.")

    def configure(self, groups: list[dict[str, Any]], trainer: Trainer) -> dict[str, Any]:
        """Build the optimiser and its scheduler, in the form that Lightning's `configure_optimizers` returns.

        Args:
            groups: The parameter groups. Frozen parameters and empty groups are left out.
            trainer: The trainer, which gives the number of steps, the precision and the gradient clipping.

        Raises:
            UserError: If the schedule is linear and the number of steps is unbounded.
        """
        groups = [group | {"params": [p for p in group["params"] if p.requires_grad]} for group in groups]
        optimizer = self._optimizer([group for group in groups if group["params"]], trainer)
        if self.schedule == "constant":
            return {"optimizer": optimizer}
        if self.schedule == "plateau":
            floors = [self._floor * group["lr"] for group in optimizer.param_groups]
            plateau = optim.lr_scheduler.ReduceLROnPlateau(
                optimizer, mode="max", factor=self.decay, patience=self.decay_epochs - 1, min_lr=floors
            )
            schedule = {"scheduler": plateau, "monitor": "dev/main", "strict": False}
            return {"optimizer": optimizer, "lr_scheduler": schedule}
        if self.schedule == "exponential":
            exponential = optim.lr_scheduler.LambdaLR(optimizer, lambda count: self._exponential_factor(count))
            interval = "step" if self.decay_steps else "epoch"
            return {"optimizer": optimizer, "lr_scheduler": {"scheduler": exponential, "interval": interval}}
        steps = trainer.estimated_stepping_batches
        require(
            0 <= steps < float("inf"),
            "A linear schedule needs an end: set --trainer.max_epochs, or --optimizer.schedule constant.",
        )
        linear = optim.lr_scheduler.LambdaLR(optimizer, lambda step: self._linear_factor(step, int(steps)))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": linear, "interval": "step"}}

    def _optimizer(self, groups: list[dict[str, Any]], trainer: Trainer) -> optim.Optimizer:
        if self.name == "rmsprop":
            return optim.RMSprop(groups, lr=self.lr, alpha=0.95, momentum=self.momentum, weight_decay=self.weight_decay)
        if self.name == "adagrad":  # with the initial accumulator value of Parikh et al.
            return optim.Adagrad(groups, lr=self.lr, weight_decay=self.weight_decay, initial_accumulator_value=0.1)
        if self.name == "adadelta":
            return optim.Adadelta(groups, lr=self.lr, weight_decay=self.weight_decay)
        if self.name == "sgd":
            return optim.SGD(groups, lr=self.lr, weight_decay=self.weight_decay)
        # Under mixed precision, Lightning refuses to clip the gradients of a fused optimiser. Batched is next best.
        can_fuse = not (trainer.gradient_clip_val and "mixed" in str(trainer.precision))
        return optim.AdamW(groups, lr=self.lr, weight_decay=self.weight_decay, fused=can_fuse, foreach=not can_fuse)

    @property
    def _floor(self) -> float:
        return min(self.min_lr / self.lr, 1) if self.lr else 0

    def _exponential_factor(self, count: int) -> float:
        """Return the factor on the rate after `count` steps or, without `decay_steps`, after `count` epochs."""
        if count < self.warmup_steps:
            return (count + 1) / self.warmup_steps
        return max(self.decay ** ((count - self.warmup_steps) // (self.decay_steps or self.decay_epochs)), self._floor)

    def _linear_factor(self, step: int, steps: int) -> float:
        rising = int(self.warmup * steps)
        return (step + 1) / rising if step < rising else max(steps - step, 0) / max(steps - rising, 1)


def divergence(trainer: Trainer) -> UserError:
    """Return the error to raise when the loss or the weights have become NaN or infinite."""
    return UserError(
        f"Training diverged: the loss or the weights are NaN or infinite by step {trainer.global_step}. "
        "The checkpoints from before that are kept. Train again with a lower --optimizer.lr."
    )
