"""Which pairs share a batch. Pairs of like length do, so that little work goes into padding.

`lengths` is [pairs, 2]: the length that sizes a batch, and one that breaks its ties.
"""

import math
import os
from collections.abc import Iterator

import numpy as np
from torch.utils.data import DistributedSampler

from .candidate_lists import CandidateLists

_BATCHES_PER_POOL = 100  # larger pools pad less, but shuffle less
_WORDS_PER_SCORING_BATCH = 1600  # padding included
_PAIRS_PER_SCORING_BATCH = 128


class TrainingBatches(DistributedSampler[list[int]]):
    """Shuffled batches that depend on (seed, epoch, rank) and on nothing else.

    `batch_size` is global: the ranks divide each batch, so all take the same number of steps.
    An example is one pair, or else one of the `lists`, which stays whole.
    Both samplers are a `DistributedSampler`, so that Lightning does not divide their batches among the ranks again.
    """

    def __init__(
        self,
        lengths: np.ndarray,
        batch_size: int,
        seed: int,
        rank: int = 0,
        ranks: int = 1,
        lists: CandidateLists | None = None,
    ) -> None:
        super().__init__(lengths, ranks, rank, seed=seed)  # type: ignore[arg-type]
        self.lengths, self.lists = lengths, lists
        self.examples_per_batch = batch_size // (lists.size if lists else 1)
        self.ranks, self.start = ranks, 0

    def set_epoch(self, epoch: int) -> None:
        """Lightning calls this on a loader's `sampler`, though never on its `batch_sampler`."""
        if epoch != self.epoch:
            self.start_at(epoch, batch=0)

    def start_at(self, epoch: int, batch: int) -> None:
        self.epoch, self.start = (epoch, batch) if batch < len(self) else (epoch + 1, 0)

    def __len__(self) -> int:
        return math.ceil(len(self.lists or self.lengths) / self.examples_per_batch)

    def __iter__(self) -> Iterator[list[int]]:
        random = np.random.default_rng([self.seed, self.epoch])
        examples = self.lists.draw(random) if self.lists else np.arange(len(self.lengths))[:, None]
        pools = _chunks(examples[random.permutation(len(examples))], self.examples_per_batch * _BATCHES_PER_POOL)
        order = np.concatenate([pool[_by_length(self.lengths[pool].max(1))] for pool in pools])
        batches = _chunks(order, self.examples_per_batch)
        for index in random.permutation(len(batches))[self.start :]:
            batch = batches[index]  # a last one may be too small to divide
            yield batch[self.rank :: self.ranks].ravel().tolist() or batch[0].tolist()


class ScoringBatches(DistributedSampler[list[int]]):
    """This rank's share of `scoring_batches`. With `even`, a batch is repeated to make the shares equal."""

    def __init__(self, lengths: np.ndarray, rank: int = 0, ranks: int = 1, even: bool = True) -> None:
        super().__init__(lengths, ranks, rank, shuffle=False)  # type: ignore[arg-type]
        self.batches = scoring_batches(lengths, rank, ranks) if even else scoring_batches(lengths)[rank::ranks]

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[list[int]]:
        return iter(self.batches)


def scoring_batches(
    lengths: np.ndarray, rank: int = 0, ranks: int = 1, batch_size: int | None = None
) -> list[list[int]]:
    """Every pair, in batches that shrink as the texts grow. A rank left short repeats the first batch."""
    batches: list[list[int]] = [[]]
    longest = lengths[:, 0].tolist()
    for row in _by_length(lengths).tolist():
        room = batch_size or min(_PAIRS_PER_SCORING_BATCH, max(_WORDS_PER_SCORING_BATCH // longest[row], 1))
        if len(batches[-1]) >= room:
            batches.append([])
        batches[-1].append(row)
    return (batches + batches[:1] * (-len(batches) % ranks))[rank::ranks]


def global_seed() -> int:
    """Return the seed that Lightning's `seed_everything` set, or 0."""
    return int(os.environ.get("PL_GLOBAL_SEED", 0))


def _by_length(lengths: np.ndarray) -> np.ndarray:
    return np.lexsort((lengths[:, 1], lengths[:, 0]))


def _chunks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
