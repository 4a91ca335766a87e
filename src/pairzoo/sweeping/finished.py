"""Checks that the finished trials of a sweep are still those that it would run."""

from collections.abc import Iterable
from dataclasses import replace

from ..options.config import Config
from ..output.console import silenced
from ..runs import Run
from ..training.claiming import earlier_run
from ..training.earlier import check_finished
from ..training.experiment import Experiment


def check_finished_trials(trials: Iterable[tuple[Run, Config]]) -> None:
    """Raise a `UserError` if a finished trial has other options, data, word vectors or code than it would have now."""
    inputs: dict[str, dict[str, str | None]] = {}
    for run, config in trials:
        earlier_run(replace(config, out=run.path))
        key = repr([config.model, config.model_options, config.data, config.data_options])
        if key not in inputs:  # it takes as long as reading the data and building the matcher
            with silenced():
                inputs[key] = Experiment(config).inputs()
        check_finished(run, inputs[key])
