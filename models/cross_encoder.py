"""The cross-encoder is ISG's control: it has the same encoder, classifier and recipe, but no graph."""

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema

from .encoders import MINILM, word_encoder
from .layers.classifier import classifier


class CrossEncoder(Matcher):
    """A matcher that classifies the encoder's vector for the whole pair, such as BERT's [CLS] vector."""

    reads_syntax = needs_words = False

    def __init__(self, schema: Schema, encoder: str = MINILM, hidden: int = 256, dropout: float = 0.1) -> None:
        """
        Args:
            encoder: The Hugging Face model or the static vectors that encode the words. Static vectors are `spacy`, a
                vector file or a torchtext name.
            hidden: The number of hidden units in the classifier.
            dropout: The dropout rate on the classifier's input.
        """
        super().__init__(schema)
        self.encoder = word_encoder(encoder, schema)
        self.encoder.featurizer.reads_words = not self.encoder.is_contextual
        self.classifier = classifier(self.encoder.pair_width, hidden, schema.task.outputs, dropout)

    def forward(self, batch: PairBatch) -> MatcherOutput:
        return MatcherOutput({"match": self.classifier(self.encoder.pair_vector(batch))})
