"""From the association graph's last layer [B, Ta, Tb, width] to a vector of fixed size, for equation 5.

A readout's `axis` [width] turns a node into the one number that is drawn for it. It is given `rising`, the
direction in which a node moves when its affinity rises, because training leaves the sign of S open.
"""

import torch
from torch import Tensor, nn

from pairzoo.data.batch import PairBatch

from .pooling import masked_max, masked_mean


class FlattenedSquare(nn.Module):
    """The authors' way: S, padded to a fixed square, into a linear layer. Only its corner is computed."""

    def __init__(self, width: int, max_words: int, outputs: int = 64) -> None:
        super().__init__()
        self.outputs = outputs
        self.to_scalar = nn.Linear(width, 1)
        self.weight = nn.Parameter(torch.empty(max_words, max_words, outputs).uniform_(-1, 1) / max_words)

    def forward(self, nodes: Tensor, batch: PairBatch) -> Tensor:
        correspondence = self.to_scalar(nodes).squeeze(-1) * batch.cells
        _, rows, columns = correspondence.shape
        return correspondence.flatten(1) @ self.weight[:rows, :columns].flatten(0, 1)

    def axis(self, rising: Tensor) -> Tensor:
        return self.to_scalar.weight[0] * (self.to_scalar.weight[0] @ rising).sign()


class PooledMatches(nn.Module):
    """In each channel: each word's best match, then their mean and their minimum, in both directions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.outputs = 4 * width

    def forward(self, nodes: Tensor, batch: PairBatch) -> Tensor:
        real = nodes.masked_fill(~batch.cells[..., None], torch.finfo(nodes.dtype).min)
        features = []
        for best, mask in [(real.amax(2), batch.a.mask), (real.amax(1), batch.b.mask)]:
            features += [masked_mean(best, mask), -masked_max(-best, mask)]
        return torch.cat(features, -1)

    def axis(self, rising: Tensor) -> Tensor:
        """It reads every channel, so this one undoes the lift: without messages, S would be P."""
        return rising / rising.square().sum()
