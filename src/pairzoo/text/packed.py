"""Hold many parsed pairs compactly, and sort them into batches of similar length for scoring."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from .featurizer import Featurizer
from .parse import Parse
from .schema import Schema

_WORDS_PER_SCORING_BATCH = 1600  # including padding
_CELLS_PER_SCORING_BATCH = 160_000  # pairs of words; this is the tighter limit for texts of over 100 words
_PAIRS_PER_SCORING_BATCH = 128
_ROUGH_PIECE = re.compile(r"\w{1,12}|\S")


def with_texts(parses: Mapping[str, bytes], featurizer: Featurizer, schema: Schema) -> dict[str, bytes]:
    """Return the packed parse of each text, with as much of that text as the featurizer is to tokenise."""
    if not featurizer.reads_text or schema.transformer_input == "words":
        return dict(parses)
    most = schema.max_words if schema.transformer_input == "beginning" else None
    return {text: Parse.packed_with(x, " ".join(text.split(" ")[:most])) for text, x in parses.items()}


class PackedPairs:
    """A `PackedPairs` holds parsed pairs, with their lengths and whether each is truncated, in `is_cut`.

    Parses stay packed as bytes until a batch needs them, and pairs with the same text share its parse. This keeps the
    memory use low even for half a million pairs.

    `lengths` has the shape [pairs, 2]. Its first column is the length that decides a batch's padded size, and its
    second column breaks ties when sorting.
    """

    def __init__(self, packed: Sequence[tuple[bytes, bytes]], featurizer: Featurizer, schema: Schema) -> None:
        self.packed, self.featurizer, self.max_words = packed, featurizer, schema.max_words
        lengths = np.array([(self._length(a), self._length(b)) for a, b in packed])
        longer, both = lengths.max(1), lengths.sum(1)
        self.lengths = np.c_[both, longer] if featurizer.joins_texts else np.c_[longer, both]
        words = np.array([max(Parse.packed_length(a), Parse.packed_length(b)) for a, b in packed])
        self.is_cut = (words > self.max_words) & (featurizer.reads_words or schema.transformer_input != "text")
        for row, (a, b) in enumerate(self.packed):
            if len(a) + len(b) > featurizer.capacity:  # a cheap filter: word pieces never outnumber packed bytes
                self.is_cut[row] |= featurizer.overflows(*self.parses(row))

    def _length(self, packed: bytes) -> int:
        """Return a text's length. Over a transformer it ignores the parser, so that a control gets the same batches."""
        if self.featurizer.reads_text and (text := Parse.packed_text(packed)):
            return int(min(len(_ROUGH_PIECE.findall(text)), self.featurizer.capacity))
        return min(Parse.packed_length(packed), self.max_words)

    def __len__(self) -> int:
        return len(self.packed)

    def parses(self, row: int) -> tuple[Parse, Parse]:
        """Return the two parses of a pair, each truncated to `max_words`."""
        a, b = self.packed[row]
        return Parse.unpack(a).cut(self.max_words), Parse.unpack(b).cut(self.max_words)

    def sides(self, rows: Sequence[int]) -> tuple[Sequence[Parse], Sequence[Parse]]:
        """Return the first texts and the second texts of these pairs."""
        a, b = zip(*map(self.parses, rows), strict=True)
        return a, b


def scoring_batches(
    lengths: np.ndarray,
    rank: int = 0,
    ranks: int = 1,
    batch_size: int | None = None,
    words: int = _WORDS_PER_SCORING_BATCH,
) -> list[list[int]]:
    """Sort all pairs by length into batches, and return one process's share as lists of row indices.

    Unless `batch_size` is given, a batch holds about `words` words. A process that would get fewer batches than the
    others repeats the first batch.
    """
    batches: list[list[int]] = [[]]
    longer_text = lengths.min(1)  # the other column is the length of both texts
    fitting = np.minimum(words // lengths[:, 0], _CELLS_PER_SCORING_BATCH // longer_text**2)
    room = fitting.clip(1, _PAIRS_PER_SCORING_BATCH).tolist()
    for row in by_length(lengths).tolist():
        if len(batches[-1]) >= (batch_size or room[row]):
            batches.append([])
        batches[-1].append(row)
    return (batches + batches[:1] * (-len(batches) % ranks))[rank::ranks]


def by_length(lengths: np.ndarray) -> np.ndarray:
    return np.lexsort((lengths[:, 1], lengths[:, 0]))
