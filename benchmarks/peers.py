"""This module builds the other ways to score pairs with MiniLM, which the exports are timed against."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pairzoo.inference.onnx_backend import imported_onnxruntime

Pairs = Sequence[tuple[str, str]]
Scorer = Callable[[Pairs], Any]

_MINILM_AS_ONNX = "Xenova/all-MiniLM-L6-v2"
_HEADS, _WIDTH = 12, 384


def sentence_transformers(encoder: str) -> list[Scorer]:
    """Return its `CrossEncoder` on torch, once for each of two batch sizes."""
    from sentence_transformers import CrossEncoder

    model = CrossEncoder(encoder, num_labels=5, device="cpu")
    return [partial(model.predict, batch_size=size, show_progress_bar=False) for size in (32, 128)]


def onnx_runtime(encoder: str, folder: Path, int8: bool) -> list[Scorer]:
    """Return MiniLM's published ONNX graph, as it is and with ONNX Runtime's fusions for BERT, at two batch sizes.

    The graph has no classifier, so these peers do slightly less than a cross-encoder must.
    """
    import onnx

    imported_onnxruntime()
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model
    from transformers import AutoTokenizer

    logging.disable(logging.WARNING)
    published, fused = Path(hf_hub_download(_MINILM_AS_ONNX, "onnx/model.onnx")), folder / "fused.onnx"
    optimize_model(str(published), "bert", _HEADS, _WIDTH).save_model_to_file(str(fused))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or it would slow whatever is timed next
    scorers: list[Scorer] = []
    for file in (published, fused):
        if int8:
            types = {"DefaultTensorType": onnx.TensorProto.FLOAT}
            quantize_dynamic(onnx.load(file), file := folder / "int8.onnx", extra_options=types)
        session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        scorers += [partial(_sorted_batches, session, AutoTokenizer.from_pretrained(encoder), n) for n in (8, 32)]
    return scorers


def _sorted_batches(session: Any, tokenizer: Any, size: int, pairs: Pairs) -> np.ndarray:
    """Tokenise the pairs, and run them in batches of nearly equal numbers of pieces."""
    encodings = tokenizer([a for a, _ in pairs], [b for _, b in pairs], truncation=True).encodings
    order, outputs = np.argsort([len(x) for x in encodings]), []
    for rows in np.split(order, range(size, len(order), size)):
        ids, segments, mask = np.zeros((3, len(rows), len(encodings[rows[-1]])), np.int64)
        for place, x in enumerate(encodings[row] for row in rows):
            ids[place, : len(x)], segments[place, : len(x)], mask[place, : len(x)] = x.ids, x.type_ids, 1
        inputs = {"input_ids": ids, "token_type_ids": segments, "attention_mask": mask}
        outputs.append(session.run(None, inputs)[0][:, 0])
    return np.concatenate(outputs)[order.argsort()]
