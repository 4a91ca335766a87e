"""This trivial baseline is a logistic regression on the words that two texts share. It trains in seconds.

In shapes, B is the number of pairs.
"""

from torch import nn

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.text.featurizer import Featurizer
from pairzoo.text.word_features import WordOverlap


class Overlap(Matcher):
    """A matcher with one linear layer over six measures of word overlap. It uses no word vectors and no syntax."""

    reads_syntax = False

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.output = nn.Linear(6, schema.task.outputs)

    @property
    def featurizer(self) -> Featurizer:
        return WordOverlap()

    def forward(self, batch: PairBatch) -> MatcherOutput:
        shares = batch.features["shares"].to(self.output.weight.dtype)  # [B, 6]
        return MatcherOutput({"match": self.output(4 * shares - 2)})  # centred inputs converge faster
