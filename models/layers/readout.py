"""This module holds ISG's readouts, which turn the final nodes [B, Ta, Tb, width] into a vector of fixed size.

The classifier reads that vector (equation 5 of Xu et al., 2022). B is the number of pairs, Ta and Tb are the padded
lengths of the two texts, and width is the number of features of a node.

Each readout also has an `axis` method, which serves only to draw the alignment. It returns a vector [width] that
projects a node's features to one number. Those numbers form the correspondence matrix S [B, Ta, Tb]. Training does not
determine the sign of S, so `axis` takes `rising`, the direction in which a node's features move when its affinity
rises, and returns a vector that agrees with it.
"""

import torch
from torch import Tensor, nn

from pairzoo.data.batch import PairBatch

from .pooling import masked_max, masked_mean


class FlattenedSquare(nn.Module):
    """The authors' readout, which pads the correspondence matrix S to a fixed square and applies a linear layer.

    The padding is zero, so only the Ta × Tb corner of the square is computed.
    """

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
        """Return the learned projection to S, with its sign flipped if it points against `rising`."""
        return self.to_scalar.weight[0] * (self.to_scalar.weight[0] @ rising).sign()


class PooledMatches(nn.Module):
    """A readout that finds each word's best match in the other text, and pools those values over the words.

    For each feature and each of the two texts, it returns the mean and the minimum of the best matches.
    """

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
        """Return the projection that reverses `lift`, the layer that expands a node's affinity into features.

        This readout uses every feature, so it has no single value per node to draw. With this projection, S would equal
        the nodes' starting values if the graph layers changed nothing.
        """
        return rising / rising.square().sum()
