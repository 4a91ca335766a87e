"""This module builds the other ways to score pairs which the exports are timed against."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pairzoo.inference.onnx_backend import imported_onnxruntime

Pairs = Sequence[tuple[str, str]]
Scorer = Callable[[Pairs], Any]
_Runner = Callable[[Sequence[Any]], np.ndarray]

_CORES = torch.get_num_threads()
_WAYS = [(_CORES, 16), (1, 8)]
"""The threads and the pairs of a batch. Either all cores share each batch, or each core works on its own."""
_MINILM_AS_ONNX = "Xenova/all-MiniLM-L6-v2"
_HEADS, _WIDTH = 12, 384


def sentence_transformers(encoder: str, **options: Any) -> list[Scorer]:
    """Return its `CrossEncoder` on torch, once for each of two batch sizes."""
    from sentence_transformers import CrossEncoder

    model = CrossEncoder(encoder, device="cpu", **options)
    return [partial(model.predict, batch_size=size, show_progress_bar=False) for size in (16, 64)]


def onnx_runtime(encoder: str, folder: Path, int8: bool) -> list[Scorer]:
    """Return MiniLM's published ONNX graph, as it is and with ONNX Runtime's fusions for BERT, in each of `_WAYS`.

    The graph has no classifier, so these peers do slightly less than a cross-encoder must.
    """
    import onnx

    onnxruntime = imported_onnxruntime()
    from huggingface_hub import hf_hub_download
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    def runner(file: Path, threads: int) -> _Runner:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")  # or it would slow whatever is timed next
        session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])

        def run(encodings: Sequence[Any]) -> np.ndarray:
            ids, segments, mask = np.zeros((3, len(encodings), len(encodings[-1])), np.int64)
            for row, x in enumerate(encodings):
                ids[row, : len(x)], segments[row, : len(x)], mask[row, : len(x)] = x.ids, x.type_ids, 1
            return session.run(None, {"input_ids": ids, "token_type_ids": segments, "attention_mask": mask})[0][:, 0]

        return run

    logging.disable(logging.WARNING)
    published, fused = Path(hf_hub_download(_MINILM_AS_ONNX, "onnx/model.onnx")), folder / "fused.onnx"
    optimize_model(str(published), "bert", _HEADS, _WIDTH).save_model_to_file(str(fused))
    scorers = []
    for file in (published, fused):
        if int8:
            types = {"DefaultTensorType": onnx.TensorProto.FLOAT}
            quantize_dynamic(onnx.load(file), file := folder / "int8.onnx", extra_options=types)
        scorers += _in_each_way(encoder, partial(runner, file))
    return scorers


def ctranslate2(encoder: str, folder: Path) -> list[Scorer]:
    """Return CTranslate2's int8 encoder, which has no classifier either, in each of `_WAYS`."""
    from ctranslate2 import Encoder
    from ctranslate2.converters import TransformersConverter

    converted = TransformersConverter(encoder).convert(str(folder / "ctranslate2"), quantization="int8")

    def runner(threads: int) -> _Runner:
        model = Encoder(converted, compute_type="int8", intra_threads=threads, inter_threads=_CORES // threads)
        torch.set_num_threads(_CORES)  # it has changed OpenMP's number of threads, which would slow torch's systems

        def run(encodings: Sequence[Any]) -> np.ndarray:
            output = model.forward_batch([x.ids for x in encodings], token_type_ids=[x.type_ids for x in encodings])
            return np.array(output.last_hidden_state)[:, 0]

        return run

    return _in_each_way(encoder, runner)


def _in_each_way(encoder: str, runner: Callable[[int], _Runner]) -> list[Scorer]:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(encoder)
    return [partial(_sorted_batches, runner(threads), tokenizer, threads, size) for threads, size in _WAYS]


def _sorted_batches(run: _Runner, tokenizer: Any, threads: int, size: int, pairs: Pairs) -> np.ndarray:
    """Tokenise the pairs, and run them in batches of nearly equal numbers of pieces."""
    encodings = tokenizer([a for a, _ in pairs], [b for _, b in pairs], truncation=True).encodings
    order = np.argsort([len(x) for x in encodings])
    batches = [[encodings[row] for row in rows] for rows in np.split(order, range(size, len(order), size))]
    with ThreadPoolExecutor(_CORES // threads) as streams:
        return np.concatenate(list((map if threads == _CORES else streams.map)(run, batches)))[order.argsort()]
