"""The similarity cube and its focus layer (He and Lin, 2016). B pairs of Ta and Tb words, H hidden units."""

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
_EPSILON = 1e-8  # under each square root, whose slope at zero is infinite


def focus_cube(a: Tensor, b: Tensor, cells: Tensor) -> Tensor:
    """BiLSTM states [B, T, 2H] to [B, 13, Ta, Tb]. The last channel is 1 on real `cells`; padding is all 0."""
    cube = similarity_cube(a, b)
    picked = greedy_matching(
        torch.cat([cube[:, SUMMED_COSINE], -cube[:, SUMMED_DISTANCE]]).detach(), cells.repeat(2, 1, 1)
    )
    in_focus = torch.logical_or(*picked.chunk(2))
    weights = cells * torch.full_like(cube[:, 0], _UNFOCUSED).masked_fill(in_focus, 1)
    return torch.cat([cube * weights[:, None], cells[:, None]], 1).to(a.dtype)


def similarity_cube(a: Tensor, b: Tensor) -> Tensor:
    """[B, 12, Ta, Tb]: dot product, cosine and distance of the concatenated, forward, backward and summed states.

    All come from one matrix product. It is in float64, because |x|² + |y|² - 2x·y cancels near zero.
    """
    exact = torch.float32 if a.device.type == "mps" else torch.float64  # Apple's GPUs have no float64
    a, b = (states.to(exact).unflatten(-1, (2, -1)) for states in (a, b))  # [B, T, 2, H]
    dots = _views(torch.einsum("bidh,bjeh->bdeij", a, b))  # [B, 4, Ta, Tb]
    squares_a, squares_b = _squares(a)[..., None], _squares(b)[..., None, :]
    cosines = dots * (squares_a + _EPSILON).rsqrt() * (squares_b + _EPSILON).rsqrt()
    distances = ((squares_a + squares_b - 2 * dots).clamp(min=0) + _EPSILON).sqrt()
    return torch.stack([dots, cosines, distances], 2).flatten(1, 2)


def _views(products: Tensor) -> Tensor:
    """Products by direction [B, 2, 2, ...] to those of the four views of a state [B, 4, ...]."""
    onward, backward = products[:, 0, 0], products[:, 1, 1]
    return torch.stack([onward + backward, onward, backward, products.sum((1, 2))], 1)


def _squares(states: Tensor) -> Tensor:
    onward, backward = states.square().sum(-1).unbind(-1)
    return torch.stack([onward + backward, onward, backward, states.sum(2).square().sum(-1)], 1)  # [B, 4, T]


def greedy_matching(scores: Tensor, cells: Tensor) -> Tensor:
    """Picks cells of [B, Ta, Tb], best first, each row and column at most once; all B pairs in step."""
    pairs, rows, columns = scores.shape
    scores = scores.masked_fill(~cells, -torch.inf)
    pair = torch.arange(pairs, device=scores.device)
    picked = torch.zeros_like(cells)
    taken = scores.new_full((), -torch.inf)  # a Python number would be copied to a GPU in every round
    for _ in range(min(rows, columns)):
        best, cell = scores.flatten(1).max(1)
        row, column = cell // columns, cell % columns
        picked[pair, row, column] |= best > -torch.inf  # a short pair runs out of cells early
        scores[pair, row] = scores[pair, :, column] = taken
    return picked
