"""This module holds one-way and bidirectional LSTMs for padded batches of B texts with T words each."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class LSTM(nn.Module):
    """A one-way LSTM that maps words [B, T, width] to states [B, T, hidden], with zeros on padding."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.onward = nn.LSTM(width, hidden, batch_first=True)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        return _states(self.onward, words) * mask[..., None]


class BiLSTM(nn.Module):
    """A bidirectional LSTM that is built from two one-way LSTMs, or from two of another `kind`, such as `nn.GRU`.

    The backward LSTM reads each text with its real words reversed, so the padding comes last in both directions. This
    gives the same states as a packed sequence, and is much faster on a CPU.
    """

    def __init__(self, width: int, hidden: int, kind: type[nn.LSTM | nn.GRU] = nn.LSTM) -> None:
        super().__init__()
        self.onward = kind(width, hidden, batch_first=True)
        self.backward = kind(width, hidden, batch_first=True)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        """Map words [B, T, width] to states [B, T, 2 * hidden], with the forward half first and zeros on padding."""
        onward, backward = _states(self.onward, words), _states(self.backward, _reversed(words, mask))
        return torch.cat([onward, _reversed(backward, mask)], -1) * mask[..., None]


class ShortcutBiLSTM(nn.Module):
    """A stack of BiLSTMs in which each layer reads the words and all earlier outputs (Nie and Bansal, 2017)."""

    def __init__(self, width: int, hiddens: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            BiLSTM(width + 2 * sum(hiddens[:depth]), hidden) for depth, hidden in enumerate(hiddens)
        )

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        """Map words [B, T, width] to the last layer's states [B, T, 2 * hiddens[-1]]."""
        outputs = [words]
        for layer in self.layers:
            outputs.append(layer(torch.cat(outputs, -1), mask))
        return outputs[-1]


def _states(reader: nn.Module, words: Tensor) -> Tensor:
    # Under bf16 autocast, cuDNN would run the LSTM in fp16 with no loss scaler, and oneDNN would need AVX-512.
    with torch.autocast(words.device.type, enabled=False):
        return reader(words.to(next(reader.parameters()).dtype))[0]


def _reversed(states: Tensor, mask: Tensor) -> Tensor:
    """Reverse the real words of each text, and leave its padding at the end."""
    texts, length = mask.shape
    places = torch.arange(length, device=mask.device)
    mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)
    rows = mirrored + length * torch.arange(texts, device=mask.device)[:, None]
    return states.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, (texts, length))
