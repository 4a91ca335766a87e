"""This trivial baseline is a logistic regression on the words that two texts share. It trains in seconds.

In shapes, B is the number of pairs.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.data.batch import Featurizer
from pairzoo.parsing import Parse


class Overlap(Matcher):
    """A matcher with one linear layer over six measures of word overlap. It uses no word vectors and no syntax."""

    reads_syntax = False

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.output = nn.Linear(6, schema.task.outputs)

    @property
    def featurizer(self) -> Featurizer:
        return _Shares()

    def forward(self, batch: PairBatch) -> MatcherOutput:
        shares = batch.features["shares"].to(self.output.weight.dtype)  # [B, 6]
        return MatcherOutput({"match": self.output(4 * shares - 2)})  # centred inputs converge faster


class _Shares(Featurizer):
    def __call__(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, Tensor]:
        return {"shares": torch.tensor([_shares(x, y) for x, y in zip(a, b, strict=True)])}


def _shares(first: Parse, second: Parse) -> list[float]:
    """Return six fractions that measure how much the two texts' sets of lower-cased words overlap.

    The shared words are divided by the words of the first text, of the second text, and of their union. Each fraction
    is counted once in words and once in letters. Counting letters gives more weight to content words.
    """
    a, b = ({word.lower() for word in parse.words} for parse in (first, second))
    letters = len("".join(a & b))
    return [share for whole in (a, b, a | b) for share in (len(a & b) / len(whole), letters / len("".join(whole)))]
