"""Configures the optimiser and its learning-rate schedule."""

from dataclasses import dataclass
from typing import Any, Literal

from lightning.pytorch import Trainer
from torch import optim

from .errors import UserError, require


@dataclass
class Optimization:
    """The `--optimizer.*` options. With your own Trainer, assign one to `matcher.optimization` before training.

    Args:
        name: The optimiser: adamw, rmsprop, adagrad or sgd. RMSProp uses He and Lin's decay of 0.95 and momentum of
            0.05.
        lr: The learning rate of all parameters outside a pretrained encoder.
        encoder_lr: The learning rate of a pretrained encoder, or 0 to freeze it.
        freeze_word_pieces: Whether to freeze a pretrained encoder's token embeddings. They are half of a small
            encoder's parameters.
        encoder_dropout: Whether a pretrained encoder trains with its own dropout. Dropout lowers the cosine
            similarity of two words during training only, which misleads a matcher that compares them.
        weight_decay: Decoupled weight decay for AdamW, and an L2 penalty for the others.
        schedule: The learning-rate schedule: linear, plateau or constant. `linear` warms up and then decays to zero.
            `plateau` multiplies the rate by 0.3 after two epochs without a better validation score.
        warmup: The fraction of all steps over which a linear schedule warms up.

    Raises:
        UserError: If a learning rate or the weight decay is negative, or if `warmup` is not in [0, 1).
    """

    name: Literal["adamw", "rmsprop", "adagrad", "sgd"] = "adamw"
    lr: float = 1e-3
    encoder_lr: float = 3e-5
    freeze_word_pieces: bool = False
    encoder_dropout: bool = True
    weight_decay: float = 0.0
    schedule: Literal["linear", "plateau", "constant"] = "linear"
    warmup: float = 0.1

    def __post_init__(self) -> None:
        for option in ("lr", "encoder_lr", "weight_decay"):
            require(getattr(self, option) >= 0, f"--optimizer.{option} must be 0 or more.")
        require(0 <= self.warmup < 1, "--optimizer.warmup is a share of the steps: give 0 or more, under 1.")

    def configure(self, groups: list[dict[str, Any]], trainer: Trainer, main_metric: str) -> dict[str, Any]:
        """Build the optimiser and its scheduler, in the form that Lightning's `configure_optimizers` returns.

        Args:
            groups: The parameter groups. Frozen parameters and empty groups are left out.
            trainer: The trainer, which gives the number of steps, the precision and the gradient clipping.
            main_metric: The validation metric that a plateau schedule monitors, such as `accuracy`.

        Raises:
            UserError: If the schedule is linear and the number of steps is unbounded.
        """
        groups = [group | {"params": [p for p in group["params"] if p.requires_grad]} for group in groups]
        optimizer = self._optimizer([group for group in groups if group["params"]], trainer)
        if self.schedule == "constant":
            return {"optimizer": optimizer}
        if self.schedule == "plateau":
            plateau = optim.lr_scheduler.ReduceLROnPlateau(optimizer, mode="max", factor=0.3, patience=1)
            schedule = {"scheduler": plateau, "monitor": f"dev/{main_metric}", "strict": False}
            return {"optimizer": optimizer, "lr_scheduler": schedule}
        steps = trainer.estimated_stepping_batches
        require(
            0 <= steps < float("inf"),
            "A linear schedule needs an end: set --trainer.max_epochs, or --optimizer.schedule constant.",
        )
        linear = optim.lr_scheduler.LambdaLR(optimizer, lambda step: self._linear_factor(step, int(steps)))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": linear, "interval": "step"}}

    def _optimizer(self, groups: list[dict[str, Any]], trainer: Trainer) -> optim.Optimizer:
        if self.name == "rmsprop":
            return optim.RMSprop(groups, lr=self.lr, alpha=0.95, momentum=0.05, weight_decay=self.weight_decay)
        if self.name == "adagrad":  # with the initial accumulator value of Parikh et al.
            return optim.Adagrad(groups, lr=self.lr, weight_decay=self.weight_decay, initial_accumulator_value=0.1)
        if self.name == "sgd":
            return optim.SGD(groups, lr=self.lr, weight_decay=self.weight_decay)
        # Under mixed precision, Lightning refuses to clip the gradients of a fused optimiser.
        fused = not (trainer.gradient_clip_val and "mixed" in str(trainer.precision))
        return optim.AdamW(groups, lr=self.lr, weight_decay=self.weight_decay, fused=fused)

    def _linear_factor(self, step: int, steps: int) -> float:
        rising = int(self.warmup * steps)
        return (step + 1) / rising if step < rising else max(steps - step, 0) / max(steps - rising, 1)


def divergence(trainer: Trainer) -> UserError:
    """Return the error to raise when the loss or the weights have become NaN or infinite."""
    return UserError(
        f"Training diverged: the loss or the weights are NaN or infinite by step {trainer.global_step}. "
        "The checkpoints from before that are kept. Train again with a lower --optimizer.lr."
    )
