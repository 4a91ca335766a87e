"""This module holds the input layer and the alignment block of CAFE (Tay et al., 2018), which CSRAN also uses.

In shapes, B is the number of pairs and T is the padded length of a text. The first texts come before the second texts.
"""

import torch
from torch import Tensor, nn

from pairzoo import PairBatch

from .attention import masked_softmax, soft_alignment
from .characters import CharacterLSTM
from .highway import Highway
from .initial_weights import xavier_initialise
from .sides import stacked, unstacked

COMPARISONS = 6
_TAG_WIDTH = 10


class WordHighway(nn.Module):
    """A highway layer over each word's vector, a BiLSTM's reading of its characters, and an embedding of its tag."""

    def __init__(self, width: int, tags: int, character_hidden: int, hidden: int) -> None:
        super().__init__()
        self.characters = CharacterLSTM(character_hidden, bidirectional=True)
        self.tags = nn.Embedding(tags, _TAG_WIDTH)
        nn.init.xavier_uniform_(self.tags.weight)
        self.highway = Highway(width + self.characters.width + _TAG_WIDTH, hidden)
        xavier_initialise(self.highway)

    def forward(self, words: Tensor, batch: PairBatch) -> Tensor:
        tags = self.tags(stacked(batch.a.tags, batch.b.tags))
        return self.highway(torch.cat([words, self.characters(batch), tags], -1))


class FactorisationMachine(nn.Module):
    """A layer that maps x to the number w₀ + w·x + Σ_{i<j} (v_i·v_j) x_i x_j, in linear time (Rendle, 2010)."""

    def __init__(self, width: int, factors: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, 1)
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)
        self.v = nn.Parameter(nn.init.xavier_uniform_(torch.empty(width, factors)))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return that number [..., 1], and each factor's term z [..., factors]. The sum over i < j is ½ Σ z."""
        z = (x @ self.v).square() - x.square() @ self.v.square()
        return self.linear(x) + z.sum(-1, keepdim=True) / 2, z


class FactorisedAlignment(nn.Module):
    """A block that aligns each word with the other text and with its own, and compresses the comparisons to numbers.

    For each of the two aligned vectors y, a factorisation machine reads each of [x; y], x - y and x ⊙ y.
    """

    def __init__(self, width: int, factors: int, scale_own_scores: bool) -> None:
        super().__init__()
        self.own_scale = width**-0.5 if scale_own_scores else 1
        self.to_other, self.to_own = (nn.Sequential(nn.Linear(width, width, bias=False), nn.ReLU()) for _ in range(2))
        xavier_initialise(self.to_other, self.to_own)
        self.machines = nn.ModuleList(FactorisationMachine(n * width, factors) for n in (2, 1, 1) * 2)

    def forward(self, x: Tensor, mask: Tensor, batch: PairBatch) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Read the words [2B, T, width].

        Returns:
            The six numbers [2B, T, 6], their machines' terms z [2B, T, 6 * factors], each word's alignment with its own
            text [2B, T, width], and the attention that the first text pays to the second.
        """
        keys_a, keys_b = unstacked(self.to_other(x), batch)
        for_a, for_b, attention = soft_alignment(keys_a @ keys_b.mT, *unstacked(x, batch), batch.cells)
        keys = self.to_own(x)
        own = masked_softmax(keys @ keys.mT * self.own_scale, mask[:, None]) @ x
        comparisons = [c for y in (stacked(for_a, for_b), own) for c in (torch.cat([x, y], -1), x - y, x * y)]
        numbers, terms = zip(*(machine(c) for machine, c in zip(self.machines, comparisons, strict=True)), strict=True)
        return torch.cat(numbers, -1), torch.cat(terms, -1), own, attention
