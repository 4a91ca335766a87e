"""This benchmark times every matcher on SciTail, and stores the speeds for the table in docs/results.md."""

import math
import time
from statistics import median
from typing import Any

from lightning.pytorch import Callback, Trainer

from pairzoo import catalog, recipes
from pairzoo.experiments.zoo_results import DATA, Speed, store_speeds
from pairzoo.inference.torch_backend import score
from pairzoo.training.results import parameters

from .measuring import Rows, fit_with, medians, prepared, seconds

_PAIRS = 256
_TRAINING_SECONDS = 4
_PREDICTION_SECONDS = 2
_MOST_EPOCHS = 100
_NOT_IN_THE_ZOO = "hub-classifier"  # it wraps a model that someone else has trained


class _EpochTimer(Callback):
    """A callback that times each epoch after the first, and stops training when it has timed for long enough."""

    def __init__(self) -> None:
        self.epochs: list[float] = []

    def on_train_epoch_start(self, *_: Any) -> None:
        self.started = time.perf_counter()

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.is_last_batch and trainer.current_epoch > 0:
            self.epochs.append(time.perf_counter() - self.started)
            trainer.should_stop = sum(self.epochs) >= _TRAINING_SECONDS


def every_matcher() -> Rows:
    """Time each matcher's `small` recipe, except those that only change another matcher's encoder."""
    names = [name for name in catalog.matchers() if not recipes.only_changes_encoder(name)]
    speeds = {name: _speed(name) for name in names if name != _NOT_IN_THE_ZOO}
    store_speeds(speeds)
    for name, speed in speeds.items():
        yield name, f"training {speed.training:.0f} pairs/s, prediction {speed.prediction:.0f} pairs/s"


def _speed(name: str) -> Speed:
    """Time training through the real trainer and loader, and then prediction from parsed texts."""
    epochs = {"trainer__max_epochs": _MOST_EPOCHS, "trainer__check_val_every_n_epoch": _MOST_EPOCHS}
    experiment, timer = prepared(name, DATA, "small", data__limit=_PAIRS, **epochs), _EpochTimer()
    fit_with(timer, experiment)

    def predict() -> None:
        score(experiment.matcher, experiment.data.scoring_loader("test"))

    (scoring,) = medians(predict, rounds=math.ceil(_PREDICTION_SECONDS / seconds(predict)))
    return Speed(parameters(experiment.matcher), _PAIRS / median(timer.epochs), _PAIRS / scoring)
