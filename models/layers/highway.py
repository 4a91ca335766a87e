"""This module holds the highway layer (Srivastava et al., 2015)."""

from torch import Tensor, nn


class Highway(nn.Module):
    """A layer that computes g ⊙ ReLU(Wx) + (1 - g) ⊙ x, with the gate g = σ(W'x). If need be, a third map resizes x."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.transform, self.gate = nn.Linear(inputs, outputs), nn.Linear(inputs, outputs)
        self.resize = nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        gate = self.gate(x).sigmoid()
        return gate * self.transform(x).relu() + (1 - gate) * self.resize(x)
