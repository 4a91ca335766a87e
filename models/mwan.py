"""MwAN (Tan et al., 2018) lets the second text attend to the first in four ways, and mixes the results.

The authors published no code, so the details follow fastNLP's version. In shapes, B is the number of pairs, Ta and Tb
are the padded lengths of the two texts, and H is the number of units in each GRU direction.
"""

import torch
from torch import Tensor, nn

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.errors import require_positive, require_share

from .encoders import word_encoder
from .layers.attention import masked_softmax
from .layers.bilstm import BiLSTM
from .layers.initial_weights import xavier_initialise
from .layers.sides import stacked, unstacked

_WAYS = 4


class MwAN(Matcher):
    """The multiway attention network."""

    reads_syntax = False
    stand_ins = ("MwAN follows fastNLP's version here, without the paper's contextual (ELMo-like) vectors.",)

    def __init__(
        self, schema: Schema, encoder: str = "spacy", hidden: int = 150, gru_layers: int = 2, dropout: float = 0.3
    ) -> None:
        """
        Args:
            encoder: The source of the word vectors. It is `spacy`, a vector file, a torchtext name or a Hugging Face
                model.
            hidden: The number of units in each GRU direction, and inside most attention layers.
            gru_layers: The number of layers in each of the three BiGRUs.
            dropout: The dropout rate before every BiGRU layer, and before the classifier.
        """
        super().__init__(schema)
        require_positive("model", hidden=hidden, gru_layers=gru_layers)
        require_share("model", dropout=dropout)
        self.encoder, width = word_encoder(encoder, schema), 2 * hidden
        self.encode = _BiGRU(self.encoder.width, hidden, gru_layers, dropout)
        self.scores = MultiwayScores(width, hidden)
        self.gate = nn.Linear(2 * width, 2 * width)
        self.inside = _BiGRU(2 * width, hidden, gru_layers, dropout)
        self.mix = _AttentionPool(width, width)
        self.mixed = _BiGRU(width, hidden, gru_layers, dropout)
        self.pool_a, self.pool_b = _AttentionPool(width, hidden), _AttentionPool(width, hidden)
        self.queries = nn.Parameter(torch.zeros(2, width))  # for `mix` and for `pool_a`
        self.classifier = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, schema.task.outputs)
        )
        # From PyTorch's own weights, all four attentions start uniform, and take several epochs to find equal words.
        xavier_initialise(*(layer for layer in self.children() if layer is not self.encoder))
        nn.init.eye_(self.scores.bilinear.weight)

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded, mask = self.encoder(batch), batch.b.mask
        a, b = unstacked(self.encode(stacked(encoded.a, encoded.b), stacked(batch.a.mask, mask)), batch)
        attention = masked_softmax(self.scores(a, b), batch.a.mask[:, None])  # [4, B, Tb, Ta]
        matched = torch.cat([attention @ a, b.expand(_WAYS, -1, -1, -1)], -1).flatten(0, 1)  # [4B, Tb, 4H]
        ways = self.inside(matched * self.gate(matched).sigmoid(), mask.repeat(_WAYS, 1))
        ways = ways.unflatten(0, (_WAYS, -1)).permute(1, 2, 0, 3)  # [B, Tb, 4, 2H]
        states = self.mixed(self.mix(ways, self.queries[0], mask[..., None]), mask)
        summary = self.pool_a(a, self.queries[1], batch.a.mask)  # [B, 2H]
        logits = self.classifier(self.pool_b(states, summary[:, None], mask))
        return MatcherOutput({"match": logits}, alignment=attention.mean(0).mT * batch.cells)


class MultiwayScores(nn.Module):
    """The concat, bilinear, dot and minus scores [4, B, Tb, Ta] of each word of `b` for each word of `a`."""

    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.concat_a, self.concat_b, self.dot, self.minus = (nn.Linear(width, inner, bias=False) for _ in range(4))
        self.bilinear = nn.Linear(width, width, bias=False)
        self.v = nn.Parameter(torch.empty(3, inner).uniform_(-(inner**-0.5), inner**-0.5))

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        bilinear = self.bilinear(b) @ a.mT
        a, b = a[:, None], b[:, :, None]
        inner = [self.concat_a(a) + self.concat_b(b), self.dot(a * b), self.minus(a) - self.minus(b)]
        concat, dot, minus = ((x.tanh() @ v[:, None])[..., 0] for x, v in zip(inner, self.v.unbind(), strict=True))
        return torch.stack([concat, bilinear, dot, minus])


class _AttentionPool(nn.Module):
    """A layer that averages states [..., N, width], weighted by a softmax of v·tanh(W[state; query])."""

    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.from_state, self.from_query = nn.Linear(width, inner), nn.Linear(width, inner, bias=False)
        self.v = nn.Linear(inner, 1, bias=False)

    def forward(self, states: Tensor, query: Tensor, mask: Tensor) -> Tensor:
        scores = self.v((self.from_state(states) + self.from_query(query)).tanh())[..., 0]
        return (masked_softmax(scores, mask)[..., None] * states).sum(-2)


class _BiGRU(nn.Module):
    def __init__(self, width: int, hidden: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.layers = nn.ModuleList(BiLSTM(2 * hidden if n else width, hidden, nn.GRU) for n in range(layers))

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        for layer in self.layers:
            states = layer(self.dropout(states), mask)
        return states
