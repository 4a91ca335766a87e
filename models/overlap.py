"""A floor: logistic regression on how many words the two texts share. It trains in seconds."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.data.batch import Featurizer
from pairzoo.parsing import Parse


class Overlap(Matcher):
    reads_syntax = False

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.output = nn.Linear(6, schema.task.outputs)

    @property
    def featurizer(self) -> Featurizer:
        return _Shares()

    def forward(self, batch: PairBatch) -> MatcherOutput:
        shares = batch.features["shares"].to(self.output.weight.dtype)  # [B, 6]
        return MatcherOutput({"match": self.output(4 * shares - 2)})  # centred, so that it converges quickly


class _Shares(Featurizer):
    def __call__(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, Tensor]:
        return {"shares": torch.tensor([_shares(x, y) for x, y in zip(a, b, strict=True)])}


def _shares(first: Parse, second: Parse) -> list[float]:
    """The shared part of a, of b and of their union: in words, and in letters, which favour content words."""
    a, b = ({word.lower() for word in parse.words} for parse in (first, second))
    letters = len("".join(a & b))
    return [share for whole in (a, b, a | b) for share in (len(a & b) / len(whole), letters / len("".join(whole)))]
