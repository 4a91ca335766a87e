"""CSRAN (Tay et al., 2018) stacks BiLSTMs, and aligns two words by their best match in any two of the layers.

In shapes, B is the number of pairs, T is the padded length of a text, L is the number of layers, and H is the number
of units in each LSTM direction.
"""

import torch
from torch import Tensor, nn

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.errors import require_positive, require_share

from .encoders import word_encoder
from .layers.attention import soft_alignment
from .layers.bilstm import BiLSTM
from .layers.factorised_alignment import COMPARISONS, FactorisedAlignment, WordHighway
from .layers.highway import Highway
from .layers.initial_weights import initialise_lstms_as_tensorflow, xavier_initialise
from .layers.pooling import enhanced
from .layers.sides import stacked, unstacked


class CSRAN(Matcher):
    """The co-stack residual affinity network. CAFE's alignment block comes before each of its stacked BiLSTMs."""

    reads_spelling = True

    def __init__(
        self,
        schema: Schema,
        encoder: str = "spacy",
        hidden: int = 200,
        character_hidden: int = 64,
        lstm_layers: int = 3,
        factors: int = 32,
        classifier: int = 300,
        dropout: float = 0.2,
    ) -> None:
        """
        Args:
            encoder: The source of the word vectors. It is `spacy`, a vector file, a torchtext name or a Hugging Face
                model.
            hidden: The width of the highway layer, and the number of units in each LSTM direction.
            character_hidden: The number of units in each direction of the BiLSTM over a word's characters.
            lstm_layers: The number of stacked BiLSTMs that encode the words.
            factors: The number of factors in each factorisation machine.
            classifier: The width of the classifier's two highway layers.
            dropout: The dropout rate before every BiLSTM, and before the classifier's highway layers.
        """
        super().__init__(schema)
        require_positive("model", hidden=hidden, character_hidden=character_hidden, lstm_layers=lstm_layers)
        require_positive("model", factors=factors, classifier=classifier)
        require_share("model", dropout=dropout)
        self.encoder, self.dropout = word_encoder(encoder, schema), nn.Dropout1d(dropout)
        self.words = WordHighway(self.encoder.width, len(schema.inventory.tags), character_hidden, hidden)
        widths = [hidden] + [2 * hidden] * (lstm_layers - 1)
        self.blocks = nn.ModuleList(FactorisedAlignment(width, factors, scale_own_scores=True) for width in widths)
        self.stack = nn.ModuleList(BiLSTM(width + COMPARISONS, hidden) for width in widths)
        self.aggregate = nn.ModuleList(BiLSTM(width, hidden) for width in (8 * hidden * lstm_layers, 2 * hidden))
        self.classifier = nn.Sequential(
            *(nn.Dropout(dropout), Highway(8 * hidden, classifier)),
            *(nn.Dropout(dropout), Highway(classifier, classifier)),
            nn.Linear(classifier, schema.task.outputs),
        )
        xavier_initialise(self.classifier)
        initialise_lstms_as_tensorflow(self.stack, self.aggregate)

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded, mask = self.encoder(batch), stacked(batch.a.mask, batch.b.mask)
        states, layers = self.words(stacked(encoded.a, encoded.b), batch), []
        for block, bilstm in zip(self.blocks, self.stack, strict=True):
            states = bilstm(self._dropped(torch.cat([states, block(states, mask, batch)[0]], -1)), mask)
            layers.append(states)
        joined = torch.cat(layers, -1)  # [2B, T, 2HL]
        scores = co_stack_affinity(*unstacked(torch.stack(layers, 2), batch))
        for_a, for_b, attention = soft_alignment(scores, *unstacked(joined, batch), batch.cells)
        states = enhanced(stacked(for_a, for_b), joined)
        for bilstm in self.aggregate:
            states = bilstm(self._dropped(states), mask)
        return MatcherOutput({"match": self.classifier(enhanced(*states.sum(1).chunk(2)))}, alignment=attention)

    def _dropped(self, states: Tensor) -> Tensor:
        """Apply variational dropout, which drops the same features of every word of a text."""
        return self.dropout(states.mT).mT


def co_stack_affinity(a: Tensor, b: Tensor) -> Tensor:
    """Return the highest dot product [B, Ta, Tb] between any layers of two words, for states [B, T, L, 2H]."""
    return torch.einsum("bipd,bjqd->bijpq", a, b).amax((3, 4))
