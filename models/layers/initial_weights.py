"""This module sets the weights from which a layer starts to train."""

from torch import nn


def xavier_initialise(*modules: nn.Module) -> None:
    """Give the modules' linear layers Xavier weights.

    They are larger than PyTorch's own, so a learned attention starts further from uniform.
    """
    for layer in (x for module in modules for x in module.modules() if isinstance(x, nn.Linear)):
        nn.init.xavier_uniform_(layer.weight)
