"""This module holds the timers, memory measurements and inputs that the benchmarks share."""

import itertools
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback

from pairzoo import Run
from pairzoo.cli.process import tune_for_speed
from pairzoo.output.console import silenced
from pairzoo.training.config import resolve
from pairzoo.training.experiment import Experiment
from pairzoo.training.fitting import fit
from pairzoo.training.request import Request

Rows = Iterator[tuple[str, str]]

tune_for_speed()  # the commands do this too, and the libraries that we compare with benefit equally


def seconds(action: Callable[[], Any]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def medians(*actions: Callable[[], Any], rounds: int = 5) -> list[float]:
    """Return the median time of each action in seconds, after one warm-up round.

    The actions take turns in every round, so that a drift in the machine's speed affects them all equally.
    """
    return np.median([[seconds(action) for action in actions] for _ in range(rounds + 1)][1:], axis=0).tolist()


@cache
def matrix_rate() -> float:
    """Return the machine's GFLOP/s on a float32 product of two 2048 × 2048 matrices."""
    matrix = torch.randn(2048, 2048)
    return 2 * 2048**3 / min(seconds(lambda: matrix @ matrix) for _ in range(12)) / 1e9


@cache
def matrix_limit() -> float:
    """Return the machine's peak GFLOP/s, which is the higher of `matrix_rate` and the rate of a 1×1 convolution.

    The convolution computes a product of the same size, but torch runs it with another library.
    """
    image, kernel = (x.permute(0, 3, 1, 2) for x in (torch.randn(1, 2048, 1, 2048), torch.randn(2048, 1, 1, 2048)))
    return max(matrix_rate(), 2 * 2048**3 / min(seconds(lambda: torch.conv2d(image, kernel)) for _ in range(12)) / 1e9)


def peak_tensor_bytes(action: Callable[[], Any]) -> int:
    """Return the peak CPU memory that torch allocates during the action, according to its profiler."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile:
        action()
    events = profile.profiler.kineto_results.events()  # type: ignore[union-attr]
    changes = sorted((event.start_ns(), event.nbytes()) for event in events if event.name() == "[memory]")
    return max(itertools.accumulate(size for _, size in changes))


def prepared(model: str, data: str, preset: str = "small", **options: object) -> Experiment:
    """Return an experiment on the CPU with its data and matcher ready.

    Write `__` for the dot in an option's name, as in `data__limit=256`.
    """
    given = {key.replace("__", "."): str(value) for key, value in options.items()}
    given |= {"model": model, "data": data, "preset": preset, "trainer.accelerator": "cpu"}
    with silenced():
        experiment = Experiment(resolve(Request.of(given)))
        experiment.prepare()
    return experiment


def fit_with(callback: Callback, experiment: Experiment) -> None:
    """Fit a prepared experiment through the real trainer and loader, and discard its checkpoints."""
    experiment.config.trainer_options["callbacks"] = [callback]
    with tempfile.TemporaryDirectory() as folder, silenced():
        fit(experiment.matcher, experiment.data, experiment.config, Run(Path(folder)))


def generated_texts(count: int, new_words: bool = False) -> Iterator[str]:
    """Yield distinct sentences of 12 words, which is about SNLI's mean length.

    With `new_words`, every sentence has a word that occurs in no other.
    """
    nouns = "dog cat man woman child river city bread stone window garden teacher singer boat horse market".split()
    verbs = "sees likes finds builds paints follows carries watches".split()
    for number in range(count):
        a, b, c = (nouns[number >> shift & 15] for shift in (0, 4, 8))
        name = f"item{number:x}x" if new_words else str(number >> 15)
        yield f"The {a} {verbs[number >> 12 & 7]} a {b} near the old {c} at {name}."
