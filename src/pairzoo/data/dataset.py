"""Define the torch dataset that holds the parsed pairs of one split."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.utils.data import Dataset

from ..parsing import Parse
from ..records import Pair
from .batch import Featurizer, PairBatch


class ParsedPairs(Dataset[PairBatch]):
    """This dataset holds the parsed pairs of one split. Indexing it with a list of rows returns a whole batch.

    Parses stay packed as bytes until a batch needs them, and pairs with the same text share its parse. This keeps the
    memory use low even for half a million pairs. `is_cut` says for each pair whether it is truncated.
    """

    def __init__(
        self,
        packed: Sequence[tuple[bytes, bytes]],
        featurizer: Featurizer,
        max_words: int,
        targets: torch.Tensor | None = None,
        split: str = "",
        pairs: Sequence[Pair] = (),
    ) -> None:
        self.packed, self.split, self.pairs = packed, split, pairs
        self.targets = None if targets is None else targets.numpy()
        self.featurizer = featurizer
        self.max_words = max_words
        self.list_size = 1
        uncut = np.array([(Parse.packed_length(a), Parse.packed_length(b)) for a, b in self.packed])
        longer, both = uncut.clip(max=max_words).max(1), uncut.clip(max=max_words).sum(1)
        self.lengths = np.c_[both, longer] if featurizer.joins_texts else np.c_[longer, both]  # the sampler's sort keys
        self.is_cut = uncut.max(1) > max_words
        for row, (a, b) in enumerate(self.packed):
            if len(a) + len(b) > featurizer.capacity:  # a cheap filter: word pieces never outnumber packed bytes
                self.is_cut[row] |= featurizer.overflows(*self.parses(row))

    def __len__(self) -> int:
        return len(self.packed)

    def parses(self, row: int) -> tuple[Parse, Parse]:
        """Return the two parses of a pair, each truncated to `max_words`."""
        a, b = self.packed[row]
        return Parse.unpack(a).cut(self.max_words), Parse.unpack(b).cut(self.max_words)

    def __getitem__(self, rows: list[int]) -> PairBatch:
        a, b = zip(*map(self.parses, rows), strict=True)
        batch = PairBatch.collate(a, b, self.featurizer)
        batch.rows, batch.list_size = torch.tensor(rows), self.list_size
        batch.targets = None if self.targets is None else torch.from_numpy(self.targets[rows])
        return batch
