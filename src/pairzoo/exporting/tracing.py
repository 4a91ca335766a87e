"""This module turns a matcher's own `forward` into ONNX files, by tracing it on a sample batch.

It uses torch's TorchScript exporter. The newer one cannot export an LSTM over texts of any length, and takes twenty
times as long.
"""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..data.batch import PairBatch, Texts
from ..features.featurizer import as_tensors
from ..inference.exported import model_inputs
from ..matcher import Matcher
from ..runs.export import Export
from .operators import OPSET, Rewriting, more_operators
from .samples import traced_pairs

_Inputs = dict[str, Tensor]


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
