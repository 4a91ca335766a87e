"""Makes the pairs on which an export is traced and checked."""

from collections.abc import Sequence

import numpy as np

from ..text.parse import Parse
from ..text.parsers import random_parse
from ..text.schema import Schema

TEXT_PAIRS = [
    ("The pilot thanked the nurse.", "The nurse was thanked by the pilot."),
    ("Why?", "Dr. Zoë Müller doesn't think that a well-fed dog cannot run 10km, but I'm sure of it. Are you?"),
    ("A [SEP] is text, and so are <s> and xq17z.", "Stop"),
    ("Two children are playing in the garden", "Two children are playing in the garden"),
]

_WORDS = " ".join(text for pair in TEXT_PAIRS for text in pair).split()
_TRACED = [(5, 9), (7, 3), (4, 4)]  # lengths in words; the batch has padding, so that the masks are traced
_CHECKED = [(1, 1), (2, 6), (13, 1), (12, 21), (33, 8), (17, 17), (70, 45)]


def traced_pairs(schema: Schema) -> tuple[list[Parse], list[Parse]]:
    """Return the first and the second texts of the batch on which a matcher is traced."""
    pairs = _random_pairs(_TRACED, schema)
    return [a.cut(schema.max_words) for a, _ in pairs], [b.cut(schema.max_words) for _, b in pairs]


def checked_pairs(schema: Schema) -> list[tuple[bytes, bytes]]:
    """Return pairs of packed parses, of other lengths than the traced ones."""
    return [(a.pack(), b.pack()) for a, b in _random_pairs(_CHECKED, schema)]


def _random_pairs(lengths: Sequence[tuple[int, int]], schema: Schema) -> list[tuple[Parse, Parse]]:
    random = np.random.default_rng(0)

    def text(length: int) -> Parse:
        return random_parse(random.choice(_WORDS, length).tolist(), schema.inventory, random)

    return [(text(a), text(b)) for a, b in lengths]
