"""This module holds the classifier that ISG and its controls share, so that they differ only in its input."""

from torch import nn

from pairzoo.errors import require_positive, require_share


def classifier(inputs: int, hidden: int, outputs: int, dropout: float) -> nn.Sequential:
    """Return a feed-forward network with dropout on its input and one hidden ReLU layer."""
    require_positive("model", hidden=hidden)
    require_share("model", dropout=dropout)
    return nn.Sequential(nn.Dropout(dropout), nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
