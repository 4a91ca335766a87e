"""Soft alignment of two texts, as DecAtt, ESIM and RE2 use it."""

import torch
from torch import Tensor


def soft_alignment(scores: Tensor, a: Tensor, b: Tensor, cells: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """From scores [B, Ta, Tb]: what b offers each word of a, what a offers each word of b, and a's attention."""
    scores = scores.masked_fill(~cells, torch.finfo(scores.dtype).min)
    a_to_b, b_to_a = scores.softmax(2) * cells, scores.softmax(1) * cells
    return a_to_b @ b, b_to_a.mT @ a, a_to_b
