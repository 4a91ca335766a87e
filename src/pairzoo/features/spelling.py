"""Turn the spelling of words into arrays, for matchers that read characters."""

from collections.abc import Sequence

import numpy as np

from ..parsing import Parse
from .featurizer import padded_array

CHARACTERS = 16
"""The number of characters that are kept of each word. A character is a byte of UTF-8, so none is unknown."""


def spelling_arrays(a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, np.ndarray]:
    """Return two arrays for each side, such as `characters_a` and `is_shared_a`.

    The first is [texts, words, CHARACTERS], and is padded with zeros. The second is [texts, words], and is true if the
    other text of the pair has the same word, ignoring case.
    """
    arrays = {}
    for side, texts, others in [("a", a, b), ("b", b, a)]:
        arrays[f"characters_{side}"] = padded_array([_characters(text) for text in texts])
        arrays[f"is_shared_{side}"] = padded_array([_is_shared(*two) for two in zip(texts, others, strict=True)])
    return arrays


def _characters(text: Parse) -> np.ndarray:
    words = np.array([word.encode() for word in text.words], f"S{CHARACTERS}")
    return words.view(np.uint8).reshape(-1, CHARACTERS).astype(np.int64)


def _is_shared(text: Parse, other: Parse) -> np.ndarray:
    words = {word.lower() for word in other.words}
    return np.array([word.lower() in words for word in text.words])
