"""Runs a trained matcher over a split."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from lightning.pytorch.utilities import move_data_to_device
from torch import Tensor

from ..data.batch import PairBatch
from ..matcher import Matcher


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
        output = matcher(move_data_to_device(batch, matcher.device))
        rows.append(batch.rows)
        probabilities.append(output.probabilities)
        for name, values in output.statistics.items():
            statistics[name].append(values)
    return Scored(
        torch.cat(probabilities).cpu()[torch.cat(rows).argsort()],
        {name: torch.cat(values).mean().item() for name, values in statistics.items()},
    )
