"""Runs an export with ONNX Runtime, without torch."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..machine import environment
from ..runs.export import Export
from ..text.featurizer import Featurizer, parse_arrays, spelling_arrays
from ..text.packed import PackedPairs, scoring_batches
from ..text.parse import Parse
from ..text.schema import Schema
from ..text.stored import load_featurizer
from ..text.word_pieces import JoinedTexts
from .backend import Backend

T = TypeVar("T")

_MOST_THREADS_FOR_ONE_BATCH = 8  # a small batch gains nothing from more
_ONLY_FATAL_ERRORS = 4  # the others are raised as exceptions

_WORDS_PER_BATCH = 200  # one thread gains nothing from larger batches, which need more padding
_PIECES_PER_BATCH = 384
_TEXTS_AT_ONCE = 2000
_MOST_PADDING = 1.1  # a batch's longest row, as a multiple of its shortest


class OnnxModel:
    """An ONNX model with one output. Several threads can share it.

    Many batches run side by side with one thread each, which is faster than sharing every small operation among the
    cores. Fewer batches than cores run one after another on all of them. Each way has its own copy of the model, which
    is loaded on first use.
    """

    def __init__(self, file: Path) -> None:
        self.file = file
        self._sessions: dict[tuple[int, int], Any] = {}
        self._lock = threading.Lock()

    def run(self, inputs_of: Callable[[T], Mapping[str, np.ndarray]], batches: Sequence[T]) -> np.ndarray:
        """Return the outputs for all batches, joined in their order. Inputs that the model lacks are ignored."""
        is_side_by_side = len(batches) >= _cores() > 1
        session = self._session(1 if is_side_by_side else min(_cores(), _MOST_THREADS_FOR_ONE_BATCH))
        types = {x.name: bool if x.type == "tensor(bool)" else None for x in session.get_inputs()}

        def output(batch: T) -> np.ndarray:
            inputs = inputs_of(batch)
            return session.run(None, {name: np.asarray(inputs[name], kind) for name, kind in types.items()})[0]

        if not is_side_by_side:
            return np.concatenate([output(batch) for batch in batches])
        with ThreadPoolExecutor(_cores()) as threads:
            return np.concatenate(list(threads.map(output, batches)))

    def _session(self, threads: int) -> Any:
        onnxruntime = imported_onnxruntime()
        key = threads, os.getpid()  # a forked process has none of a session's threads
        with self._lock:
            if key not in self._sessions:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads, options.log_severity_level = threads, _ONLY_FATAL_ERRORS
                options.add_session_config_entry("session.force_spinning_stop", "1")  # leave idle cores to the parser
                self._sessions[key] = onnxruntime.InferenceSession(
                    self.file,
                    options,
                    providers=["CPUExecutionProvider"],
                    disabled_optimizers=["SkipLayerNormFusion"],  # the fused operation is the slower one on a CPU
                )
            return self._sessions[key]


@cache
def imported_onnxruntime() -> Any:
    """Import ONNX Runtime without its telemetry, which would store an identifier and send reports to its maker."""
    with environment(ORT_DISABLE_TELEMETRY=os.environ.get("ORT_DISABLE_TELEMETRY", "1")):
        return import_module("onnxruntime")


@cache
def _cores() -> int:
    """Return `OMP_NUM_THREADS`, as torch does, or else the number of cores that this process may use."""
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(chosen):
        return int(chosen)
    import loky

    return loky.cpu_count()


def model_inputs(a: Sequence[Parse], b: Sequence[Parse], featurizer: Featurizer) -> dict[str, np.ndarray]:
    """Return the arrays of a `PairBatch` under the names that an export gives them, such as `a.tags`."""
    parts = {"a": parse_arrays(a), "b": parse_arrays(b), "features": featurizer.arrays(a, b)}
    if featurizer.spells:
        parts["features"] |= spelling_arrays(a, b)
    return {f"{part}.{name}": x for part, arrays in parts.items() for name, x in arrays.items()}


class OnnxBackend(Backend):
    """A backend that runs the ONNX models of an export. Its pickle only names them, so they must stay in place.

    No score may depend on the other rows of its batch. In int8, rows therefore share a batch only if they need no
    padding, and if the export says that this is enough. Otherwise each row is scored alone.
    """

    runs_beside_parser = True

    def __init__(self, export: Export, manifest: Mapping[str, Any], schema: Schema) -> None:
        featurizer = load_featurizer(manifest["featurizer"], export.path)
        featurizer.spells = manifest.get("reads_spelling", False)
        super().__init__(schema, featurizer, manifest["reads_syntax"], manifest.get("needs_trees", False))
        self.export, self.manifest = export, manifest
        self.embeds, self.is_int8 = manifest["embeds"], manifest["int8"]
        self.scores_rows_alone = self.is_int8 and not manifest.get("batches_equal_lengths")
        self.model, self.head = OnnxModel(export.model_file), OnnxModel(export.head_file)

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxBackend, (self.export, self.manifest, self.schema)

    def probabilities(self, pairs: PackedPairs, batch_size: int | None = None) -> np.ndarray:
        if self.embeds:
            places = {text: place for place, text in enumerate(dict.fromkeys(x for two in pairs.packed for x in two))}
            vectors = self.embed([self.text_of(packed) for packed in places], batch_size)
            a, b = np.array([[places[text] for text in two] for two in pairs.packed]).T
            return self.compare(vectors[a], vectors[b])

        if type(self.featurizer) is JoinedTexts:
            return self._run_on_texts(
                batch_size, *([self.text_of(two[side]) for two in pairs.packed] for side in (0, 1))
            )

        def inputs_of(rows: list[int]) -> dict[str, np.ndarray]:
            with self.tokenizer_lock:
                return model_inputs(*pairs.sides(rows), pairs.featurizer)

        if self.is_int8 and not self.scores_rows_alone:
            with self.tokenizer_lock:
                masks = pairs.featurizer.arrays(*pairs.sides(range(len(pairs))))["attention_mask"]
            batches = self._batches(masks.sum(1), batch_size)
        else:
            size = 1 if self.scores_rows_alone else batch_size
            batches = scoring_batches(pairs.lengths, batch_size=size, words=_WORDS_PER_BATCH)
        return self._run_in_order(inputs_of, batches)

    def embed(self, texts: Sequence[str], batch_size: int | None = None) -> np.ndarray:
        blocks = [texts[start : start + _TEXTS_AT_ONCE] for start in range(0, len(texts), _TEXTS_AT_ONCE)]
        none = np.zeros((0, self.manifest["width"]), np.float32)
        return np.concatenate([none, *(self._run_on_texts(batch_size, block) for block in blocks)])

    def _run_on_texts(self, batch_size: int | None, *texts: Sequence[str]) -> np.ndarray:
        """Run a model that reads nothing but pieces, on one list of texts or on two lists that form pairs."""
        featurizer: Any = self.featurizer
        with self.tokenizer_lock:
            arrays = featurizer.tokenised(*texts)
        lengths, prefix = arrays["attention_mask"].sum(1), "" if self.embeds else "features."

        def inputs_of(rows: list[int]) -> dict[str, np.ndarray]:
            return {prefix + name: x[rows, : lengths[rows].max()] for name, x in arrays.items()}

        return self._run_in_order(inputs_of, self._batches(lengths, batch_size))

    def _run_in_order(
        self, inputs_of: Callable[[list[int]], Mapping[str, np.ndarray]], batches: list[list[int]]
    ) -> np.ndarray:
        """Run the model on batches of row indices, and return its outputs in the order of the rows."""
        return self.model.run(inputs_of, batches)[np.concatenate(batches).argsort()]

    def _batches(self, lengths: np.ndarray, batch_size: int | None) -> list[list[int]]:
        """Group rows by their numbers of pieces. The longest come first, so that the cores finish together."""
        size = 1 if self.scores_rows_alone else batch_size
        padding, batches = 1 if self.is_int8 else _MOST_PADDING, list[list[int]]()
        longest = room = 0
        for row in np.argsort(-lengths, kind="stable").tolist():
            if not batches or len(batches[-1]) >= room or lengths[row] * padding < longest:
                longest = lengths[row]
                room = size or _PIECES_PER_BATCH // longest
                batches.append([])
            batches[-1].append(row)
        return batches

    def compare(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return self.head.run(dict, [{"u": u, "v": v}])
