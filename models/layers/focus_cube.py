"""This module computes the similarity cube and its focus layer (He and Lin, 2016).

The cube compares every word of one text with every word of the other. It applies three measures to four views of the
words' BiLSTM states, which gives the 12 channels in `CHANNEL_NAMES`. The focus layer then emphasises the word pairs
that match best.

In shapes, B is the number of pairs, T, Ta and Tb are padded text lengths, and H is the number of units in each LSTM
direction.
"""

import torch
from torch import Tensor

SUMMED_COSINE, SUMMED_DISTANCE = 10, 11
CHANNEL_NAMES = [
    f"{measure} of {view} states"
    for view in ("concatenated", "forward", "backward", "summed")
    for measure in ("dot product", "cosine", "distance")
]
CHANNELS = len(CHANNEL_NAMES) + 1
_UNFOCUSED = 0.1
_EPSILON = 1e-8  # added under each square root, whose gradient at zero is infinite


def focus_cube(a: Tensor, b: Tensor, cells: Tensor) -> Tensor:
    """Return the focus cube [B, 13, Ta, Tb] of the BiLSTM states `a` [B, Ta, 2H] and `b` [B, Tb, 2H].

    The words are matched greedily twice, by the cosine and by the distance of their summed states. A word pair that
    either matching picks keeps its similarities, and all other pairs are scaled to a tenth.

    `cells` [B, Ta, Tb] is true where neither word is padding. The last channel is that mask, and every channel is 0 on
    padding.
    """
    cube = similarity_cube(a, b)
    picked = greedy_matching(
        torch.cat([cube[:, SUMMED_COSINE], -cube[:, SUMMED_DISTANCE]]).detach(), cells.repeat(2, 1, 1)
    )
    in_focus = torch.logical_or(*picked.chunk(2))
    weights = cells * torch.full_like(cube[:, 0], _UNFOCUSED).masked_fill(in_focus, 1)
    return torch.cat([cube * weights[:, None], cells[:, None]], 1).to(a.dtype)


def similarity_cube(a: Tensor, b: Tensor) -> Tensor:
    """Return the 12 similarities [B, 12, Ta, Tb] of each word pair, in the order of `CHANNEL_NAMES`.

    They are the dot product, cosine and Euclidean distance of the concatenated, forward, backward and summed states.
    All come from one matrix product. That product is in float64, because the squared distance |x|² + |y|² - 2x·y loses
    its precision when the states x and y are nearly equal.
    """
    exact = torch.float32 if a.device.type == "mps" else torch.float64  # Apple's GPUs have no float64
    a, b = (states.to(exact).unflatten(-1, (2, -1)) for states in (a, b))  # [B, T, 2, H]
    dots = _views(torch.einsum("bidh,bjeh->bdeij", a, b))  # [B, 4, Ta, Tb]
    squares_a, squares_b = _squares(a)[..., None], _squares(b)[..., None, :]
    cosines = dots * (squares_a + _EPSILON).rsqrt() * (squares_b + _EPSILON).rsqrt()
    distances = ((squares_a + squares_b - 2 * dots).clamp(min=0) + _EPSILON).sqrt()
    return torch.stack([dots, cosines, distances], 2).flatten(1, 2)


def _views(products: Tensor) -> Tensor:
    """Combine the dot products between LSTM directions [B, 2, 2, ...] into those of the four views [B, 4, ...]."""
    onward, backward = products[:, 0, 0], products[:, 1, 1]
    return torch.stack([onward + backward, onward, backward, products.sum((1, 2))], 1)


def _squares(states: Tensor) -> Tensor:
    """Return the squared norms of the four views of each state."""
    onward, backward = states.square().sum(-1).unbind(-1)
    return torch.stack([onward + backward, onward, backward, states.sum(2).square().sum(-1)], 1)  # [B, 4, T]


@torch.jit.script_if_tracing  # so that an export keeps the loop
def greedy_matching(scores: Tensor, cells: Tensor) -> Tensor:
    """Match words one to one, best score first, and return the chosen word pairs as a mask [B, Ta, Tb].

    Each row and each column of `scores` is chosen at most once, and only where `cells` is true. Each round chooses one
    word pair in all B pairs at once.
    """
    pairs, rows, columns = scores.size(0), scores.size(1), scores.size(2)
    scores = scores.masked_fill(~cells, -torch.inf)
    picks = torch.zeros_like(scores).view(pairs, -1)
    for _ in range(min(rows, columns)):
        best, cell = scores.view(pairs, -1).max(1, keepdim=True)
        picks.scatter_add_(1, cell, (best > -torch.inf).to(picks.dtype))  # a short pair runs out of cells early
        scores.scatter_(1, (cell // columns)[:, None].expand(pairs, 1, columns), -torch.inf)
        scores.scatter_(2, (cell % columns)[:, None].expand(pairs, rows, 1), -torch.inf)
    return picks.view(pairs, rows, columns) > 0
