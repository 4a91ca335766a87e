"""InferSent (Conneau et al., 2017) encodes each text separately with a max-pooled BiLSTM.

In shapes, B is the number of pairs, T is the padded length of a text, and H is the number of units in each LSTM
direction.
"""

from torch import nn

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.errors import require_positive

from .encoders import word_encoder
from .layers.bilstm import BiLSTM
from .layers.pooling import compared, masked_max
from .layers.sides import stacked


class InferSent(Matcher):
    """A matcher that encodes the two texts as vectors u and v, and classifies [u; v; |u - v|; u * v]."""

    reads_syntax = False

    def __init__(
        self,
        schema: Schema,
        encoder: str = "spacy",
        hidden: int = 2048,
        classifier: int = 512,
        linear_classifier: bool = False,
    ) -> None:
        """
        Args:
            encoder: The source of the word vectors. It is `spacy`, a vector file, a torchtext name or a Hugging Face
                model.
            hidden: The number of units in each LSTM direction.
            classifier: The number of units in a hidden layer of the classifier.
            linear_classifier: Whether the classifier has two hidden layers with no activation, as in the authors' code,
                instead of one with a tanh.
        """
        super().__init__(schema)
        require_positive("model", hidden=hidden, classifier=classifier)
        self.encoder = word_encoder(encoder, schema)
        self.bilstm = BiLSTM(self.encoder.width, hidden)
        self.classifier = nn.Sequential(
            nn.Linear(8 * hidden, classifier),
            nn.Linear(classifier, classifier) if linear_classifier else nn.Tanh(),
            nn.Linear(classifier, schema.task.outputs),
        )

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded, mask = self.encoder(batch), stacked(batch.a.mask, batch.b.mask)
        states = self.bilstm(stacked(encoded.a, encoded.b), mask)  # [2B, T, 2H]
        u, v = masked_max(states, mask).chunk(2)  # [B, 2H] each
        return MatcherOutput({"match": self.classifier(compared(u, v))})
