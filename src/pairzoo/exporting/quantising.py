"""This module stores an ONNX model's weight matrices as 8-bit integers."""

import logging
from pathlib import Path


def quantise(file: Path) -> None:
    """Replace the model by one whose matrix products and LSTMs run in int8.

    Each column of a matrix has its own scale, and uses 7 of the 8 bits. With all 8, the sums overflow on processors
    without VNNI instructions, and the scores would depend on the processor.
    """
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
