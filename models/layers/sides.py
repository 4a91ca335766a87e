"""The two texts of each pair as one batch of 2B, for layers that read both with the same weights."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairzoo.data.batch import PairBatch, Texts


def stacked(a: Tensor, b: Tensor) -> Tensor:
    """[B, Ta, ...] and [B, Tb, ...] as [2B, max(Ta, Tb), ...]."""
    length = max(a.shape[1], b.shape[1])
    return torch.cat([F.pad(x, (0, 0) * (x.dim() - 2) + (0, length - x.shape[1])) for x in (a, b)])


def stacked_texts(batch: PairBatch) -> Texts:
    return Texts(**{name: stacked(a, getattr(batch.b, name)) for name, a in vars(batch.a).items()})


def unstacked(both: Tensor, batch: PairBatch) -> tuple[Tensor, Tensor]:
    a, b = both.chunk(2)
    return a[:, : batch.a.mask.shape[1]], b[:, : batch.b.mask.shape[1]]


def read_both(layer: nn.Module, a: Tensor, b: Tensor, batch: PairBatch) -> tuple[Tensor, Tensor]:
    """`layer(words, mask)` of each side. One call is faster, unless a CPU would pad questions to their answers."""
    shorter, longer = sorted([a.shape[1], b.shape[1]])
    if a.is_cpu and 2 * shorter <= longer:
        return layer(a, batch.a.mask), layer(b, batch.b.mask)
    return unstacked(layer(stacked(a, b), stacked(batch.a.mask, batch.b.mask)), batch)
