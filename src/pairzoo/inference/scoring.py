"""Runs a trained matcher over a split."""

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
    probabilities: Tensor  # [pairs, outputs], in the split's order
    statistics: dict[str, float]  # the matcher's own, averaged over the pairs


@torch.inference_mode()
def score(matcher: Matcher, batches: Iterable[PairBatch]) -> Scored:
    """Never under autocast, so that the results do not depend on how the matcher was trained."""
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
