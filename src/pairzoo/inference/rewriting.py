"""Rewrites an exported graph so that it computes the same scores faster, in float32 or in int8."""

import logging
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
from onnx import NodeProto, TensorProto

from .graph import ONNX_RUNTIME, Graph
from .onnx_backend import imported_onnxruntime

_ATTENTION = "MultiHeadAttention"
_ZERO = np.uint8(128)
_LARGEST_INPUT = 127
_LARGEST_WEIGHT = 63  # with all 8 bits, the sums overflow on processors without VNNI instructions


def are_only_pieces(inputs: Iterable[str]) -> bool:
    """Return whether these inputs of a model are only those that a tokenizer gives."""
    return all(name.endswith(("input_ids", "token_type_ids", "attention_mask")) for name in inputs)


def speed_up(file: Path) -> set[str]:
    """Replace the model by one without needless copies and products, and return the names of its inputs."""
    graph = Graph(file)
    _feed_attention_directly(graph)
    _read_attention_directly(graph)
    _score_only_gathered_positions(graph)
    graph.save(file)
    return set(graph.input_types())


def _feed_attention_directly(graph: Graph) -> None:
    """The fused attention splits its queries, keys and values into heads itself, and adds their biases as it does."""
    for attention in graph.nodes(_ATTENTION):
        chains = [graph.chain(value, "Reshape", "Reshape", "Add") for value in attention.input[:3]]
        sums = [chain[-1].input for chain in chains if chain and graph.made_by(chain[-1].input[1], "MatMul")]
        biases = [bias for value, _ in sums if (bias := graph.array(value)) is not None]
        if len(biases) == 3:
            attention.input[:4] = [*(product for _, product in sums), graph.add("Identity", np.concatenate(biases))]


def _read_attention_directly(graph: Graph) -> None:
    """The fused attention returns its heads joined, so the next product needs no splitting and joining of them.

    If that product reads only the first piece, as in a classifier's last layer, only that piece needs a query.
    """
    for product in graph.nodes("MatMul"):
        first = graph.made_by(product.input[0], "Slice")
        for between in (["Reshape"], ["Reshape", "Transpose", "Reshape", "Transpose"]):
            if chain := graph.chain((first or product).input[0], *between, "Reshape", _ATTENTION):
                attention = chain[-1]
                product.input[0] = attention.output[0]
                if first:
                    _ask_only_for(graph, attention, first)


def _ask_only_for(graph: Graph, attention: NodeProto, pieces: NodeProto) -> None:
    """Apply the slice `pieces`, which follows the attention, to its queries and to the rows of its mask instead."""
    query, mask = attention.input[0], attention.input[5]
    if product := graph.made_by(query, "MatMul"):
        product.input[0] = graph.add("Slice", product.input[0], *pieces.input[1:])
    else:
        attention.input[0] = graph.add("Slice", query, *pieces.input[1:])
    attention.input[5] = graph.add("Slice", mask, *pieces.input[1:3], [2])


def _score_only_gathered_positions(graph: Graph) -> None:
    """DeBERTa scores each piece against 512 relative positions, and then gathers the few that a short text has."""
    for gather in graph.nodes("GatherElements"):
        scores, expand = graph.made_by(gather.input[0], "MatMul"), graph.made_by(gather.input[1], "Expand")
        if not (scores and expand and (table := graph.chain(scores.input[1], "Transpose", "Tile"))):
            continue
        tile = table[-1]  # repeats [heads, positions, width] for each pair
        places = graph.add("Reshape", expand.input[0], [-1])
        first, last = graph.add("ReduceMin", places), graph.add("ReduceMax", places)
        tile.input[0] = graph.add("Slice", tile.input[0], first, graph.add("Add", last, 1), [1])
        expand.input[0] = graph.add("Sub", expand.input[0], first)


def quantise(file: Path) -> bool:
    """Replace the model by one that computes in int8, and return whether pairs with equally many pieces can be batched.

    They can if the model is mostly a transformer. Only that is then quantised, and such pairs need no padding in it.
    Padding would change the last digits of a sum, and with them some roundings.
    """
    graph = Graph(file)
    sources = graph.sources()
    products = {
        node.output[0]: weights
        for node in graph.nodes("MatMul")
        if sources[node.output[0]] and (weights := graph.array(node.input[1])) is not None and weights.ndim == 2
    }
    of_pieces = {name: x for name, x in products.items() if are_only_pieces(sources[name])}
    if 2 * sum(x.size for x in of_pieces.values()) > sum(x.size for x in products.values()):
        _quantise_by_row(graph, of_pieces)
        graph.save(file)
        return True
    fixed = [node.name for node in graph.nodes() if not sources[node.output[0]]]  # these are computed only once
    _quantise_by_batch(graph, fixed, file)
    return False


def _quantise_by_row(graph: Graph, products: dict[str, np.ndarray]) -> None:
    """Give each row of a product's input its own scale, so that rows do not affect each other, and each column too."""

    @cache  # queries, keys and values share their input
    def quantised_rows(x: str, width: int) -> tuple[str, str]:
        lowest, highest = (graph.add(operator, x, [-1]) for operator in ("ReduceMin", "ReduceMax"))
        largest = graph.add("Max", highest, graph.add("Neg", lowest), np.float32(1e-12))
        scales = graph.add("Div", largest, np.float32(_LARGEST_INPUT))
        rows, flat = graph.add("Reshape", x, [-1, width]), graph.add("Reshape", scales, [-1])
        integers = graph.add("QuantizeLinear", rows, flat, graph.add("Expand", _ZERO, graph.add("Shape", flat)), axis=0)
        return graph.add("Reshape", integers, graph.add("Shape", x)), scales

    for name, weights in products.items():
        integers, row_scales = quantised_rows(graph.producers[name].input[0], weights.shape[0])
        column_scales = np.abs(weights).max(0).clip(1e-12) / _LARGEST_WEIGHT
        inputs = integers, np.round(weights / column_scales).astype(np.int8), np.float32(1), column_scales, _ZERO
        graph.add("Mul", graph.add("MatMulIntegerToFloat", *inputs, domain=ONNX_RUNTIME), row_scales, output=name)


def _quantise_by_batch(graph: Graph, excluded: list[str], file: Path) -> None:
    """Let ONNX Runtime quantise the products and the LSTMs. It gives all rows of an input the same scale."""
    imported_onnxruntime()
    from onnxruntime.quantization import quantize_dynamic

    level = logging.root.manager.disable
    logging.disable(logging.WARNING)  # it logs advice to the root logger
    try:
        quantize_dynamic(
            graph.model,
            file,
            op_types_to_quantize=["MatMul", "LSTM"],
            per_channel=True,
            reduce_range=True,
            nodes_to_exclude=excluded,
            extra_options={"DefaultTensorType": TensorProto.FLOAT},  # it cannot infer the type of fused attention
        )
    finally:
        logging.disable(level)
