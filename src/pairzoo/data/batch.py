"""What a matcher's `forward` receives."""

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
"""Picklable functions of a batch's parses, by name. The loader runs them on the CPU, so that no GPU has to wait."""


@dataclass
class Texts:
    """One side of a batch, padded with zeros. B pairs, T words, E arcs."""

    mask: Tensor  # [B, T], true for real words
    tags: Tensor  # [B, T]
    entities: Tensor  # [B, T]
    arcs: Tensor  # [B, E, 3]: head, dependent, relation
    arc_mask: Tensor  # [B, E], true for real arcs

    @property
    def lengths(self) -> Tensor:
        return self.mask.sum(1)

    @property
    def relations(self) -> Tensor:
        return self.arcs[..., 2]

    @classmethod
    def collate(cls, parses: Sequence[Parse]) -> "Texts":
        return cls(
            mask=padded([np.ones(len(parse), dtype=bool) for parse in parses]),
            tags=padded([parse.tags for parse in parses]),
            entities=padded([parse.entities for parse in parses]),
            arcs=padded([parse.arcs for parse in parses]),
            arc_mask=padded([np.ones(len(parse.arcs), dtype=bool) for parse in parses]),
        )


class Featurizer:
    """A word encoder's look-ups or tokenising. It is picklable, because the loader's workers run it."""

    capacity: float = math.inf
    """The most word pieces that it passes on for one pair."""
    joins_texts = False
    """Whether the two texts form one sequence, whose length then sizes a batch."""
    structure_builders: StructureBuilders = {}

    def __call__(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, Tensor]:
        return {}

    def overflows(self, a: Parse, b: Parse) -> bool:
        """Whether this pair loses word pieces to the capacity."""
        return False

    def coverage(self, words: Iterable[str]) -> dict[str, float] | None:
        """The shares of these words that have a vector of their own, if some may have none."""
        return None

    def is_same(self, other: "Featurizer") -> bool:
        """Return whether the other is this featurizer or a copy of it, and so builds the same batches."""
        ours, theirs = ({name: id(value) for name, value in vars(x).items()} for x in (self, other))
        return type(self) is type(other) and ours == theirs

    def with_structures(self, builders: StructureBuilders) -> "Featurizer":
        """Return a copy whose batches also hold the results of these builders, in `PairBatch.structures`."""
        featurizer = copy.copy(self)
        featurizer.structure_builders = builders
        return featurizer


@dataclass
class PairBatch:
    a: Texts
    b: Texts
    features: dict[str, Tensor]
    """What the word encoder's featurizer made of the words."""
    rows: Tensor
    """[B]: the place of each pair in its split."""
    targets: Tensor | None = None
    list_size: int = 1
    """Above 1, the pairs form lists of this size for a ranking loss: a right answer, then wrong ones."""
    structures: dict[str, Any] = field(default_factory=dict)
    """What the matcher's `structure_builders` made of the parses, such as the levels of the trees."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def cells(self) -> Tensor:
        """[B, Ta, Tb], true where both words are real."""
        return self.a.mask[:, :, None] & self.b.mask[:, None]

    def pin_memory(self) -> "PairBatch":
        """The loader calls this for a GPU."""
        return apply_to_collection(self, Tensor, Tensor.pin_memory)

    @classmethod
    def collate(cls, a: Sequence[Parse], b: Sequence[Parse], featurizer: Featurizer) -> "PairBatch":
        batch = cls(Texts.collate(a), Texts.collate(b), featurizer(a, b), rows=torch.arange(len(a)))
        batch.structures = {name: build(batch) for name, build in featurizer.structure_builders.items()}
        return batch


def padded(arrays: Sequence[np.ndarray], fill: int = 0) -> Tensor:
    """Arrays that differ in their first axis, as one tensor."""
    stacked = np.full((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), fill, arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return torch.from_numpy(stacked)
