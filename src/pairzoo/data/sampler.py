"""Decides which pairs share a batch. Pairs of similar length are batched together, to minimise padding.

Throughout, `lengths` is that of `PackedPairs`, `rank` is the index of this process, and `ranks` is the number of
processes.

Both samplers subclass `DistributedSampler`, so that Lightning does not divide their batches among the processes again.
"""

import math
import os
from collections.abc import Iterator, Sequence

import numpy as np

from ..errors import require
from ..records import Pair
from ..tasks.task import rows_by_group
from ..text.packed import by_length, scoring_batches
from .bases import DistributedSampler

_BATCHES_PER_POOL = 100  # pairs are sorted within a pool, so larger pools mean less padding and less shuffling


class CandidateLists:
    """This class builds one list of row indices for each right answer in a training split.

    A list holds the right answer, followed by `negatives` wrong answers to the same question. A question without both a
    right and a wrong answer gives no list, and `unused` counts the pairs of such questions.
    """

    def __init__(self, pairs: Sequence[Pair], negatives: int) -> None:
        self.size = 1 + negatives
        self.contents = f"a right answer and {negatives} wrong one{'s' if negatives > 1 else ''}"
        self.rivals: dict[int, list[int]] = {}
        self.unused = 0
        for rows in rows_by_group(pairs).values():
            right, wrong = ([row for row in rows if bool(pairs[row].label) == kind] for kind in (True, False))
            if right and wrong:
                self.rivals |= dict.fromkeys(right, wrong)
            else:
                self.unused += len(rows)
        require(
            bool(self.rivals),
            "No training question has both a right and a wrong answer. Add some, or set --data.ranking_negatives 0.",
        )

    def __len__(self) -> int:
        return len(self.rivals)

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """Sample the wrong answers, and return row indices of the shape [lists, 1 + negatives].

        A list repeats a wrong answer only if its question has fewer than `negatives` of them.
        """
        negatives = self.size - 1
        lists = [
            [right, *np.resize(random.permutation(wrong), negatives).tolist()] for right, wrong in self.rivals.items()
        ]
        return np.array(lists)


class TrainingBatches(DistributedSampler[list[int]]):
    """This sampler yields shuffled training batches, whose only randomness comes from the seed and the epoch.

    `batch_size` is the total over all processes. Each process takes its part of every batch, so all of them run the
    same number of steps. The sampler shuffles and divides examples. An example is a single pair or, if `lists` is
    given, a whole list of candidates.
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
        """Move to the start of `epoch`, unless the sampler is already in that epoch.

        Lightning calls this on a loader's `sampler` but never on its `batch_sampler`, so pass this object as `sampler`.
        """
        if epoch != self.epoch:
            self.start_at(epoch, batch=0)

    def start_at(self, epoch: int, batch: int) -> None:
        """Make iteration start at this batch of this epoch, or at the next epoch if no batch is left."""
        self.epoch, self.start = (epoch, batch) if batch < len(self) else (epoch + 1, 0)

    def __len__(self) -> int:
        return math.ceil(len(self.lists or self.lengths) / self.examples_per_batch)

    def __iter__(self) -> Iterator[list[int]]:
        random = np.random.default_rng([self.seed, self.epoch])
        examples = self.lists.draw(random) if self.lists else np.arange(len(self.lengths))[:, None]
        pools = _chunks(examples[random.permutation(len(examples))], self.examples_per_batch * _BATCHES_PER_POOL)
        order = np.concatenate([pool[by_length(self.lengths[pool].max(1))] for pool in pools])
        batches = _chunks(order, self.examples_per_batch)
        for index in random.permutation(len(batches))[self.start :]:
            batch = batches[index]  # if it is too small to reach this process, its first example is repeated
            yield batch[self.rank :: self.ranks].ravel().tolist() or batch[0].tolist()


class ScoringBatches(DistributedSampler[list[int]]):
    """This sampler yields one process's share of the batches from `scoring_batches`.

    With `even`, the first batch is repeated as needed to give every process the same number of batches.
    """

    def __init__(self, lengths: np.ndarray, rank: int = 0, ranks: int = 1, even: bool = True) -> None:
        super().__init__(lengths, ranks, rank, shuffle=False)  # type: ignore[arg-type]
        self.batches = scoring_batches(lengths, rank, ranks) if even else scoring_batches(lengths)[rank::ranks]

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[list[int]]:
        return iter(self.batches)


class GlobalSeed:
    """An attribute that is the seed which Lightning's `seed_everything` last set, or 0, until a value is assigned."""

    def __get__(self, instance: object, owner: type) -> int:
        return int(os.environ.get("PL_GLOBAL_SEED", 0))


def _chunks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
