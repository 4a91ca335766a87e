"""Starts and coordinates the processes of a run on several devices. Each device has one process, called a rank."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy

from ..errors import UserError, require

T = TypeVar("T")


def check_strategy(trainer: Trainer, option: object) -> None:
    """Raise a `UserError` unless the trainer uses one device or plain `ddp`. `option` is `--trainer.strategy`."""
    strategy = trainer.strategy
    copies_itself = "spawn" in str(option) or bool(strategy.launcher and strategy.launcher.is_interactive_compatible)
    require(
        isinstance(strategy, SingleDeviceStrategy) or (isinstance(strategy, DDPStrategy) and not copies_itself),
        "Several devices need Lightning's plain `ddp` strategy, from the command line or a script: "
        "it does not run in a notebook. Leave --trainer.strategy out.",
    )


@contextmanager
def launch_and_connect(trainer: Trainer) -> Iterator[None]:
    """Start the other processes, unless torchrun or SLURM has done so, and wait until all are connected.

    Lightning would do this inside `fit`, but the processes must agree on the run's folder before then.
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
        if launcher is not None:  # otherwise the other processes would wait for this one and hold their GPUs
            launcher.kill(signal.SIGKILL)
        raise


def on_first_rank(trainer: Trainer, action: Callable[[], T]) -> T:
    """Call `action` in the first process only, and return its result in every process.

    If it raises a `UserError`, every process raises that error.
    """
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
    """Return the maximum of each value over all processes, so that they all make the same decision."""
    if trainer.world_size == 1:
        return list(values)
    shared = torch.tensor(values, dtype=torch.long, device=trainer.strategy.root_device)
    torch.distributed.all_reduce(shared, torch.distributed.ReduceOp.MAX)
    return shared.tolist()
