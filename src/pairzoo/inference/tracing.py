"""Turns a matcher's own `forward` into ONNX files, by tracing it on a sample batch.

It uses torch's TorchScript exporter, and teaches it the operations that it lacks. The newer exporter cannot export an
LSTM over texts of any length, and takes twenty times as long.
"""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from ..data.batch import PairBatch, Texts
from ..matcher import Matcher
from ..runs.export import Export
from ..text.featurizer import as_tensors
from .graph import ONNX_RUNTIME
from .onnx_backend import model_inputs
from .rewriting import speed_up
from .samples import traced_pairs

_Inputs = dict[str, Tensor]

OPSET = 18
_MASKED = -1e30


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
    return speed_up(file)


def _unflatten(x: Tensor, dim: int, sizes: Any) -> Tensor:
    dim %= x.dim()
    return x.reshape(*x.shape[:dim], *sizes, *x.shape[dim + 1 :])


def _diag_embed(x: Tensor) -> Tensor:
    places = torch.arange(x.shape[-1])
    return x[..., None] * (places == places[:, None])


class _FusedAttention(torch.autograd.Function):
    """Attention over [B, pieces, width], which is exported as ONNX Runtime's single operator for it."""

    @staticmethod
    def forward(_: Any, query: Tensor, key: Tensor, value: Tensor, bias: Tensor, heads: int, scale: float) -> Tensor:
        query, key, value = (x.unflatten(2, (heads, -1)).transpose(1, 2) for x in (query, key, value))
        return F.scaled_dot_product_attention(query, key, value, bias, scale=scale).transpose(1, 2).flatten(2)

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, bias: Any, heads: int, scale: float) -> Any:
        absent = graph.op("prim::Constant").setType(torch.OptionalType.ofTensor())
        inputs = query, key, value, absent, absent, bias
        node = graph.op(f"{ONNX_RUNTIME}::MultiHeadAttention", *inputs, num_heads_i=heads, scale_f=scale)
        return node.setType(query.type())


def _attention(query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None = None, **options: Any) -> Tensor:
    """Fuse the attention of a transformer's encoder. Any other kind stays as it is."""
    is_plain = not (options.get("is_causal") or options.get("enable_gqa") or options.get("dropout_p"))
    if not (is_plain and attn_mask is not None and query.shape == key.shape == value.shape and attn_mask.dim() == 4):
        return F.scaled_dot_product_attention(query, key, value, attn_mask, **options)
    heads, width = int(query.shape[1]), int(query.shape[3])
    bias = torch.where(attn_mask, 0.0, _MASKED) if attn_mask.dtype == torch.bool else attn_mask
    joined = [x.transpose(1, 2).flatten(2) for x in (query, key, value)]
    if bias.shape[2] != query.shape[2]:
        bias = bias.expand(-1, -1, joined[0].shape[1], -1)
    output = _FusedAttention.apply(*joined, bias, heads, options.get("scale") or width**-0.5)
    return _unflatten(output, 2, (heads, width)).transpose(1, 2)


_REWRITES: dict[Any, Callable[..., Tensor]] = {
    Tensor.mT.__get__: lambda x: x.transpose(-1, -2),  # type: ignore[attr-defined]
    Tensor.unflatten: _unflatten,
    torch.diag_embed: _diag_embed,
    F.scaled_dot_product_attention: _attention,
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
