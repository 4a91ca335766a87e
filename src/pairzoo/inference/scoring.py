"""This module runs a trained matcher over the batches of a split."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass

import torch
from lightning.pytorch.utilities import move_data_to_device
from torch import Tensor

from ..data.batch import PairBatch
from ..matcher import Matcher, MatcherOutput
from ..system import gpus


@dataclass
class Scored:
    """A matcher's outputs for all pairs of a split."""

    probabilities: Tensor  # [pairs, outputs], in the split's order
    statistics: dict[str, float]  # the values in `MatcherOutput.statistics`, averaged over the pairs


@torch.inference_mode()
def score(matcher: Matcher, batches: Iterable[PairBatch]) -> Scored:
    """Put the matcher in eval mode, run it on the batches, and return its outputs in the order of the split.

    This does not use autocast, so that the results do not depend on the precision that the matcher was trained in.
    """
    matcher.eval()
    rows, probabilities, statistics = [], [], defaultdict(list)
    for batch in batches:
        output = exact_output(matcher, batch)
        rows.append(batch.rows)
        probabilities.append(output.probabilities)
        for name, values in output.statistics.items():
            statistics[name].append(values)
    return Scored(
        torch.cat(probabilities).cpu()[torch.cat(rows).argsort()],
        {name: torch.cat(values).mean().item() for name, values in statistics.items()},
    )


def exact_output(matcher: Matcher, batch: PairBatch) -> MatcherOutput:
    """Run the matcher on its device in full float32."""
    with gpus.without_cudnn_tf32() if matcher.device.type == "cuda" else nullcontext():
        return matcher(move_data_to_device(batch, matcher.device))
