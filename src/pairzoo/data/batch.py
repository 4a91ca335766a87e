"""Define the batch that a matcher's `forward` receives.

In the shapes, B is the number of pairs, T the number of words in the longest text, and E the largest number of arcs in
a text.
"""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from lightning_utilities import apply_to_collection
from torch import Tensor

from ..parsing import Parse

StructureBuilders = Mapping[str, Callable[["PairBatch"], Any]]
"""Functions, by name, that precompute structures from a batch's parses.

The data loader runs them on the CPU, so that the GPU does not have to wait for them. They must be picklable.
"""


@dataclass
class Texts:
    """`Texts` holds the parses of one side of a batch (all first texts, or all second texts), padded with zeros.

    B is the number of pairs, T the number of words and E the number of arcs.
    """

    mask: Tensor  # [B, T], true for words and false for padding
    tags: Tensor  # [B, T]
    entities: Tensor  # [B, T]
    arcs: Tensor  # [B, E, 3]: head, dependent, relation
    arc_mask: Tensor  # [B, E], true for arcs and false for padding

    @property
    def lengths(self) -> Tensor:
        """Return the number of words in each text, with the shape [B]."""
        return self.mask.sum(1)

    @property
    def relations(self) -> Tensor:
        """Return the relation id of each arc, with the shape [B, E]."""
        return self.arcs[..., 2]

    @classmethod
    def collate(cls, parses: Sequence[Parse]) -> "Texts":
        """Pad the parses to a common length, and stack them."""
        return cls(
            mask=padded([np.ones(len(parse), dtype=bool) for parse in parses]),
            tags=padded([parse.tags for parse in parses]),
            entities=padded([parse.entities for parse in parses]),
            arcs=padded([parse.arcs for parse in parses]),
            arc_mask=padded([np.ones(len(parse.arcs), dtype=bool) for parse in parses]),
        )


class Featurizer:
    """A featurizer turns words into the tensors that a word encoder reads, by looking them up or tokenising them.

    This base class produces no tensors. A featurizer must be picklable, because the loader's worker processes run it.
    """

    capacity: float = math.inf
    """The largest number of word pieces that the featurizer keeps for one pair."""
    joins_texts = False
    """Whether the two texts are joined into one sequence. If so, pairs are batched by their combined length."""
    structure_builders: StructureBuilders = {}

    def __call__(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, Tensor]:
        """Return `PairBatch.features` for a batch with the first texts `a` and the second texts `b`."""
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

    def is_same(self, other: "Featurizer") -> bool:
        """Return whether `other` is this featurizer or a shallow copy of it, and so builds the same batches."""
        ours, theirs = ({name: id(value) for name, value in vars(x).items()} for x in (self, other))
        return type(self) is type(other) and ours == theirs

    def with_structures(self, builders: StructureBuilders) -> "Featurizer":
        """Return a copy whose batches also hold the results of these builders, in `PairBatch.structures`."""
        featurizer = copy.copy(self)
        featurizer.structure_builders = builders
        return featurizer


@dataclass
class PairBatch:
    """A `PairBatch` is the input of a matcher's `forward`.

    It holds B pairs, with their first texts in `a` and their second texts in `b`.
    """

    a: Texts
    b: Texts
    features: dict[str, Tensor]
    """The tensors that the word encoder's featurizer built from the words."""
    rows: Tensor
    """The index of each pair in its split, with the shape [B]."""
    targets: Tensor | None = None
    """The labels in the form that the task's loss takes, or None if the pairs have no labels."""
    list_size: int = 1
    """The number of consecutive pairs that form one list for the ranking loss, or 1 if there is no such loss.

    Each list has a right answer first, followed by wrong ones.
    """
    structures: dict[str, Any] = field(default_factory=dict)
    """The results of the matcher's `structure_builders` by name, such as the levels of the parse trees."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def cells(self) -> Tensor:
        """Return a mask of the shape [B, words of a, words of b] that is true where neither word is padding."""
        return self.a.mask[:, :, None] & self.b.mask[:, None]

    def pin_memory(self) -> "PairBatch":
        """Return the batch with its tensors in pinned memory. The loader calls this when a GPU is used."""
        return apply_to_collection(self, Tensor, Tensor.pin_memory)

    @classmethod
    def collate(cls, a: Sequence[Parse], b: Sequence[Parse], featurizer: Featurizer) -> "PairBatch":
        """Build a batch without targets from the parses of the first texts `a` and the second texts `b`."""
        batch = cls(Texts.collate(a), Texts.collate(b), featurizer(a, b), rows=torch.arange(len(a)))
        batch.structures = {name: build(batch) for name, build in featurizer.structure_builders.items()}
        return batch


def padded(arrays: Sequence[np.ndarray], fill: int = 0) -> Tensor:
    """Stack arrays into one tensor, after padding their first axis with `fill` to a common length."""
    stacked = np.full((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), fill, arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return torch.from_numpy(stacked)
