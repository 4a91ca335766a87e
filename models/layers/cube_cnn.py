"""The 19-layer network that reads the focus cube as an image. The count includes ReLU, pooling and softmax."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class CubeCNN(nn.Module):
    """Five 3×3 convolutions, each with ReLU and 2×2 max-pooling, then a hidden layer and the output.

    The original reads a fixed square. This is masked at every level and ends in a global maximum, so it
    computes only on the corner that a batch occupies, and texts of any length fit.
    """

    def __init__(self, inputs: int, outputs: int, residual: bool) -> None:
        super().__init__()
        widths = [inputs, 128, 164, 192, 192, 128]
        self.convolutions = nn.ModuleList(nn.Conv2d(widths[n], widths[n + 1], 3, padding=1) for n in range(5))
        # Keyed by the convolution whose output a skip joins; it starts one convolution earlier.
        self.skips = nn.ModuleDict(
            {str(n): nn.Conv2d(widths[n - 1], widths[n + 1], 3, stride=2, padding=1) for n in (1, 3) if residual}
        )
        self.classifier = nn.Sequential(nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, outputs))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, cube: Tensor, cells: Tensor) -> Tensor:
        """`cube` is [B, inputs, Ta, Tb], and zero outside the real `cells` [B, Ta, Tb]."""
        levels = [cube.contiguous(memory_format=torch.channels_last)]
        mask = cells[:, None]
        for n, convolution in enumerate(self.convolutions):
            image = convolution(levels[n])
            if str(n) in self.skips:
                image = image + self.skips[str(n)](levels[n - 1])
            # ReLU commutes with the maximum, and is cheaper after it. A masked 0 then changes nothing.
            levels.append(F.max_pool2d(image * mask, 2, ceil_mode=True).relu())
            mask = mask[..., ::2, ::2]
        return self.classifier(levels[-1].amax((2, 3)))
