"""This module teaches torch's ONNX exporter the operations that it lacks, or exports wrongly for changing shapes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

OPSET = 18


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
