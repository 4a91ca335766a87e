"""From word vectors [B, T, width] to text vectors [B, width], and from two of those to a pair's."""

import torch
from torch import Tensor


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def masked_max(states: Tensor, mask: Tensor) -> Tensor:
    return states.masked_fill(~mask[..., None], -torch.inf).amax(1)


def compared(a: Tensor, b: Tensor) -> Tensor:
    """[a; b; |a - b|; a ⊙ b], the heuristic matching of Mou et al. (2016)."""
    return torch.cat([a, b, (a - b).abs(), a * b], -1)
