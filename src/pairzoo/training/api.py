"""Holds `pairzoo.train`, which turns Python arguments into the options of the command `pairzoo train`."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, overload

from ..matcher import Matcher
from ..options import catalog
from ..options.config import resolve
from ..options.request import Request
from ..options.values import as_arguments
from ..runs import Run
from ..runs.config import flattened
from .experiment import Experiment
from .repeats import train_repeatedly


@overload
def train(model: Any = None, data: Any = None, *, seeds: None = None, folds: None = None, **more: Any) -> Run: ...
@overload
def train(model: Any = None, data: Any = None, **more: Any) -> list[Run]: ...
def train(  # type: ignore[misc]
    model: str | os.PathLike[str] | type[Matcher] | None = None,
    data: Any = None,
    *,
    preset: str | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    config: str | os.PathLike[str] | None = None,
    resume: str | os.PathLike[str] | None = None,
    options: Mapping[str, Any] | None = None,
    trust_code: bool = False,
    init: str | os.PathLike[str] | None = None,
    select_by: str | None = None,
    seeds: Iterable[int] | None = None,
    folds: int | None = None,
) -> Run | list[Run]:
    """Train and score a matcher, as the command `pairzoo train` does.

    Unlike the command, this function uses at most one GPU unless `trainer.devices` or a launcher asks for more. The
    reason is that Lightning starts further processes by running the calling script again.

    Args:
        model: The name of a matcher, the path of a `.py` file that defines one, or a subclass of `Matcher`.
        data: The name of a benchmark, or the path of your own file or folder. It can also be a DataFrame, a Hugging
            Face Dataset, a list of dicts, or a dict of those by split. A subclass of `Benchmark`, or a `.py` file that
            defines one, also works.
        preset: `paper` or `small`. The default is `paper` if there is a CUDA GPU, and `small` otherwise.
        seed: The seed of the weights, the batch order and dropout. The default is 0.
        out: The run's folder, instead of `lightning_logs/<model>-<data>/version_N`. An unfinished run in that folder
            is resumed, and a finished one is returned as it is.
        config: A YAML file of options, such as a run's `config.yaml`. The other arguments override it.
        resume: The folder of an interrupted run to continue.
        options: Any other options, as in `{"trainer.max_epochs": 2}`.
        trust_code: Whether `config` or the resumed run may import code other than Lightning's and pairzoo's.
        init: A finished run, or `hf:NAME`, whose matcher and weights to start from.
        select_by: The validation metric that chooses the checkpoint, instead of the task's main metric.
        seeds: Train one run with each of these seeds, all under one folder.
        folds: Cross-validate with this many folds, in one run each.

    Returns:
        The finished `Run`. With `seeds` or `folds`, the result is a list of runs.

    Raises:
        UserError: If an option or the data is invalid, if this machine cannot train, or if training diverges.
    """
    data, in_memory = catalog.name_and_content(data)
    model = model if model is None else catalog.matcher_name(model)
    named = {"model": model, "data": data, "preset": preset, "seed": seed, "out": out, "resume": resume}
    named |= {"init": init, "select_by": select_by}
    given = flattened(options or {}) | {key: value for key, value in named.items() if value is not None}
    arguments = as_arguments(given)
    files = [Path(config)] if config else []
    if seeds is not None or folds is not None:
        return train_repeatedly(arguments, files, trust_code, seeds, folds, in_memory)
    return Experiment(resolve(Request.of(arguments, files, trust_code)), in_memory).run()
