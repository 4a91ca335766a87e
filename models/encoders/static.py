"""This module turns a table of frozen word vectors into a word encoder."""

from typing import Any

import torch
from torch import Tensor

from pairzoo.data.batch import PairBatch
from pairzoo.encoder import Encoded, WordEncoder
from pairzoo.text.vectors import Vectors
from pairzoo.text.word_features import VectorLookup

from ..layers.pooling import compared, masked_mean


class StaticEncoder(WordEncoder):
    """A word encoder that returns frozen vectors. Its pair vector compares the mean vectors of the two texts."""

    def __init__(self, vectors: Vectors) -> None:
        super().__init__()
        self.name, self.vectors = vectors.name, vectors
        self.featurizer = lookup = VectorLookup(vectors)
        self.width, self.pair_width = lookup.width, 4 * lookup.width
        self.precision: Tensor  # an empty buffer that tracks the module's dtype, since there is no parameter
        self.register_buffer("precision", torch.empty(0), persistent=False)
        self.register_load_state_dict_pre_hook(_with_lookup)

    @property
    def fingerprint(self) -> str:
        return self.vectors.fingerprint

    def get_extra_state(self) -> Tensor:
        """Return how words are looked up. Torch stores this with the weights, which fit no other look-up."""
        return torch.tensor(self.vectors.finds_symbols)

    def set_extra_state(self, state: Tensor) -> None:
        self.vectors.finds_symbols = bool(state)

    def forward(self, batch: PairBatch) -> Encoded:
        a, b = (batch.features[side].to(self.precision.dtype) for side in ("vectors_a", "vectors_b"))
        return Encoded(a, b, compared(masked_mean(a, batch.a.mask), masked_mean(b, batch.b.mask)))


def _with_lookup(encoder: StaticEncoder, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
    """Complete weights that do not say how words are looked up. They were trained without spaCy's symbols."""
    state_dict.setdefault(f"{prefix}_extra_state", torch.tensor(False))
