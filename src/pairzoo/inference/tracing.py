"""Turns a matcher's own `forward` into ONNX files, by tracing it on a sample batch, and stores them in int8.

It uses torch's TorchScript exporter, and teaches it the operations that it lacks. The newer exporter cannot export an
LSTM over texts of any length, and takes twenty times as long.
"""

import logging
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ..data.batch import PairBatch, Texts
from ..matcher import Matcher
from ..runs.export import Export
from ..text.featurizer import as_tensors
from .onnx_backend import imported_onnxruntime, model_inputs
from .samples import traced_pairs

_Inputs = dict[str, Tensor]

OPSET = 18


def trace_matcher(matcher: Matcher, export: Export) -> set[str]:
    """Write the model from a batch to its probabilities, and return the names of the inputs that it reads."""

    def probabilities(inputs: _Inputs) -> Tensor:
        a, b, features = (
            {name.removeprefix(part): x for name, x in inputs.items() if name.startswith(part)}
            for part in ("a.", "b.", "features.")
        )
        batch = PairBatch(Texts(**a), Texts(**b), features, rows=torch.arange(a["mask"].shape[0]))
        batch.structures = {name: build(batch) for name, build in matcher.structure_builders.items()}
        return matcher(batch).probabilities

    inputs = model_inputs(*traced_pairs(matcher.schema), matcher.featurizer)
    return _trace(matcher, probabilities, inputs, "probabilities", export.model_file)


def trace_bi_encoder(matcher: Any, export: Export) -> set[str]:
    """Write a bi-encoder as two models, so that a text can be embedded once and compared many times."""
    texts = [" ".join(parse.words) for parse in traced_pairs(matcher.schema)[0]]
    vectors = dict.fromkeys("uv", matcher.embed(texts).numpy())
    _trace(matcher, lambda x: matcher.compare(**x).probabilities, vectors, "probabilities", export.head_file, free=1)
    return _trace(matcher, matcher.encoder, matcher.featurizer.tokenised(texts), "vectors", export.model_file)


class _Traced(nn.Module):
    def __init__(self, matcher: Matcher, function: Callable[[_Inputs], Tensor], names: list[str]) -> None:
        super().__init__()
        self.matcher, self.function, self.names = matcher, function, names

    def forward(self, *inputs: Tensor) -> Tensor:
        with Rewriting():
            return self.function(dict(zip(self.names, inputs, strict=True)))


def _trace(
    matcher: Matcher,
    function: Callable[[_Inputs], Tensor],
    inputs: Mapping[str, np.ndarray],
    output: str,
    file: Path,
    free: int = 2,
) -> set[str]:
    """Write `function` as an ONNX model, in which the first `free` axes of each input may have any size."""
    import onnx

    axes = {name: dict(enumerate(["batch", f"{name}.length"][: min(free, x.ndim)])) for name, x in inputs.items()}
    with warnings.catch_warnings(), more_operators():
        warnings.simplefilter("ignore")  # the tracer warns of whatever might be frozen, and the check finds what is
        torch.onnx.export(
            _Traced(matcher, function, list(inputs)).eval(),
            tuple(as_tensors({name: x.copy() for name, x in inputs.items()}).values()),
            str(file),
            dynamo=False,
            opset_version=OPSET,
            input_names=list(inputs),
            output_names=[output],
            dynamic_axes=axes | {output: {0: "batch"}},
        )
    return {x.name for x in onnx.load(file, load_external_data=False).graph.input}


def _unflatten(x: Tensor, dim: int, sizes: Any) -> Tensor:
    dim %= x.dim()
    return x.reshape(*x.shape[:dim], *sizes, *x.shape[dim + 1 :])


def _diag_embed(x: Tensor) -> Tensor:
    places = torch.arange(x.shape[-1])
    return x[..., None] * (places == places[:, None])


_REWRITES: dict[Any, Callable[..., Tensor]] = {
    Tensor.mT.__get__: lambda x: x.transpose(-1, -2),  # type: ignore[attr-defined]
    Tensor.unflatten: _unflatten,
    torch.diag_embed: _diag_embed,
}


class Rewriting(TorchFunctionMode):
    """Within this context, each operation in `_REWRITES` runs as an equal one that the exporter knows."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _REWRITES.get(func, func)(*args, **kwargs or {})


def _scatter_rows(reduction: str) -> Callable[..., Any]:
    """Return the translation of `index_add` or `index_copy` on the first axis. The exporter's own loses duplicates."""

    def translate(graph: Any, target: Any, dim: Any, index: Any, source: Any, alpha: Any = None) -> Any:
        last_axis = graph.op("Constant", value_t=torch.tensor([-1]))
        return graph.op("ScatterND", target, graph.op("Unsqueeze", index, last_axis), source, reduction_s=reduction)

    return translate


@contextmanager
def more_operators() -> Iterator[None]:
    """Register pairzoo's translations with the exporter for the length of the block."""
    translations = {"aten::index_add": _scatter_rows("add"), "aten::index_copy": _scatter_rows("none")}
    for name, translate in translations.items():
        torch.onnx.register_custom_op_symbolic(name, translate, OPSET)
    try:
        yield
    finally:
        for name in translations:
            torch.onnx.unregister_custom_op_symbolic(name, OPSET)


def quantise(file: Path) -> None:
    """Replace the model by one whose matrix products and LSTMs run in int8.

    Each column of a matrix has its own scale, and uses 7 of the 8 bits. With all 8, the sums overflow on processors
    without VNNI instructions, and the scores would depend on the processor.
    """
    imported_onnxruntime()
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    model = onnx.load(file)
    varying, fixed = {x.name for x in model.graph.input}, []
    for node in model.graph.node:
        if varying & set(node.input):
            varying |= set(node.output)
        else:
            fixed.append(node.name)  # such as ISG's table of affinities, which is computed only once
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)  # it logs advice to the root logger
    try:
        quantize_dynamic(
            model,
            file,
            op_types_to_quantize=["MatMul", "LSTM"],
            per_channel=True,
            reduce_range=True,
            nodes_to_exclude=fixed,
        )
    finally:
        logging.disable(level)
