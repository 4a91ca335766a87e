"""This module holds `pairzoo.evaluate`, the Python form of the command."""

import os
from collections.abc import Mapping
from typing import Any

from ..options import catalog
from ..options.values import as_arguments
from ..runs.config import flattened
from . import evaluation
from .loading import PathLike, load
from .predictor import Predictor


def evaluate(
    run: PathLike | Predictor,
    data: Any = None,
    *,
    split: str = "test",
    threshold: float | None = None,
    batch_size: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> evaluation.Evaluation:
    """Score a trained run on labelled pairs, as the command `pairzoo evaluate` does.

    Args:
        run: A run's folder, a `Run`, `hf:NAME`, or a `Predictor` from `pairzoo.load`, which has further options.
        data: Anything that `pairzoo.train` takes as data. The default is the run's own data.
        split: The split to score. A single table that the run was not trained on is scored whole instead.
        threshold: A decision threshold for a binary task, to use instead of the run's.
        batch_size: The number of pairs in a batch. By default it depends on the length of the texts.
        options: The data's options, as in `{"data.columns": "a=premise,b=hypothesis"}`.

    Returns:
        An `Evaluation`, with `metrics`, `pairs`, `predictions` and `to_pandas()`.

    Raises:
        UserError: The run cannot be loaded, or the data cannot be read or does not fit the run.
    """
    predictor = run if isinstance(run, Predictor) else load(run, cache_parses=True)
    name, in_memory = catalog.name_and_content(data)
    arguments = as_arguments(flattened(options or {}))
    result = evaluation.evaluate(
        predictor, name and os.fspath(name), arguments, split, threshold, batch_size, in_memory
    )
    if predictor.run and predictor is not run and threshold is None:  # the run's own answers only
        result.keep_in(predictor.run)
    return result
