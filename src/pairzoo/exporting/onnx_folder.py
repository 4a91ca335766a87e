"""This module writes an ONNX export with all that it needs, and checks it against the matcher that it came from."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..features.stored import PIPELINE, save_featurizer
from ..inference.exported import ExportedPredictor
from ..inference.predictor import Predictor
from ..parsing import DEFAULT_PARSER
from ..parsing.pipeline import pipeline_folder
from ..parsing.words import AT_SPACES, ENGLISH_WORDS, finds_only_words
from ..runs.export import Export
from ..runs.record import with_paths
from ..system.paths import file_names_only, portable
from .samples import TEXT_PAIRS, checked_pairs
from .tracing import trace_bi_encoder, trace_matcher


def write_onnx(predictor: Predictor, export: Export, destination: Path) -> dict[str, Any]:
    """Write the float32 export, which will be moved to `destination`, and return the content of its `export.json`."""
    matcher, record = predictor.matcher, predictor.record
    featurizer = save_featurizer(matcher.featurizer, export.path)
    embeds = featurizer["kind"] == "separate-texts" and hasattr(matcher, "compare")
    inputs = (trace_bi_encoder if embeds else trace_matcher)(matcher, export)
    name = file_names_only(predictor.encoder_name)
    of_data = {key: x for key, x in predictor.options.items() if key.startswith(("data.", "seed"))}
    manifest = {
        "title": file_names_only(predictor.title),
        **_write_parser(predictor, export.path, featurizer.get("in_pipeline", False)),
        "encoder": {"name": name, "fingerprint": None} if name else None,
        "featurizer": featurizer,
        "reads_syntax": matcher.reads_syntax,
        "needs_trees": matcher.needs_trees,
        "reads_spelling": matcher.reads_spelling,
        "reads_entities": bool(inputs & {"a.entities", "b.entities"}),
        "embeds": embeds,
        "width": matcher.word_encoder.width if matcher.word_encoder else None,
        "int8": False,
        "options": portable(of_data, destination),
        "record": with_paths(record.to_json(), partial(portable, folder=destination)) if record else None,
    }
    export.write(manifest)
    return manifest


def largest_difference(predictor: Predictor, exported: ExportedPredictor) -> float:
    """Return the largest difference in any probability on sample pairs, which are scored together and one by one."""
    packed = checked_pairs(predictor.matcher.schema)
    expected = predictor.of_parses(packed).numpy()
    differences = [exported.of_parses(packed, batch_size) - expected for batch_size in (len(packed), 1)]
    if not _reads_conllu(predictor):  # such a file has no parses of the sample texts
        from_text = predictor.probabilities(TEXT_PAIRS, symmetric=False)[0].numpy()
        differences.append(exported.probabilities(TEXT_PAIRS)[0] - from_text)
    return float(np.abs(np.concatenate(differences)).max())


def conllu_file(predictor: Predictor) -> Path | None:
    """Return the file from which the predictor takes its parses, or None if it parses texts itself."""
    parser: Any = predictor.parser
    while hasattr(parser, "parser"):  # as in `Relabelled` and `RandomSyntax`
        parser = parser.parser
    return parser.path if _reads_conllu(predictor) else None


def _reads_conllu(predictor: Predictor) -> bool:
    return predictor.parser.fingerprint.startswith("conllu-")


def _write_parser(predictor: Predictor, folder: Path, has_its_vectors: bool) -> dict[str, Any]:
    """Copy the spaCy pipeline if the export needs it, and return the schema with the settings of the parser."""
    schema, fingerprint, needs_torch = predictor.matcher.schema, predictor.parser.fingerprint, False
    name = schema.parser
    if _reads_conllu(predictor) and not has_its_vectors:
        name = AT_SPACES
    elif name == DEFAULT_PARSER and not (predictor.matcher.reads_syntax or has_its_vectors):
        name = fingerprint = ENGLISH_WORDS
    elif not finds_only_words(name):
        shutil.copytree(pipeline_folder(name), folder / PIPELINE, copy_function=shutil.copyfile)
        name, needs_torch = PIPELINE, b"transformers." in (folder / PIPELINE / "config.cfg").read_bytes()
    settings = {"parser_fingerprint": fingerprint, "parser_needs_torch": needs_torch}
    return replace(schema, parser=name).to_json() | settings
