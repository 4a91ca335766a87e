"""Defines the batch that a matcher's `forward` receives, and the dataset that makes batches from one split.

In the shapes, B is the number of pairs, T the number of words in the longest text, and E the largest number of arcs in
a text.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from lightning_utilities import apply_to_collection
from torch import Tensor
from torch.utils.data import Dataset

from ..records import Pair
from ..text.featurizer import Featurizer, as_tensors, parse_arrays, spelling_arrays
from ..text.featurizer import StructureBuilders as StructureBuilders
from ..text.packed import PackedPairs
from ..text.parse import Parse
from ..text.schema import Schema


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
        return cls(**{name: torch.from_numpy(x) for name, x in parse_arrays(parses).items()})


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
        if featurizer.spells:
            batch.features |= as_tensors(spelling_arrays(a, b))
        batch.structures = {name: build(batch) for name, build in featurizer.structure_builders.items()}
        return batch

    @classmethod
    def of_rows(cls, pairs: PackedPairs, rows: list[int]) -> "PairBatch":
        """Build a batch without targets from some of these pairs."""
        batch = cls.collate(*pairs.sides(rows), pairs.featurizer)
        batch.rows = torch.tensor(rows)
        return batch


class ParsedPairs(PackedPairs, Dataset[PairBatch]):
    """This dataset holds the parsed pairs of one split. Indexing it with a list of rows returns a whole batch."""

    def __init__(
        self,
        packed: Sequence[tuple[bytes, bytes]],
        featurizer: Featurizer,
        schema: Schema,
        targets: torch.Tensor | None = None,
        split: str = "",
        pairs: Sequence[Pair] = (),
    ) -> None:
        super().__init__(packed, featurizer, schema)
        self.split, self.pairs = split, pairs
        self.targets = None if targets is None else targets.numpy()
        self.list_size = 1

    def __getitem__(self, rows: list[int]) -> PairBatch:
        batch = PairBatch.of_rows(self, rows)
        batch.list_size = self.list_size
        batch.targets = None if self.targets is None else torch.from_numpy(self.targets[rows])
        return batch
