"""This module writes an ONNX export with all that it needs, and checks it against the matcher that it came from."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..runs.export import Export
from ..runs.paths import file_names_only, portable
from ..runs.record import with_paths
from ..text.pipeline import DEFAULT_PARSER, pipeline_folder
from ..text.stored import PIPELINE, save_featurizer
from ..text.words import AT_SPACES, ENGLISH_WORDS, finds_only_words
from .predictor import Predictor
from .rewriting import are_only_pieces
from .samples import TEXT_PAIRS, checked_pairs
from .tracing import trace_bi_encoder, trace_matcher


def write_onnx(predictor: Predictor, export: Export, destination: Path) -> dict[str, Any]:
    """Write the float32 export, which will be moved to `destination`, and return the content of its `export.json`."""
    matcher, record = predictor.require_matcher("export again"), predictor.record
    featurizer = save_featurizer(matcher.featurizer, export.path)
    embeds = featurizer["kind"] == "separate-texts" and predictor.backend.embeds
    inputs = (trace_bi_encoder if embeds else trace_matcher)(matcher, export)
    if featurizer["kind"] == "text-pieces" and are_only_pieces(inputs):  # as in a cross-encoder
        featurizer["kind"] = "joined-texts"
    name = file_names_only(predictor.origin.encoder)
    of_data = {key: x for key, x in predictor.origin.options.items() if key.startswith(("data.", "seed"))}
    manifest = {
        "title": file_names_only(predictor.origin.title),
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


def largest_difference(predictor: Predictor, exported: Predictor) -> float:
    """Return the largest difference in any probability on sample pairs, which are scored together and one by one."""
    packed = checked_pairs(predictor.backend.schema)
    expected = predictor.of_parses(packed)
    differences = [exported.of_parses(packed, batch_size) - expected for batch_size in (len(packed), 1)]
    if not predictor.parser.file:  # such a file has no parses of the sample texts
        from_text = predictor.probabilities(TEXT_PAIRS, symmetric=False)[0]
        differences.append(exported.probabilities(TEXT_PAIRS)[0] - from_text)
    return float(np.abs(np.concatenate(differences)).max())


def _write_parser(predictor: Predictor, folder: Path, has_its_vectors: bool) -> dict[str, Any]:
    """Copy the spaCy pipeline if the export needs it, and return the schema with the settings of the parser."""
    schema, fingerprint, needs_torch = predictor.schema, predictor.parser.fingerprint, False
    name = schema.parser
    if predictor.parser.file and not has_its_vectors:
        name = AT_SPACES
    elif name == DEFAULT_PARSER and not (predictor.backend.reads_syntax or has_its_vectors):
        name = fingerprint = ENGLISH_WORDS
    elif not finds_only_words(name):
        shutil.copytree(pipeline_folder(name), folder / PIPELINE, copy_function=shutil.copyfile)
        name, needs_torch = PIPELINE, b"transformers." in (folder / PIPELINE / "config.cfg").read_bytes()
    settings = {"parser_fingerprint": fingerprint, "parser_needs_torch": needs_torch}
    return replace(schema, parser=name).to_json() | settings
