"""ISG's control: the same encoder, classifier and recipe, with no graph."""

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema

from .encoders import MINILM, word_encoder
from .layers.classifier import classifier


class CrossEncoder(Matcher):
    reads_syntax = False

    def __init__(self, schema: Schema, encoder: str = MINILM, hidden: int = 256, dropout: float = 0.1) -> None:
        """
        Args:
            encoder: A Hugging Face model, or static vectors: `spacy`, a vector file or a torchtext name.
            hidden: Units in the classifier.
            dropout: On the classifier's input.
        """
        super().__init__(schema)
        self.encoder = word_encoder(encoder, schema)
        self.classifier = classifier(self.encoder.pair_width, hidden, schema.task.outputs, dropout)

    def forward(self, batch: PairBatch) -> MatcherOutput:
        return MatcherOutput({"match": self.classifier(self.encoder(batch).pair)})
