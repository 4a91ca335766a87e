"""CAFE (Tay et al., 2018) compresses each word's alignments into a few numbers, which an LSTM reads with the word.

It follows the command that the authors released. In shapes, B is the number of pairs, T is the padded length of a text,
and H is the number of hidden units.
"""

import torch
from torch import nn

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.errors import require_positive, require_share

from .encoders import word_encoder
from .layers.bilstm import LSTM
from .layers.factorised_alignment import COMPARISONS, FactorisationMachine, FactorisedAlignment, WordHighway
from .layers.initial_weights import xavier_initialise
from .layers.pooling import enhanced, masked_max, masked_mean
from .layers.sides import stacked


class CAFE(Matcher):
    """The compare, compress and propagate model, with alignment-factorised encoders."""

    reads_spelling = True

    def __init__(
        self,
        schema: Schema,
        encoder: str = "spacy",
        hidden: int = 200,
        character_hidden: int = 64,
        factors: int = 10,
        classifier: int = 300,
        dropout: float = 0.2,
    ) -> None:
        """
        Args:
            encoder: The source of the word vectors. It is `spacy`, a vector file, a torchtext name or a Hugging Face
                model.
            hidden: The width of the highway layer and of the LSTM.
            character_hidden: The number of units in each direction of the BiLSTM over a word's characters.
            factors: The number of factors in each factorisation machine.
            classifier: The number of units in each of the classifier's two hidden layers.
            dropout: The dropout rate after the highway layer, and before each layer of the classifier.
        """
        super().__init__(schema)
        require_positive("model", hidden=hidden, character_hidden=character_hidden)
        require_positive("model", factors=factors, classifier=classifier)
        require_share("model", dropout=dropout)
        self.encoder, self.dropout = word_encoder(encoder, schema), nn.Dropout(dropout)
        self.words = WordHighway(self.encoder.width, len(schema.inventory.tags), character_hidden, hidden)
        self.align = FactorisedAlignment(hidden, factors, scale_own_scores=False)
        self.compress = FactorisationMachine(COMPARISONS * factors, 4)
        self.lstm = LSTM(2 * hidden + COMPARISONS + 1, hidden)
        self.classifier = nn.Sequential(
            *(nn.Dropout(dropout), nn.Linear(8 * hidden, classifier), nn.ReLU()),
            *(nn.Dropout(dropout), nn.Linear(classifier, classifier), nn.ReLU()),
            nn.Linear(classifier, schema.task.outputs),
        )
        xavier_initialise(self.classifier)

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded, mask = self.encoder(batch), stacked(batch.a.mask, batch.b.mask)
        words = self.dropout(self.words(stacked(encoded.a, encoded.b), batch))  # [2B, T, H]
        numbers, terms, own, attention = self.align(words, mask, batch)
        states = self.lstm(torch.cat([words, numbers, own, self.compress(terms)[0]], -1), mask)
        texts = torch.cat([masked_mean(states, mask), masked_max(states, mask)], -1)  # [2B, 2H]
        return MatcherOutput({"match": self.classifier(enhanced(*texts.chunk(2)))}, alignment=attention)
