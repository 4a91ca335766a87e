"""This module sets the weights from which a layer starts to train."""

from torch import nn


def xavier_initialise(*modules: nn.Module) -> None:
    """Give the modules' linear layers Xavier weights.

    They are larger than PyTorch's own, so a learned attention starts further from uniform.
    """
    for layer in (x for module in modules for x in module.modules() if isinstance(x, nn.Linear)):
        nn.init.xavier_uniform_(layer.weight)


def initialise_lstms_as_tensorflow(*modules: nn.Module) -> None:
    """Give the modules' one-layer LSTMs Xavier weights, a forget bias of 1, and other biases of 0.

    The forget bias keeps more of each word's signal, which matters in a deep stack.
    """
    for lstm in (x for module in modules for x in module.modules() if isinstance(x, nn.LSTM)):
        hidden = lstm.hidden_size
        input_weights, state_weights, bias, second_bias = lstm.parameters()
        bound = (6 / (lstm.input_size + hidden + 4 * hidden)) ** 0.5  # TensorFlow joins the two matrices into one
        nn.init.uniform_(input_weights, -bound, bound)
        nn.init.uniform_(state_weights, -bound, bound)
        nn.init.zeros_(bias)
        nn.init.zeros_(second_bias)
        nn.init.ones_(bias[hidden : 2 * hidden])  # the order of the gates is input, forget, cell, output
