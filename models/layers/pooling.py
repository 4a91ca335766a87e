"""This module pools word vectors [B, T, width] into text vectors [B, width], and combines two text vectors.

B is the number of texts, and T is their padded length. A mask [B, T] is true for real words.
"""

import torch
from torch import Tensor


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def masked_max(states: Tensor, mask: Tensor) -> Tensor:
    return states.masked_fill(~mask[..., None], -torch.inf).amax(1)


def compared(a: Tensor, b: Tensor) -> Tensor:
    """Return the concatenation [a; b; |a - b|; a ⊙ b], which is the heuristic matching of Mou et al. (2016)."""
    return torch.cat([a, b, (a - b).abs(), a * b], -1)
