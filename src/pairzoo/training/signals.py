"""Delays Ctrl-C, SIGTERM and SLURM's requeue signal until training has saved its state."""

import signal
import threading
from pathlib import Path
from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import SLURMEnvironment

from ..errors import Interrupted

STOPPING = (signal.SIGINT, signal.SIGTERM)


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
