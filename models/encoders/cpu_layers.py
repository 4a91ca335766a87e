"""This module holds faster CPU versions of `Linear` and `Dropout`, where a transformer spends most of its time."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairzoo.machine import processor_facts

_FEWEST_ROWS = 64  # with fewer input rows, a convolution is no faster
_LEVELS = 2**16  # the number of values that one element's 16 random bits can take


def speed_up(model: nn.Module) -> None:
    """Switch the model's `Linear` and `Dropout` layers to the faster versions, in place.

    Linear layers are switched only on processors where MKL is slow. Only a layer's class changes. Its parameters and
    their names stay the same, so checkpoints can move between machines.
    """
    for layer in model.modules():
        if type(layer) is nn.Linear and _mkl_is_slow():
            layer.__class__ = ConvolvingLinear
        elif type(layer) is nn.Dropout:
            layer.__class__ = ThriftyDropout


class ConvolvingLinear(nn.Linear):
    """A linear layer that computes its product as a 1×1 convolution, which torch runs with oneDNN instead of MKL."""

    def forward(self, input: Tensor) -> Tensor:
        # An export traces the plain product, which fits every shape and can be quantised.
        if torch.jit.is_tracing() or input.device.type != "cpu" or input.numel() < _FEWEST_ROWS * self.in_features:
            return super().forward(input)
        if torch.is_autocast_enabled("cpu"):  # a product in bfloat16 goes to oneDNN already
            return super().forward(input)
        # On one thread, as under torchrun, torch uses oneDNN only for a batch of 16 images or more.
        images = 16 if torch.get_num_threads() == 1 and input.numel() % (16 * self.in_features) == 0 else 1
        image = input.reshape(images, -1, 1, self.in_features).permute(0, 3, 1, 2)  # channels last: no copy
        kernel = self.weight.view(self.out_features, 1, 1, -1).permute(0, 3, 1, 2)
        return F.conv2d(image, kernel, self.bias).permute(0, 2, 3, 1).reshape(*input.shape[:-1], -1)


class ThriftyDropout(nn.Dropout):
    """A faster CPU dropout, in which one 64-bit random number masks four elements.

    This saves time because a CPU draws random numbers one at a time, on one core.
    """

    def forward(self, input: Tensor) -> Tensor:
        if input.device.type != "cpu" or not self.training or not 0 < self.p < 1:
            return super().forward(input)
        bits = torch.empty(-(-input.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        kept = bits.view(torch.int16)[: input.numel()].view(input.shape) >= round((self.p - 0.5) * _LEVELS)
        return input * kept.to(input.dtype).div_(1 - self.p)


@cache
def _mkl_is_slow() -> bool:
    """Return whether this is an AMD processor with AVX-512, and torch has both MKL and oneDNN.

    On such a processor MKL leaves AVX-512 unused, and runs at half of oneDNN's speed.
    """
    has_both = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
    is_amd = processor_facts().get("vendor_id") == "AuthenticAMD"
    return has_both and is_amd and torch.backends.cpu.get_cpu_capability() == "AVX512"
