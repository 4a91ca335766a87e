"""Holds `Graph`, which makes an ONNX model easy to read backwards and to rewrite."""

import itertools
from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

ONNX_RUNTIME = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""


class Graph:
    """An ONNX model as a mapping from each value's name to the node that computes it.

    A rewrite adds nodes, and lets the last of them take over the name of an existing value. `save` then puts the nodes
    in order, and drops those that nothing reads.
    """

    def __init__(self, file: Path) -> None:
        self.model = onnx.load(file)
        self.producers = {name: node for node in self.model.graph.node for name in node.output if name}
        self.constants = {x.name: x for x in self.model.graph.initializer}
        taken = {*self.producers, *self.constants, *(node.name for node in self.model.graph.node)}
        self._names = (name for number in itertools.count() if (name := f"rewritten_{number}") not in taken)

    def input_types(self) -> dict[str, np.dtype]:
        return {x.name: helper.tensor_dtype_to_np_dtype(x.type.tensor_type.elem_type) for x in self.model.graph.input}

    def nodes(self, operator: str | None = None) -> list[NodeProto]:
        """Return the nodes that the output needs, or those with this operator, each after the ones that it reads."""
        reads, waiting = {}, [x.name for x in self.model.graph.output]
        while waiting:
            if (name := waiting.pop()) in self.producers and (first := self.producers[name].output[0]) not in reads:
                needed = [x for x in _read_by(self.producers[name]) if x in self.producers]
                reads[first] = [self.producers[x].output[0] for x in needed]
                waiting += needed
        ordered = [self.producers[name] for name in TopologicalSorter(reads).static_order()]
        return [node for node in ordered if operator in (None, node.op_type)]

    def sources(self) -> dict[str, frozenset[str]]:
        """Return, for each computed value, the model's inputs that it depends on."""
        found = {name: frozenset([name]) for name in self.input_types()}
        for node in self.nodes():
            found |= dict.fromkeys(node.output, frozenset().union(*(found.get(x, ()) for x in _read_by(node))))
        return found

    def made_by(self, value: str, operator: str) -> NodeProto | None:
        """Return the node that computes the value, if it has this operator."""
        node = self.producers.get(value)
        return node if node is not None and node.op_type == operator else None

    def chain(self, value: str, *operators: str) -> list[NodeProto]:
        """Follow first inputs back from a value, and return the nodes if they have these operators, or else none."""
        nodes: list[NodeProto] = []
        for operator in operators:
            if (node := self.made_by(value, operator)) is None:
                return []
            nodes, value = [*nodes, node], node.input[0]
        return nodes

    def array(self, value: str) -> np.ndarray | None:
        """Return the content of a value that is stored in the model, or None for one that is computed."""
        if node := self.made_by(value, "Identity"):  # the exporter stores equal weights once
            return self.array(node.input[0])
        if node := self.made_by(value, "Constant"):
            return numpy_helper.to_array(node.attribute[0].t)
        return numpy_helper.to_array(self.constants[value]) if value in self.constants else None

    def add(self, operator: str, *inputs: Any, output: str | None = None, **attributes: Any) -> str:
        """Add a node, and return the name of its output. An input is the name of a value, or an array to store."""
        names = [x if isinstance(x, str) else self._stored(np.asarray(x)) for x in inputs]
        output = output or next(self._names)
        self.producers[output] = helper.make_node(operator, names, [output], name=output, **attributes)
        return output

    def save(self, file: Path) -> None:
        nodes = self.nodes()
        read = {name for node in nodes for name in _read_by(node)}
        constants = [x for name, x in self.constants.items() if name in read]
        old = self.model.graph
        graph = helper.make_graph(nodes, old.name, old.input, old.output, constants)
        versions = {x.domain: x.version for x in self.model.opset_import} | {ONNX_RUNTIME: 1}
        opsets = [helper.make_opsetid(*x) for x in versions.items()]
        onnx.save(helper.make_model(graph, ir_version=self.model.ir_version, opset_imports=opsets), file)

    def _stored(self, array: np.ndarray) -> str:
        name = next(self._names)
        self.constants[name] = numpy_helper.from_array(array, name)
        return name


def _read_by(node: NodeProto) -> Iterator[str]:
    """Yield the values that a node reads, also within the branches of an `If` or the body of a `Loop`."""
    yield from filter(None, node.input)
    inner: Sequence[NodeProto] = [x for attribute in node.attribute for x in attribute.g.node]
    for part in inner:
        yield from _read_by(part)
