"""SSE (Nie and Bansal, 2017) encodes each text separately with a shortcut-stacked BiLSTM.

In shapes, B is the number of pairs, and H is the number of units in each direction of the last BiLSTM layer.
"""

from torch import nn

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.errors import require_positive, require_share

from .encoders import word_encoder
from .layers.bilstm import ShortcutBiLSTM
from .layers.pooling import compared, masked_max
from .layers.sides import stacked


class SSE(Matcher):
    """The shortcut-stacked sentence encoder, which max-pools each text into a vector and compares the two vectors."""

    reads_syntax = False

    def __init__(
        self,
        schema: Schema,
        encoder: str = "spacy",
        hidden: int = 512,
        lstm_layers: int = 3,
        classifier: int = 1600,
        dropout: float = 0.1,
    ) -> None:
        """
        Args:
            encoder: The source of the word vectors. It is `spacy`, a vector file, a torchtext name or a Hugging Face
                model.
            hidden: The number of units in each direction of the first BiLSTM layer. Each later layer has twice as many
                as the one before it.
            lstm_layers: The number of BiLSTM layers.
            classifier: The number of units in each of the classifier's two hidden layers.
            dropout: The dropout rate after each of the classifier's hidden layers.
        """
        super().__init__(schema)
        require_positive("model", hidden=hidden, lstm_layers=lstm_layers, classifier=classifier)
        require_share("model", dropout=dropout)
        hiddens = [hidden * 2**depth for depth in range(lstm_layers)]
        self.encoder = word_encoder(encoder, schema)
        self.bilstm = ShortcutBiLSTM(self.encoder.width, hiddens)
        self.classifier = nn.Sequential(
            *(nn.Linear(8 * hiddens[-1], classifier), nn.ReLU(), nn.Dropout(dropout)),
            *(nn.Linear(classifier, classifier), nn.ReLU(), nn.Dropout(dropout)),
            nn.Linear(classifier, schema.task.outputs),
        )

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded, mask = self.encoder(batch), stacked(batch.a.mask, batch.b.mask)
        texts = masked_max(self.bilstm(stacked(encoded.a, encoded.b), mask), mask)  # [2B, 2H]
        return MatcherOutput({"match": self.classifier(compared(*texts.chunk(2)))})
