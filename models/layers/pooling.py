"""This module pools word vectors [B, T, width] into text vectors [B, width], and combines two text vectors.

B is the number of texts, and T is their padded length. A mask [B, T] is true for real words.
"""

import torch
from torch import Tensor


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def masked_max(states: Tensor, mask: Tensor) -> Tensor:
    return states.masked_fill(~mask[..., None], -torch.inf).amax(1)


def last(states: Tensor, mask: Tensor) -> Tensor:
    """Return the state of each text's last word, or zeros if it has no word."""
    is_last = torch.arange(mask.shape[1], device=mask.device) == mask.sum(1, keepdim=True) - 1
    return (states * is_last[..., None]).sum(1)


def final_states(states: Tensor, mask: Tensor) -> Tensor:
    """Return the state in which each direction of a BiLSTM ends: the forward one, and then the backward one."""
    onward, backward = states.chunk(2, -1)
    return torch.cat([last(onward, mask), backward[:, 0]], -1)


def enhanced(a: Tensor, b: Tensor) -> Tensor:
    """Return the concatenation [a; b; a - b; a ⊙ b]. Unlike `compared`, it keeps the sign of the difference."""
    return torch.cat([a, b, a - b, a * b], -1)


def compared(a: Tensor, b: Tensor) -> Tensor:
    """Return the concatenation [a; b; |a - b|; a ⊙ b], which is the heuristic matching of Mou et al. (2016)."""
    return torch.cat([a, b, (a - b).abs(), a * b], -1)
