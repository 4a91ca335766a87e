"""Defines the featurizers that read whole words: one looks up static vectors, and one counts shared words."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from .featurizer import Featurizer, padded_array
from .parse import Parse
from .vectors import Vectors


class VectorLookup(Featurizer):
    """A featurizer that looks up each word's vector, first as written and then in lower case.

    A word that has no vector gets a fixed pseudo-random one, with about the same spread as the table's vectors.
    """

    def __init__(self, vectors: Vectors) -> None:
        self.vectors = vectors
        self.width = vectors.matrix.shape[1]
        self.spread = float(vectors.matrix[:1000].std())

    def arrays(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, np.ndarray]:
        return {"vectors_a": self._embed(a), "vectors_b": self._embed(b)}

    def coverage(self, words: Iterable[str]) -> dict[str, float]:
        """Return the share of the words that have a vector, counted by distinct words and by occurrences."""
        counts = Counter(words)
        known = [count for word, count in counts.items() if self._row(word) is not None]
        return {"distinct_words": len(known) / len(counts), "all_words": sum(known) / counts.total()}

    def _embed(self, parses: Sequence[Parse]) -> np.ndarray:
        return padded_array([np.array([self._vector(word) for word in parse.words], np.float32) for parse in parses])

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


class WordOverlap(Featurizer):
    """A featurizer whose one feature, `shares` [pairs, 6], says how many words the two texts have in common."""

    def arrays(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, np.ndarray]:
        return {"shares": np.array([_shares(x, y) for x, y in zip(a, b, strict=True)], np.float32)}


def _shares(first: Parse, second: Parse) -> list[float]:
    """Return six fractions that measure how much the two texts' sets of lower-cased words overlap.

    The shared words are divided by the words of the first text, of the second text, and of their union. Each fraction
    is counted once in words and once in letters. Counting letters gives more weight to content words.
    """
    a, b = ({word.lower() for word in parse.words} for parse in (first, second))
    letters = len("".join(a & b))
    return [share for whole in (a, b, a | b) for share in (len(a & b) / len(whole), letters / len("".join(whole)))]
