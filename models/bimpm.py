"""BiMPM (Wang et al., 2017) matches each word against the other text from several perspectives.

In shapes, B is the number of pairs, T is the padded length of a text, H is the number of units in each LSTM direction,
and K is the number of perspectives.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.errors import require_positive, require_share

from .encoders import word_encoder
from .layers.bilstm import BiLSTM
from .layers.characters import CharacterLSTM
from .layers.pooling import final_states
from .layers.sides import stacked

_STRATEGIES = 4
_BELOW_ANY_COSINE = -2


class BiMPM(Matcher):
    """The bilateral multi-perspective matching model. Both texts share all weights."""

    reads_syntax = False
    reads_spelling = True

    def __init__(
        self,
        schema: Schema,
        encoder: str = "spacy",
        hidden: int = 100,
        character_hidden: int = 50,
        perspectives: int = 20,
        dropout: float = 0.1,
    ) -> None:
        """
        Args:
            encoder: The source of the word vectors. It is `spacy`, a vector file, a torchtext name or a Hugging Face
                model.
            hidden: The number of units in each direction of the two BiLSTMs.
            character_hidden: The number of units in the LSTM over a word's characters.
            perspectives: The number of cosines that each way of matching computes.
            dropout: The dropout rate before every layer.
        """
        super().__init__(schema)
        require_positive("model", hidden=hidden, character_hidden=character_hidden, perspectives=perspectives)
        require_share("model", dropout=dropout)
        self.encoder, self.dropout = word_encoder(encoder, schema), nn.Dropout(dropout)
        self.characters = CharacterLSTM(character_hidden, bidirectional=False, characters=10)
        self.context = BiLSTM(self.encoder.width + character_hidden, hidden)
        self.directions = nn.ModuleList(MultiPerspective(hidden, perspectives) for _ in range(2))
        self.aggregate = BiLSTM(2 * _STRATEGIES * perspectives, hidden)
        self.classifier = nn.Sequential(
            *(nn.Dropout(dropout), nn.Linear(4 * hidden, 2 * hidden), nn.Tanh()),
            *(nn.Dropout(dropout), nn.Linear(2 * hidden, schema.task.outputs)),
        )

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded, mask = self.encoder(batch), stacked(batch.a.mask, batch.b.mask)
        words = torch.cat([stacked(encoded.a, encoded.b), self.characters(batch)], -1)
        states = self.dropout(self.context(self.dropout(words), mask))  # [2B, T, 2H]
        others, other_mask = _swapped(states), _swapped(mask)
        halves = (x.chunk(2, -1) for x in (states, others, final_states(others, other_mask)))
        matches = [match(*half, other_mask) for match, *half in zip(self.directions, *halves, strict=True)]
        texts = final_states(self.aggregate(self.dropout(torch.cat(matches, -1)), mask), mask)  # [2B, 2H]
        return MatcherOutput({"match": self.classifier(torch.cat(texts.chunk(2), -1))})


class MultiPerspective(nn.Module):
    """The four ways of matching, for one LSTM direction. Each computes f(u, v)_k = cos(W_k ⊙ u, W_k ⊙ v)."""

    def __init__(self, hidden: int, perspectives: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.empty(_STRATEGIES, perspectives, hidden).uniform_(-0.2, 0.2))

    def forward(self, words: Tensor, others: Tensor, final: Tensor, mask: Tensor) -> Tensor:
        """Match `words` [B, T, H] with `others`, whose final state and mask are given, and return [B, T, 4K]."""
        full, pooled, attentive, best = self.weights.unbind()
        padding = ~mask[:, None]
        cosines = _unit(words) @ _unit(others).mT  # [B, T, T]
        closest = cosines.masked_fill(padding, _BELOW_ANY_COSINE).argmax(-1)
        each = _unit(words[:, None] * pooled[:, None]) @ _unit(others[:, None] * pooled[:, None]).mT  # [B, K, T, T]
        matches = [
            _cosines(words, final[:, None], full),
            each.masked_fill(padding[:, None], _BELOW_ANY_COSINE).amax(-1).mT,
            # The paper divides by the sum of the cosines, which may be 0. Only its sign matters to a cosine.
            _cosines(words, cosines @ others, attentive) * torch.where(cosines.sum(-1, keepdim=True) < 0, -1, 1),
            _cosines(words, others.gather(1, closest[..., None].expand_as(words)), best),
        ]
        return torch.cat(matches, -1)


def _cosines(u: Tensor, v: Tensor, weights: Tensor) -> Tensor:
    """Return f(u, v) [..., K], without building the weighted vectors: (W ⊙ u)·(W ⊙ v) equals (u ⊙ v)·W²."""
    dot, u_square, v_square = (x @ weights.square().mT for x in (u * v, u * u, v * v))
    exact = torch.promote_types(dot.dtype, torch.float32)
    return dot * (u_square.to(exact) * v_square + 1e-20).rsqrt()


def _unit(x: Tensor) -> Tensor:
    return F.normalize(x, dim=-1, eps=1e-6)


def _swapped(both: Tensor) -> Tensor:
    """Put the second texts before the first texts, so that each row holds the other text of its pair."""
    return torch.cat(both.chunk(2)[::-1])
