"""Defines the base class of featurizers, and pads parses and the spelling of their words into arrays."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .parse import Parse

if TYPE_CHECKING:
    from torch import Tensor

StructureBuilders = Mapping[str, Callable[[Any], Any]]
"""Functions, by name, that precompute structures from the parses in a `PairBatch`.

The data loader runs them on the CPU, so that the GPU does not have to wait for them. They must be picklable.
"""

CHARACTERS = 16
"""The number of characters that are kept of each word. A character is a byte of UTF-8, so none is unknown."""


class Featurizer:
    """A featurizer turns words into the tensors that a word encoder reads, by looking them up or tokenising them.

    This base class produces no tensors. A featurizer must be picklable, because the loader's worker processes run it.
    """

    capacity: float = math.inf
    """The largest number of word pieces that the featurizer keeps for one pair."""
    joins_texts = False
    """Whether the two texts are joined into one sequence. If so, pairs are batched by their combined length."""
    reads_text = False
    """Whether it tokenises `Parse.text` itself."""
    reads_words = True
    """Whether the matcher reads single words. If not, the words after `max_words` are no loss to it."""
    structure_builders: StructureBuilders = {}
    spells = False
    """Whether a batch's features also hold the `spelling_arrays` of its words."""

    def __call__(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, "Tensor"]:
        """Return `PairBatch.features` for a batch with the first texts `a` and the second texts `b`."""
        return as_tensors(self.arrays(a, b))

    def arrays(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, np.ndarray]:
        """Return the same features as NumPy arrays. A subclass overrides either this or `__call__`."""
        return {}

    def overflows(self, a: Parse, b: Parse) -> bool:
        """Return whether this pair has more word pieces than `capacity`, and is therefore truncated."""
        return False

    def coverage(self, words: Iterable[str]) -> dict[str, float] | None:
        """Return the shares of these words that have a pretrained vector, or None if no word can lack one."""
        return None

    def unknown_share(self, words: Sequence[str]) -> float:
        """Return the share of these words, or of their pieces, that the encoder does not know."""
        coverage = self.coverage(words)
        return 1 - coverage["all_words"] if coverage else 0.0

    def unknown_parts(self, text: str) -> list[str]:
        """Return the parts of a text that all look alike to the encoder, because they become its unknown token."""
        return []

    def cannot_read(self, text: str) -> bool:
        """Return whether most of a text's characters are in `unknown_parts`."""
        return 2 * len("".join(self.unknown_parts(text)).replace(" ", "")) > len(text) - text.count(" ")

    def is_same(self, other: "Featurizer") -> bool:
        """Return whether `other` is this featurizer or a shallow copy of it, and so builds the same batches."""
        ours, theirs = ({name: id(value) for name, value in vars(x).items()} for x in (self, other))
        return type(self) is type(other) and ours == theirs

    def with_structures(self, builders: StructureBuilders) -> "Featurizer":
        """Return a copy whose batches also hold the results of these builders, in `PairBatch.structures`."""
        featurizer = copy.copy(self)
        featurizer.structure_builders = builders
        return featurizer

    def with_spelling(self) -> "Featurizer":
        """Return a copy that `spells`."""
        featurizer = copy.copy(self)
        featurizer.spells = True
        return featurizer


def parse_arrays(parses: Sequence[Parse]) -> dict[str, np.ndarray]:
    """Return the fields of `Texts` for these parses, padded with zeros."""
    return {
        "mask": padded_array([np.ones(len(parse), dtype=bool) for parse in parses]),
        "tags": padded_array([parse.tags for parse in parses]),
        "entities": padded_array([parse.entities for parse in parses]),
        "arcs": padded_array([parse.arcs for parse in parses]),
        "arc_mask": padded_array([np.ones(len(parse.arcs), dtype=bool) for parse in parses]),
    }


def padded_array(arrays: Sequence[np.ndarray], fill: int = 0) -> np.ndarray:
    """Stack arrays, after padding their first axis with `fill` to a common length."""
    stacked = np.full((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), fill, arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return stacked


def as_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, "Tensor"]:
    import torch

    return {name: torch.from_numpy(x) for name, x in arrays.items()}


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
