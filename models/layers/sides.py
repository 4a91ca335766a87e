"""This module joins the two texts of each pair into one batch, for layers that read both with the same weights.

For B pairs, the joined batch holds the B first texts and then the B second texts. Ta and Tb are the padded lengths of
the first and the second texts.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairzoo.data.batch import PairBatch, Texts

_WORDS_WORTH_A_CALL = 150  # a call of mPWIM's LSTMs costs about as much as this many more words


def stacked(a: Tensor, b: Tensor) -> Tensor:
    """Pad `a` [B, Ta, ...] and `b` [B, Tb, ...] with zeros to one length, and join them as [2B, max(Ta, Tb), ...]."""
    length = (a.shape[1] + b.shape[1] + abs(a.shape[1] - b.shape[1])) // 2  # an export would freeze the choice of `max`
    return torch.cat([_padded(a, length), _padded(b, length)])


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
    Prediction on a CPU also reads a repeated text only once.
    """
    if a.is_cpu and not (layer.training or torch.is_grad_enabled() or torch.jit.is_tracing()):
        return unstacked(_read_distinct(layer, stacked(a, b), stacked(batch.a.mask, batch.b.mask)), batch)
    shorter, longer = sorted([a.shape[1], b.shape[1]])
    if a.is_cpu and 2 * shorter <= longer:
        return layer(a, batch.a.mask), layer(b, batch.b.mask)
    return unstacked(layer(stacked(a, b), stacked(batch.a.mask, batch.b.mask)), batch)


def _padded(x: Tensor, length: int) -> Tensor:
    return F.pad(x, (0, 0) * (x.dim() - 2) + (0, length - x.shape[1]))


def _read_distinct(layer: nn.Module, words: Tensor, mask: Tensor) -> Tensor:
    """Return `layer(words, mask)`, but read each distinct row once, and read short rows apart from long ones."""
    lengths, first_rows = mask.sum(1).tolist(), dict[bytes, int]()
    contents = words.contiguous().view(torch.uint8).numpy()
    sources = [first_rows.setdefault(contents[row, :length].tobytes(), row) for row, length in enumerate(lengths)]
    rows = sorted(first_rows.values(), key=lengths.__getitem__)
    parts = []
    for group in _short_and_long(rows, lengths):
        longest = lengths[group[-1]]
        parts.append(_padded(layer(words[group, :longest], mask[group, :longest]), mask.shape[1]))
    places = {row: place for place, row in enumerate(rows)}
    return torch.cat(parts)[[places[row] for row in sources]]


def _short_and_long(rows: list[int], lengths: list[int]) -> list[list[int]]:
    """Split rows, which are sorted by length, wherever that saves more padding than another call costs."""
    savings = [count * (lengths[rows[-1]] - lengths[row]) for count, row in enumerate(rows, 1)]
    if max(savings) <= _WORDS_WORTH_A_CALL:
        return [rows]
    count = savings.index(max(savings)) + 1
    return _short_and_long(rows[:count], lengths) + _short_and_long(rows[count:], lengths)
