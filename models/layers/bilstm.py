"""Bidirectional LSTMs over padded batches."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class BiLSTM(nn.Module):
    """Two one-way LSTMs. The backward one reads each text reversed in place, so padding comes last for both.

    On a CPU this is much faster than a packed sequence, and gives the same states.
    """

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.onward = nn.LSTM(width, hidden, batch_first=True)
        self.backward = nn.LSTM(width, hidden, batch_first=True)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        """[B, T, width] to [B, T, 2 * hidden], forward states first. Zero on padding."""
        words = words.to(next(self.parameters()).dtype)
        # Under bf16 autocast cuDNN's LSTM would run in fp16, with no loss scaler, and oneDNN's needs AVX-512.
        with torch.autocast(words.device.type, enabled=False):
            onward, _ = self.onward(words)
            backward, _ = self.backward(_reversed(words, mask))
        return torch.cat([onward, _reversed(backward, mask)], -1) * mask[..., None]


class ShortcutBiLSTM(nn.Module):
    """Each layer reads the words and the outputs of all earlier layers (Nie and Bansal, 2017)."""

    def __init__(self, width: int, hiddens: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            BiLSTM(width + 2 * sum(hiddens[:depth]), hidden) for depth, hidden in enumerate(hiddens)
        )

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        outputs = [words]
        for layer in self.layers:
            outputs.append(layer(torch.cat(outputs, -1), mask))
        return outputs[-1]


def _reversed(states: Tensor, mask: Tensor) -> Tensor:
    texts, length = mask.shape
    places = torch.arange(length, device=mask.device)
    mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)
    rows = mirrored + length * torch.arange(texts, device=mask.device)[:, None]
    return states.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, (texts, length))
