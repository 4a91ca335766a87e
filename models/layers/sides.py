"""This module joins the two texts of each pair into one batch, for layers that read both with the same weights.

For B pairs, the joined batch holds the B first texts and then the B second texts. Ta and Tb are the padded lengths of
the first and the second texts.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairzoo.data.batch import PairBatch, Texts


def stacked(a: Tensor, b: Tensor) -> Tensor:
    """Pad `a` [B, Ta, ...] and `b` [B, Tb, ...] with zeros to one length, and join them as [2B, max(Ta, Tb), ...]."""
    length = (a.shape[1] + b.shape[1] + abs(a.shape[1] - b.shape[1])) // 2  # an export would freeze the choice of `max`
    return torch.cat([F.pad(x, (0, 0) * (x.dim() - 2) + (0, length - x.shape[1])) for x in (a, b)])


def stacked_texts(batch: PairBatch) -> Texts:
    """Return the masks, labels and arcs of both sides as one `Texts` with 2B rows."""
    return Texts(**{name: stacked(a, getattr(batch.b, name)) for name, a in vars(batch.a).items()})


def unstacked(both: Tensor, batch: PairBatch) -> tuple[Tensor, Tensor]:
    """Split a result of `stacked` back into [B, Ta, ...] and [B, Tb, ...]."""
    a, b = both.chunk(2)
    return a[:, : batch.a.mask.shape[1]], b[:, : batch.b.mask.shape[1]]


def read_both(layer: nn.Module, a: Tensor, b: Tensor, batch: PairBatch) -> tuple[Tensor, Tensor]:
    """Apply `layer(words, mask)` to the first and to the second texts, and return both results.

    One call on the joined batch is usually faster than two calls. The exception is on a CPU, when one side is at most
    half as long as the other, as questions are beside their answers. Padding it would then waste too much work.
    """
    shorter, longer = sorted([a.shape[1], b.shape[1]])
    if a.is_cpu and 2 * shorter <= longer:
        return layer(a, batch.a.mask), layer(b, batch.b.mask)
    return unstacked(layer(stacked(a, b), stacked(batch.a.mask, batch.b.mask)), batch)
