"""This module computes attention over padded texts, and the soft alignment of two texts.

In shapes, B is the number of pairs, and Ta and Tb are the padded lengths of the two texts.
"""

import torch
from torch import Tensor


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Return a softmax over the last axis, which gives no weight to the places where `mask` is false."""
    return scores.masked_fill(~mask, torch.finfo(scores.dtype).min).softmax(-1) * mask


def soft_alignment(scores: Tensor, a: Tensor, b: Tensor, cells: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Align each word with an attention-weighted mean of the other text's words.

    Args:
        scores: The unnormalised score of each word pair, [B, Ta, Tb].
        a: The first text's vectors, [B, Ta, width].
        b: The second text's vectors, [B, Tb, width].
        cells: A mask [B, Ta, Tb] that is true where neither word is padding.

    Returns:
        The mean of `b` for each word of `a` [B, Ta, width], the mean of `a` for each word of `b` [B, Tb, width], and
        the attention that each word of `a` pays to `b` [B, Ta, Tb].
    """
    scores = scores.masked_fill(~cells, torch.finfo(scores.dtype).min)
    a_to_b, b_to_a = scores.softmax(2) * cells, scores.softmax(1) * cells
    return a_to_b @ b, b_to_a.mT @ a, a_to_b
