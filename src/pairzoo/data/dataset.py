"""Define the torch dataset that holds the parsed pairs of one split."""

from collections.abc import Sequence

import torch
from torch.utils.data import Dataset

from ..features.packed import PackedPairs
from ..records import Pair
from .batch import Featurizer, PairBatch


class ParsedPairs(PackedPairs, Dataset[PairBatch]):
    """This dataset holds the parsed pairs of one split. Indexing it with a list of rows returns a whole batch."""

    def __init__(
        self,
        packed: Sequence[tuple[bytes, bytes]],
        featurizer: Featurizer,
        max_words: int,
        targets: torch.Tensor | None = None,
        split: str = "",
        pairs: Sequence[Pair] = (),
    ) -> None:
        super().__init__(packed, featurizer, max_words)
        self.split, self.pairs = split, pairs
        self.targets = None if targets is None else targets.numpy()
        self.list_size = 1

    def __getitem__(self, rows: list[int]) -> PairBatch:
        batch = PairBatch.of_rows(self, rows)
        batch.list_size = self.list_size
        batch.targets = None if self.targets is None else torch.from_numpy(self.targets[rows])
        return batch
