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
from .backend import TEXTS_PER_BATCH, Backend

T = TypeVar("T")

_MOST_THREADS_FOR_ONE_BATCH = 8  # a small batch gains nothing from more
_ONLY_FATAL_ERRORS = 4  # the others are raised as exceptions

_WORDS_PER_BATCH = 200  # one thread gains nothing from larger batches, which need more padding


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
        names = [x.name for x in session.get_inputs()]

        def output(batch: T) -> np.ndarray:
            inputs = inputs_of(batch)
            return session.run(None, {name: inputs[name] for name in names})[0]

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

    An int8 model is given one row at a time. It scales its numbers by the largest in the batch, so a score would
    otherwise depend on the other rows.
    """

    runs_beside_parser = True

    def __init__(self, export: Export, manifest: Mapping[str, Any], schema: Schema) -> None:
        featurizer = load_featurizer(manifest["featurizer"], export.path)
        featurizer.spells = manifest.get("reads_spelling", False)
        super().__init__(schema, featurizer, manifest["reads_syntax"], manifest.get("needs_trees", False))
        self.export, self.manifest = export, manifest
        self.embeds, self.is_int8 = manifest["embeds"], manifest["int8"]
        self.model, self.head = OnnxModel(export.model_file), OnnxModel(export.head_file)

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxBackend, (self.export, self.manifest, self.schema)

    def probabilities(self, pairs: PackedPairs, batch_size: int | None = None) -> np.ndarray:
        if self.embeds:
            places = {text: place for place, text in enumerate(dict.fromkeys(x for two in pairs.packed for x in two))}
            vectors = self.embed([self.text_of(packed) for packed in places], batch_size)
            a, b = np.array([[places[text] for text in two] for two in pairs.packed]).T
            return self.compare(vectors[a], vectors[b])

        def inputs_of(rows: list[int]) -> dict[str, np.ndarray]:
            with self.tokenizer_lock:
                return model_inputs(*pairs.sides(rows), pairs.featurizer)

        batches = scoring_batches(pairs.lengths, batch_size=1 if self.is_int8 else batch_size, words=_WORDS_PER_BATCH)
        return self.model.run(inputs_of, batches)[np.concatenate(batches).argsort()]

    def embed(self, texts: Sequence[str], batch_size: int | None = None) -> np.ndarray:
        if not texts:
            return np.zeros((0, self.manifest["width"]), np.float32)
        order = np.argsort([len(text) for text in texts], kind="stable")
        size = 1 if self.is_int8 else batch_size or TEXTS_PER_BATCH
        featurizer: Any = self.featurizer
        with self.tokenizer_lock:
            batches = np.split(order, range(size, len(order), size))
            inputs = [featurizer.tokenised([texts[row] for row in rows]) for rows in batches]
        return self.model.run(dict, inputs)[order.argsort()]

    def compare(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return self.head.run(dict, [{"u": u, "v": v}])
