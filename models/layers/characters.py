"""This module encodes each word from its characters, for matchers that set `reads_spelling`.

Each encoder maps a batch of B pairs to vectors [2B, T, width], with the first texts before the second texts. T is the
padded length in words.
"""

from torch import Tensor, nn

from pairzoo import PairBatch
from pairzoo.text.featurizer import CHARACTERS

from .bilstm import LSTM, BiLSTM
from .pooling import final_states, last
from .sides import stacked

_BYTES = 256


class CharacterLSTM(nn.Module):
    """An encoder that returns the final state of an LSTM, or those of a BiLSTM, over a word's first characters."""

    def __init__(self, hidden: int, bidirectional: bool, characters: int = CHARACTERS, embedding: int = 20) -> None:
        super().__init__()
        self.characters, self.width = characters, hidden * (1 + bidirectional)
        self.embed = nn.Embedding(_BYTES, embedding, padding_idx=0)
        self.read = (BiLSTM if bidirectional else LSTM)(embedding, hidden)
        self.pool = final_states if bidirectional else last

    def forward(self, batch: PairBatch) -> Tensor:
        spelled = _spelled(batch)[..., : self.characters]
        words = spelled.flatten(0, 1)
        return self.pool(self.read(self.embed(words), words > 0), words > 0).unflatten(0, spelled.shape[:2])


class CharacterCNN(nn.Module):
    """An encoder that max-pools a ReLU convolution over every five characters of a word, which is padded with zeros."""

    def __init__(self, width: int, embedding: int = 8) -> None:
        super().__init__()
        self.width = width
        self.embed = nn.Embedding(_BYTES, embedding, padding_idx=0)
        self.convolution = nn.Conv1d(embedding, width, 5)

    def forward(self, batch: PairBatch) -> Tensor:
        spelled = _spelled(batch)
        return self.convolution(self.embed(spelled.flatten(0, 1)).mT).amax(-1).relu().unflatten(0, spelled.shape[:2])


def _spelled(batch: PairBatch) -> Tensor:
    return stacked(batch.features["characters_a"], batch.features["characters_b"])  # [2B, T, CHARACTERS]
