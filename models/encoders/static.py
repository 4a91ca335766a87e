"""This module turns a table of frozen word vectors into a word encoder."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pairzoo.data.batch import Featurizer, PairBatch, padded
from pairzoo.encoder import Encoded, WordEncoder
from pairzoo.parsing import Parse

from ..layers.pooling import compared, masked_mean
from .vectors import Vectors


class VectorLookup(Featurizer):
    """A featurizer that looks up each word's vector, first as written and then in lower case.

    A word that has no vector gets a fixed pseudo-random one, with about the same spread as the table's vectors.
    """

    def __init__(self, vectors: Vectors) -> None:
        self.vectors = vectors
        self.width = vectors.matrix.shape[1]
        self.spread = float(vectors.matrix[:1000].std())

    def __call__(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, Tensor]:
        return {"vectors_a": self._embed(a), "vectors_b": self._embed(b)}

    def coverage(self, words: Iterable[str]) -> dict[str, float]:
        """Return the share of the words that have a vector, counted by distinct words and by occurrences."""
        counts = Counter(words)
        known = [count for word, count in counts.items() if self._row(word) is not None]
        return {"distinct_words": len(known) / len(counts), "all_words": sum(known) / counts.total()}

    def _embed(self, parses: Sequence[Parse]) -> Tensor:
        return padded([np.array([self._vector(word) for word in parse.words], np.float32) for parse in parses])

    def _row(self, word: str) -> int | None:
        row = self.vectors.row(word)
        return self.vectors.row(word.lower()) if row is None else row

    def _vector(self, word: str) -> np.ndarray:
        row = self._row(word)
        if row is not None:
            return self.vectors.matrix[row]
        # A hash gives different unknown words different vectors, and gives one word the same vector in every process.
        noise = np.frombuffer(hashlib.shake_128(word.lower().encode()).digest(self.width), np.uint8)
        return (noise / 255 - 0.5) * 12**0.5 * self.spread


class StaticEncoder(WordEncoder):
    """A word encoder that returns frozen vectors. Its pair vector compares the mean vectors of the two texts."""

    def __init__(self, vectors: Vectors) -> None:
        super().__init__()
        self.name, self.vectors = vectors.name, vectors
        self.featurizer = lookup = VectorLookup(vectors)
        self.width, self.pair_width = lookup.width, 4 * lookup.width
        self.precision: Tensor  # an empty buffer that tracks the module's dtype, since there is no parameter
        self.register_buffer("precision", torch.empty(0), persistent=False)

    @property
    def fingerprint(self) -> str:
        return self.vectors.fingerprint

    def get_extra_state(self) -> Tensor:
        """Return how words are looked up. Torch stores this with the weights, which fit no other look-up."""
        return torch.tensor(self.vectors.finds_symbols)

    def set_extra_state(self, state: Tensor) -> None:
        self.vectors.finds_symbols = bool(state)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        state_dict.setdefault(f"{prefix}_extra_state", torch.tensor(False))  # older weights do not store it
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)

    def forward(self, batch: PairBatch) -> Encoded:
        a, b = (batch.features[side].to(self.precision.dtype) for side in ("vectors_a", "vectors_b"))
        return Encoded(a, b, compared(masked_mean(a, batch.a.mask), masked_mean(b, batch.b.mask)))
