"""Frozen word vectors as a word encoder."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from pairzoo.data.batch import Featurizer, PairBatch, padded
from pairzoo.encoder import Encoded, WordEncoder
from pairzoo.parsing import Parse

from ..layers.pooling import compared, masked_mean
from .vectors import Vectors


class VectorLookup(Featurizer):
    def __init__(self, vectors: Vectors) -> None:
        self.vectors = vectors
        self.width = vectors.matrix.shape[1]
        self.spread = float(vectors.matrix[:1000].std())

    def __call__(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, Tensor]:
        return {"vectors_a": self._embed(a), "vectors_b": self._embed(b)}

    def coverage(self, words: Iterable[str]) -> dict[str, float]:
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
        # Hashed, so that two unknown codes differ and each matches itself, in any process.
        noise = np.frombuffer(hashlib.shake_128(word.lower().encode()).digest(self.width), np.uint8)
        return (noise / 255 - 0.5) * 12**0.5 * self.spread


class StaticEncoder(WordEncoder):
    """The pair's vector compares the two texts' mean vectors."""

    def __init__(self, vectors: Vectors) -> None:
        super().__init__()
        self.name, self.vectors = vectors.name, vectors
        self.featurizer = lookup = VectorLookup(vectors)
        self.width, self.pair_width = lookup.width, 4 * lookup.width
        self.precision: Tensor  # follows the module's dtype, for want of a parameter that does
        self.register_buffer("precision", torch.empty(0), persistent=False)

    @property
    def fingerprint(self) -> str:
        return self.vectors.fingerprint

    def forward(self, batch: PairBatch) -> Encoded:
        a, b = (batch.features[side].to(self.precision.dtype) for side in ("vectors_a", "vectors_b"))
        return Encoded(a, b, compared(masked_mean(a, batch.a.mask), masked_mean(b, batch.b.mask)))
