"""This module predicts with an exported folder, without torch."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from ..features.featurizer import Featurizer, parse_arrays
from ..features.packed import PackedPairs, scoring_batches
from ..features.spelling import spelling_arrays
from ..features.stored import PIPELINE, load_featurizer
from ..output.console import silenced
from ..parsing import Parse
from ..parsing.pipeline import import_spacy_without_torch
from ..parsing.words import AT_SPACES
from ..runs import RunRecord
from ..runs.config import Options
from ..runs.export import Export, only_predicts
from ..schema import Schema
from .onnx_model import OnnxModel
from .predictor import Predictor
from .shortlists import unit_length
from .stored import PathLike, Stored

_WORDS_PER_BATCH = 200  # one thread gains nothing from larger batches, which need more padding
_PAIRS_PER_PARSER_CALL = 64


def model_inputs(a: Sequence[Parse], b: Sequence[Parse], featurizer: Featurizer) -> dict[str, np.ndarray]:
    """Return the arrays of a `PairBatch` under the names that an export gives them, such as `a.tags`."""
    parts = {"a": parse_arrays(a), "b": parse_arrays(b), "features": featurizer.arrays(a, b)}
    if featurizer.spells:
        parts["features"] |= spelling_arrays(a, b)
    return {f"{part}.{name}": x for part, arrays in parts.items() for name, x in arrays.items()}


class ExportedMatcher:
    """The ONNX model of an export, with what a `Predictor` must know about it.

    An int8 model is given one row at a time. It scales its numbers by the largest in the batch, so a score would
    otherwise depend on the other rows.
    """

    device = "cpu"

    def __init__(self, export: Export, manifest: Mapping[str, Any], schema: Schema) -> None:
        self.schema, self.reads_syntax, self.is_int8 = schema, manifest["reads_syntax"], manifest["int8"]
        self.needs_trees = manifest.get("needs_trees", False)
        self.featurizer: Any = load_featurizer(manifest["featurizer"], export.path)
        self.featurizer.spells = manifest.get("reads_spelling", False)
        self.model = OnnxModel(export.model_file)


class ExportedBiEncoder(ExportedMatcher):
    """An exported bi-encoder. Its methods are those of `BiEncoder`, on NumPy arrays."""

    def __init__(self, export: Export, manifest: Mapping[str, Any], schema: Schema) -> None:
        super().__init__(export, manifest, schema)
        self.head, self.width = OnnxModel(export.head_file), manifest["width"]

    def encode(self, texts: Sequence[str], batch_size: int) -> np.ndarray:
        return unit_length(self.embed(texts, batch_size))

    def embed(self, texts: Sequence[str], batch_size: int) -> np.ndarray:
        if not texts:
            return np.zeros((0, self.width), np.float32)
        order, size = np.argsort([len(text) for text in texts], kind="stable"), 1 if self.is_int8 else batch_size
        batches = np.split(order, range(size, len(order), size))
        inputs = [self.featurizer.tokenised([texts[row] for row in rows]) for rows in batches]
        return self.model.run(dict, inputs)[order.argsort()]

    def compare(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return self.head.run(dict, [{"u": u, "v": v}])


class ExportedPredictor(Predictor):
    """A `Predictor` that runs an export with ONNX Runtime. Its pickle names the folder, which must stay in place."""

    matcher: Any

    def __init__(
        self, export: Export, symmetric: bool = False, parses: PathLike | None = None, cache_parses: bool = False
    ) -> None:
        self._manifest = manifest = export.read()
        self.folder, export = export.path, Export(export.path.absolute())  # the program may change its directory
        self._arguments = export, symmetric, parses and Path(parses).expanduser().absolute(), cache_parses
        with export.reading(export.manifest_file), silenced():
            schema = Schema.from_json(manifest)
            if schema.parser != AT_SPACES and not manifest["parser_needs_torch"]:
                import_spacy_without_torch()
            if schema.parser == PIPELINE:
                schema = replace(schema, parser=str(export.path / PIPELINE))
            stored = Stored(export.path, manifest["options"], schema, manifest["parser_fingerprint"], False)
            parser = stored.parser(parses, cache_parses, manifest["reads_entities"])
            matcher: Any = (ExportedBiEncoder if manifest["embeds"] else ExportedMatcher)(export, manifest, schema)
            self._record = manifest["record"] and RunRecord.from_json(manifest["record"])
        super().__init__(None, matcher, parser, symmetric)

    def __reduce__(self) -> tuple[Any, ...]:
        return ExportedPredictor, self._arguments, {"task": self.task, "symmetric": self.symmetric}

    @property
    def record(self) -> RunRecord | None:
        return self._record

    @property
    def encoder_name(self) -> str | None:
        return (self._manifest["encoder"] or {}).get("name")

    @property
    def title(self) -> str:
        return self._manifest["title"]

    @property
    def options(self) -> Options:
        return dict(self._manifest["options"])

    def explain(self, a: str, b: str) -> NoReturn:
        raise only_predicts(self.folder, "explain a prediction")

    def probabilities(
        self,
        pairs: Sequence[tuple[str, str]],
        batch_size: int | None = None,
        symmetric: bool | None = None,
        parses: dict[str, bytes] | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Do what `Predictor.probabilities` does. The parser uses only one core, so the others score meanwhile."""
        size = max(_PAIRS_PER_PARSER_CALL, batch_size or 0)
        if not self.matcher.reads_syntax or len(pairs) <= size:
            return super().probabilities(pairs, batch_size, symmetric, parses)
        parses, scored = {} if parses is None else parses, []
        order = np.argsort([len(a) + len(b) for a, b in pairs], kind="stable")
        scorer = ThreadPoolExecutor(1)
        try:
            for rows in np.split(order, range(size, len(order), size)):
                self._add_parses(part := [pairs[row] for row in rows], True, parses)
                scored.append(scorer.submit(super().probabilities, part, batch_size, symmetric, parses))
            probabilities, is_cut = map(np.concatenate, zip(*(x.result() for x in scored), strict=True))
        finally:
            scorer.shutdown(cancel_futures=True)
        return probabilities[order.argsort()], is_cut[order.argsort()]

    def _scored(self, pairs: PackedPairs, batch_size: int | None) -> np.ndarray:
        if isinstance(self.matcher, ExportedBiEncoder):
            places = {text: place for place, text in enumerate(dict.fromkeys(x for two in pairs.packed for x in two))}
            vectors = self._encoded(self.matcher.embed, list(places), batch_size)
            a, b = np.array([[places[text] for text in two] for two in pairs.packed]).T
            return self._compared(vectors[a], vectors[b])

        def inputs_of(rows: list[int]) -> dict[str, np.ndarray]:
            with self._tokenizer_lock:
                return model_inputs(*pairs.sides(rows), pairs.featurizer)

        size = 1 if self.matcher.is_int8 else batch_size
        batches = scoring_batches(pairs.lengths, batch_size=size, words=_WORDS_PER_BATCH)
        return self.matcher.model.run(inputs_of, batches)[np.concatenate(batches).argsort()]

    def _compared(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return self.matcher.compare(u, v)

    def _no_probabilities(self) -> np.ndarray:
        return np.zeros((0, self.task.outputs), np.float32)
