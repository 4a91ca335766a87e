"""Define the featurizer of the `overlap` baseline."""

from collections.abc import Sequence

import numpy as np

from ..parsing import Parse
from .featurizer import Featurizer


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
