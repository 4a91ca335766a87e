"""This module opens a finished run, an export or a model from the Hub for prediction.

Loading a run or an export needs no network and no writable disk. It never executes code or unpickles arbitrary objects
from the folder. An export is opened without torch.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UserError, require
from ..files import PathLike
from ..io import hub
from ..machine import importable
from ..output.console import note, silenced
from ..runs import Run, RunRecord
from ..runs.export import Export
from ..runs.folds import folds_in
from ..text.parsers import build_parser
from ..text.schema import Schema
from ..text.stored import PIPELINE
from ..text.words import AT_SPACES
from .onnx_backend import OnnxBackend
from .predictor import Origin, Predictor
from .stored import Stored, check_finished

if TYPE_CHECKING:
    import torch

    from ..matcher import Matcher


@importable()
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
            classifies or embeds sentences. The folder of a cross-validation gives the model of its first fold.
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
    folder = Path(name).expanduser()
    if Export(folder).exists:
        require(
            [model, parser, vectors] == [None] * 3 and str(device) == "cpu",
            f"{name} is an export, which runs on the CPU and holds all that it needs. "
            "Leave out --device, --model, --parser and --vectors.",
        )
        return _exported(folder, symmetric, parses, cache_parses)
    if folds := [] if name.startswith(hub.PREFIX) else folds_in(folder.absolute()):
        folder = folder / folds[0].path.name
        note(f"{name} holds {len(folds)} folds. Using the model of {folder.name}.")
    if not name.startswith(hub.PREFIX):
        check_finished(Run(folder))
    import torch

    from .stored_run import StoredRun, hub_matcher
    from .torch_backend import TorchBackend

    with silenced(), torch.random.fork_rng(devices=[]):
        if name.startswith(hub.PREFIX):
            given = [model, parser, parses, vectors]
            require(given == [None] * 4, f"{name} needs no --model, --parser, --parses or --vectors. Leave them out.")
            matcher = hub_matcher(name.removeprefix(hub.PREFIX))
            encoder = matcher.word_encoder.name if matcher.word_encoder else name
            text_parser, origin = build_parser(AT_SPACES, matcher.schema.max_words), Origin(encoder, encoder)
        else:
            stored = StoredRun.of(Run(folder), allow_changed)
            if parser is not None:
                stored.schema = replace(stored.schema, parser=os.fspath(parser))
            text_parser, matcher = stored.parser(parses, cache_parses), stored.matcher(model, vectors, trust_code)
            record = stored.record
            title = f"{record.model} trained on {record.data}{' (synthetic)' if record.synthetic else ''}"
            origin = Origin(
                title, record.encoder, record, stored.options, Run(folder.absolute()), None, allow_changed, folds
            )
    try:
        matcher.to(torch.device(device))
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"Cannot use the device {device}: {str(error).splitlines()[0]}. Try cpu.") from error
    return Predictor(TorchBackend(matcher.requires_grad_(False)), text_parser, origin, symmetric)


def _exported(folder: Path, symmetric: bool, parses: PathLike | None, cache_parses: bool) -> Predictor:
    manifest, export = Export(folder).read(), Export(folder.absolute())  # the program may change its directory
    with export.reading(export.manifest_file), silenced():
        schema = Schema.from_json(manifest)
        if schema.parser == PIPELINE:
            schema = replace(schema, parser=str(export.path / PIPELINE))
        stored = Stored(folder, manifest["options"], schema, manifest["parser_fingerprint"], allow_changed=False)
        parser = stored.parser(parses, cache_parses, manifest["reads_entities"])
        record = manifest["record"] and RunRecord.from_json(manifest["record"])
        encoder = (manifest["encoder"] or {}).get("name")
        origin = Origin(manifest["title"], encoder, record, manifest["options"], export=folder)
        return Predictor(OnnxBackend(export, manifest, schema), parser, origin, symmetric)
