"""This module runs an ONNX file with ONNX Runtime, on all cores."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

_MOST_THREADS_FOR_ONE_BATCH = 8  # a small batch gains nothing from more
_ONLY_FATAL_ERRORS = 4  # the others are raised as exceptions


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

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, (self.file,)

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
        import onnxruntime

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
def _cores() -> int:
    """Return `OMP_NUM_THREADS`, as torch does, or else the number of cores that this process may use."""
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(chosen):
        return int(chosen)
    import loky

    return loky.cpu_count()
