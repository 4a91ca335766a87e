"""This module opens a finished run, an export or a model from the Hub for prediction.

Loading a run or an export needs no network and no writable disk. It never executes code or unpickles arbitrary objects
from the folder. An export is opened without torch.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UserError, require
from ..fetching import hub
from ..output.console import silenced
from ..parsing import Parser
from ..parsing.words import AT_SPACES, WordSplitter
from ..runs import Run
from ..runs.export import Export
from .exported import ExportedPredictor
from .predictor import Predictor
from .stored import PathLike as PathLike
from .stored import check_finished

if TYPE_CHECKING:
    import torch

    from ..matcher import Matcher


def load(
    run: PathLike,
    device: "str | torch.device" = "cpu",
    *,
    symmetric: bool = False,
    model: "PathLike | type[Matcher] | None" = None,
    parser: PathLike | None = None,
    parses: PathLike | None = None,
    vectors: PathLike | None = None,
    allow_changed: bool = False,
    cache_parses: bool = False,
    trust_code: bool = False,
) -> Predictor:
    """Open a finished run, and return a `Predictor` that scores raw text with it.

    Args:
        run: The run's folder or a `Run`, a folder from `pairzoo export`, or `hf:NAME` for a Hugging Face model that
            classifies or embeds sentences.
        device: A torch device, such as `cpu`, `cuda` or `cuda:1`.
        symmetric: Whether predictions average over both orders of the two texts, unless a call says otherwise.
        model: The matcher's class, or the `.py` file that defines it. It is required for a matcher of your own.
        parser: The spaCy pipeline's current location, if it has moved since training.
        parses: A CoNLL-U file with parses of the texts that you will score. It is required if the run was trained on
            parses from such a file.
        vectors: The vector file's current location, if it has moved since training.
        allow_changed: Whether to warn, instead of raising an error, if the parser or the vectors differ from those that
            the run was trained with.
        cache_parses: Whether to use the parse cache.
        trust_code: Whether the matcher's stored options may name code to import, such as a class of your own.

    Raises:
        UserError: The run is unfinished or damaged, something that it needs is missing or has changed, or the device
            cannot be used.
    """
    name = os.fspath(run)
    if (export := Export(Path(name).expanduser())).exists:
        require(
            [model, parser, vectors] == [None] * 3 and str(device) == "cpu",
            f"{name} is an export, which runs on the CPU and holds all that it needs. "
            "Leave out --device, --model, --parser and --vectors.",
        )
        return ExportedPredictor(export, symmetric, parses, cache_parses)
    if not name.startswith(hub.PREFIX):
        check_finished(Run(export.path))
    import torch

    from .hub import hub_matcher
    from .stored_run import StoredRun

    opened = None
    with silenced(), torch.random.fork_rng(devices=[]):
        if name.startswith(hub.PREFIX):
            given = [model, parser, parses, vectors]
            require(given == [None] * 4, f"{name} needs no --model, --parser, --parses or --vectors. Leave them out.")
            text_parser: Parser = WordSplitter(AT_SPACES)
            matcher = hub_matcher(name.removeprefix(hub.PREFIX))
        else:
            stored = StoredRun.of(opened := Run(export.path), allow_changed)
            if parser is not None:
                stored.schema = replace(stored.schema, parser=os.fspath(parser))
            text_parser = stored.parser(parses, cache_parses)
            matcher = stored.matcher(model, vectors, trust_code)
    try:
        matcher.to(torch.device(device))
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"Cannot use the device {device}: {str(error).splitlines()[0]}. Try cpu.") from error
    return Predictor(opened, matcher.eval().requires_grad_(False), text_parser, symmetric)
