"""This benchmark times every matcher on SciTail, and stores the speeds for the table in docs/results.md."""

import time
from typing import Any

from lightning.pytorch import Callback

from pairzoo.experiments.zoo_results import DATA, Speed, store_speeds
from pairzoo.inference.scoring import score
from pairzoo.options import catalog, recipes
from pairzoo.runs.identity import parameters

from .measuring import Rows, fit_with, medians, prepared

_PAIRS = 256
_NOT_IN_THE_ZOO = "hub-classifier"  # it wraps a model that someone else has trained


class _LastEpoch(Callback):
    """A callback that times the training steps of the last epoch, without its validation."""

    def on_train_epoch_start(self, *_: Any) -> None:
        self.started = time.perf_counter()

    def on_train_batch_end(self, *_: Any) -> None:
        self.seconds = time.perf_counter() - self.started


def every_matcher() -> Rows:
    """Time each matcher's `small` recipe, except those that only change another matcher's encoder."""
    names = [name for name in catalog.matchers() if not recipes.published_as(name) and name != _NOT_IN_THE_ZOO]
    speeds = {name: _speed(name) for name in names}
    store_speeds(speeds)
    for name, speed in speeds.items():
        yield name, f"training {speed.training:.0f} pairs/s, prediction {speed.prediction:.0f} pairs/s"


def _speed(name: str) -> Speed:
    """Time the second of two epochs through the real trainer and loader, and then prediction from parsed texts."""
    experiment = prepared(name, DATA, data__limit=_PAIRS, trainer__max_epochs=2, trainer__check_val_every_n_epoch=2)
    matcher, data, clock = experiment.matcher, experiment.data, _LastEpoch()
    fit_with(clock, experiment)
    (scoring,) = medians(lambda: score(matcher, data.scoring_loader("test")), rounds=2)
    return Speed(parameters(matcher), _PAIRS / clock.seconds, _PAIRS / scoring)
