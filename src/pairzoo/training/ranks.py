"""The processes of a run on several devices."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy

from ..errors import UserError, require

T = TypeVar("T")


def check_strategy(trainer: Trainer) -> None:
    strategy = trainer.strategy
    require(
        isinstance(strategy, SingleDeviceStrategy)
        or (isinstance(strategy, DDPStrategy) and strategy._start_method == "popen"),
        "Several devices need Lightning's plain `ddp` strategy, from the command line or a script: "
        "it does not run in a notebook. Leave --trainer.strategy out.",
    )


@contextmanager
def launch_and_connect(trainer: Trainer) -> Iterator[None]:
    """Starts the other ranks, unless torchrun or SLURM did, and waits for them.

    Lightning would do so within `fit`, but the ranks must agree on the run's folder before that.
    """
    launcher = trainer.strategy.launcher
    if launcher is not None:
        try:
            launcher.launch(trainer.strategy.setup_environment, trainer=trainer)
        except ValueError as error:
            raise UserError(f"The --trainer options do not fit the job: {error}") from error
    try:
        yield
    except Exception:
        if launcher is not None:  # the ranks that it started would wait for this one, holding their GPUs
            launcher.kill(signal.SIGKILL)
        raise


def on_first_rank(trainer: Trainer, action: Callable[[], T]) -> T:
    """Every rank waits for the first one's result, or fails with its error."""
    outcome: T | UserError | None = None
    if trainer.is_global_zero:
        try:
            outcome = action()
        except UserError as error:
            outcome = error
    shared = trainer.strategy.broadcast(outcome)
    if isinstance(shared, UserError):
        raise shared
    return shared  # type: ignore[return-value]


def max_across_ranks(trainer: Trainer, *values: int) -> list[int]:
    """Each value's maximum over the ranks, so that all act alike."""
    if trainer.world_size == 1:
        return list(values)
    shared = torch.tensor(values, dtype=torch.long, device=trainer.strategy.root_device)
    torch.distributed.all_reduce(shared, torch.distributed.ReduceOp.MAX)
    return shared.tolist()
