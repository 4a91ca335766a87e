"""This module holds the 19-layer CNN that reads the focus cube, a stack of word similarity matrices, as an image.

The count of 19 includes the ReLU, pooling and softmax layers. In shapes, B is the number of pairs, and Ta and Tb are
the padded lengths of the two texts.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class CubeCNN(nn.Module):
    """A CNN with five 3×3 convolutions, each with ReLU and 2×2 max-pooling, and then a classifier.

    The original network reads a square of fixed size. This one masks the padding at every level and ends in global
    max-pooling. It therefore computes only the Ta × Tb area that a batch needs, and accepts texts of any length.
    """

    def __init__(self, inputs: int, outputs: int, residual: bool) -> None:
        super().__init__()
        widths = [inputs, 128, 164, 192, 192, 128]
        self.convolutions = nn.ModuleList(nn.Conv2d(widths[n], widths[n + 1], 3, padding=1) for n in range(5))
        # The skip with the key n runs from the input of convolution n - 1 to the output of convolution n.
        self.skips = nn.ModuleDict(
            {str(n): nn.Conv2d(widths[n - 1], widths[n + 1], 3, stride=2, padding=1) for n in (1, 3) if residual}
        )
        self.classifier = nn.Sequential(nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, outputs))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, cube: Tensor, cells: Tensor) -> Tensor:
        """Return the logits [B, outputs] for a `cube` [B, inputs, Ta, Tb].

        `cells` [B, Ta, Tb] is true where neither word is padding. The cube must be zero everywhere else.
        """
        levels = [cube.contiguous(memory_format=torch.channels_last)]
        mask = cells[:, None]
        for n, convolution in enumerate(self.convolutions):
            image = convolution(levels[n])
            if str(n) in self.skips:
                # In bfloat16, oneDNN gives a strided convolution wrong gradients on an image that is one cell wide.
                with torch.autocast("cpu", enabled=False):
                    skip, source = self.skips[str(n)], levels[n - 1]
                    image = image + skip(source.to(next(skip.parameters()).dtype) if source.is_cpu else source)
            # ReLU commutes with max-pooling and is cheaper after it. Its floor of 0 makes the masked zeros harmless.
            levels.append(F.max_pool2d(image * mask, 2, ceil_mode=True).relu())
            mask = mask[..., ::2, ::2]
        return self.classifier(levels[-1].amax((2, 3)))
