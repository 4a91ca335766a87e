"""Read each split of a data set once, apply `--data.limit`, and compute a fingerprint of the pairs."""

import hashlib
import json
from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from ..errors import UserError, require
from ..machine import no_garbage_collection
from ..records import Pair, Split
from ..tasks import Task
from .holdout import folds_of, hold_out
from .overlap import SEEN, among, hashes, without, without_repeats

_OVER_LIMIT = "over --data.limit"

_SEED = 20190417
_MOST_FOLDS = 1000


def check_folds(folds: int | None) -> None:
    require(folds is None or 2 <= folds <= _MOST_FOLDS, f"--folds must be from 2 to {_MOST_FOLDS}, not {folds}.")


def fingerprint_of(parts: Mapping[str, Sequence[Pair]]) -> str:
    """Return a hash of named lists of pairs."""
    digest = hashlib.sha256()
    for name, pairs in parts.items():
        for start in range(0, len(pairs), 10_000):
            digest.update(json.dumps([name, pairs[start : start + 10_000]]).encode())
    return digest.hexdigest()[:16]


class Splits:
    """This class reads and caches the splits. It is the part of a data module that needs no parser and no trainer."""

    name: str
    task: Task
    split_names: tuple[str, ...] = ("train", "dev", "test")
    """The names of the splits. Any that follow the usual three are scored in the same way as `test`."""
    group_name: ClassVar[str | None] = None
    """What `Pair.group` stands for, such as "domain". If it is set, results are also reported for each group."""
    synthetic: ClassVar[bool] = False
    """Whether the pairs are generated. Results on such data are marked as synthetic."""
    is_public: ClassVar[bool] = False
    """Whether the texts are public, and so may be uploaded to Weights & Biases without the user asking for it."""

    has_protocol = True
    """Whether the data set fixes its splits. If so, they are scored as they are, and their overlap is only reported."""
    inherited: Set[int] = frozenset()
    """The hashes of the pairs that the matcher's ancestors were trained on. Set it before a split is read."""

    sampling_caveat = ""
    """A sentence for the scores of a ranking task whose wrong answers are sampled."""

    seen_by_encoders: ClassVar[Mapping[str, str]] = {}
    """Caveats for encoders that were trained on this data, or on this kind of task.

    Each key is a part of an encoder's name. Its value completes the sentence "The encoder <name> ...".
    """

    def __init__(
        self, limit: int | None, holdout: float | None = None, folds: int | None = None, fold: int = 0
    ) -> None:
        require(holdout is None or 0 < holdout < 0.5, f"--data.holdout must be between 0 and 0.5, not {holdout}.")
        check_folds(folds)
        require(0 <= fold < (folds or 1), f"--data.fold counts from 0, and must be less than --data.folds, not {fold}.")
        self.limit, self.holdout, self.folds, self.fold = limit, holdout, folds, fold
        self._splits: dict[str, Split] = {}
        self._listed: dict[str, Split] = {}

    @property
    def scored_splits(self) -> tuple[str, ...]:
        """Return the names of the splits that a run is scored on: `dev`, `test` and any further ones."""
        return self.split_names[1:]

    @classmethod
    def encoder_caveats(cls, encoder: str) -> list[str]:
        """Return a sentence for each entry of `seen_by_encoders` that matches this encoder's name."""
        return [f"The encoder {encoder} {what}." for part, what in cls.seen_by_encoders.items() if part in encoder]

    def read_split(self, name: str) -> Split:
        """Read one split. Every data set must implement this.

        Args:
            name: One of `split_names`.

        Returns:
            The whole split. `split` caches it and applies `limit`.
        """
        raise NotImplementedError

    def full_size(self, name: str) -> int | None:
        """Return the expected size of a partial split, or None if the split is complete."""
        return self.size_before_limit(name) if self.split(name).dropped[_OVER_LIMIT] else None

    def size_before_limit(self, name: str) -> int:
        return len(self.pairs(name)) + self.split(name).dropped[_OVER_LIMIT]

    def partial_splits(self) -> dict[str, int]:
        """Return the expected size of each partial split, by its name."""
        return {name: size for name in self.split_names if (size := self.full_size(name)) is not None}

    def split(self, name: str) -> Split:
        """Return a split, reduced to at most `limit` pairs. It is read on first use.

        Unless a protocol fixes them, a scored split has no repeats and no `inherited` pair, and `train` has no pair of
        a scored split.

        Raises:
            UserError: If the data set has no split of this name.
        """
        if name not in self._splits:
            listed = self.listed(name)
            self._splits[name] = listed if self.has_protocol or name == "train" else without_repeats(listed, self.task)
        return self._splits[name]

    def listed(self, name: str) -> Split:
        """Return what `split` does, but with its repeated rows, for which another system may have predictions."""
        if name not in self.split_names:
            raise UserError(f"{self.name} has no split {name!r}. It has {', '.join(self.split_names)}.")
        if name not in self._listed:
            with no_garbage_collection():
                whole = self._folded[name] if name in self._folded else self.read_split(name)
                if name != "train" and not self.is_fixed(name):
                    whole = without(whole, self.inherited, SEEN, self.task)
                elif name == "train" and not self.has_protocol:
                    scored = hashes(pair for other in self.scored_splits for pair in self.pairs(other))
                    whole = without(whole, scored, "also in dev or test")  # sampled wrong answers can coincide
            self._listed[name] = sample(whole, self.limit, self.task)
        return self._listed[name]

    def is_fixed(self, name: str) -> bool:
        """Return whether a protocol has all of this split scored, even pairs that were trained on. It fixes no fold."""
        return self.has_protocol and name != "train" and not (self.folds and name == "test")

    @cached_property
    def _folded(self) -> dict[str, Split]:
        """Return the splits that cross-validation replaces. `test` is one fold of the training pairs."""
        if not self.folds:
            return {}
        pool, keep_groups = self._pool, not self.group_name  # a domain, unlike a question, may be in every fold
        require(bool(pool.pairs), f"{self.name} has no training pairs to divide into folds.")
        is_test = folds_of(pool.pairs, self.folds, self.task, keep_groups, self.has_protocol) == self.fold
        rest, test = pool.part(np.flatnonzero(~is_test), pool.dropped), pool.part(np.flatnonzero(is_test))
        return self.held_out(rest, ["dev"] if self.unsplit() else [], keep_groups) | {"test": test}

    def held_out(self, whole: Split, names: Sequence[str], keep_groups: bool = True) -> dict[str, Split]:
        """Divide `whole` into `train` and the splits with these names."""
        seen = frozenset() if self.has_protocol else self.inherited
        return hold_out(whole, names, self.task, keep_groups, self.holdout, self.has_protocol, seen)

    @cached_property
    def _pool(self) -> Split:
        return self.unsplit() or self.read_split("train")

    def unsplit(self) -> Split | None:
        """Return all rows if the source is a single unsplit file or table, else None."""
        return None

    def source_files(self) -> list[Path]:
        """Return the user's files from which the pairs are read."""
        return []

    def column(self, split: str, name: str) -> list[str]:
        """Return the cell that each pair of a split has in a further column. A benchmark's only one is its groups.

        Raises:
            UserError: If there is no such column.
        """
        only = f"only --by {self.group_name}" if self.group_name else "no further columns. Leave out --by"
        require(name == self.group_name, f"There is no column {name!r}: {self.name} has {only}.")
        return [pair.group or "" for pair in self.pairs(split)]

    def dump(self, name: str) -> list[Pair]:
        """Return the pairs that `pairzoo data --dump` prints for a split.

        For an unsplit source, `train` includes the pairs that would be held out for validation and testing.
        """
        whole = self.unsplit() if name == "train" else None
        return sample(whole, self.limit, self.task).pairs if whole else self.pairs(name)

    @cached_property
    def fingerprint(self) -> str:
        """Return a hash of the pairs of all splits, after `limit` has been applied. It is the same for all folds."""
        parts = {name: split.pairs for name, split in self.splits().items() if name not in self._folded}
        if self.folds:
            pool, rules = self._pool.pairs, "" if self.has_protocol else ", no repeats"
            parts[f"{self.folds} folds, holdout {self.holdout}, limit {self.limit}{rules}"] = pool
            seen = [pool[row] for row in among(pool, self.inherited)]
            if seen != self._folded["train"].pairs:  # a parent of this very fold takes no pair out of a score
                parts[SEEN] = seen
        return fingerprint_of(parts)

    def splits(self) -> dict[str, Split]:
        return {name: self.split(name) for name in self.split_names}

    def pairs(self, name: str) -> list[Pair]:
        """Return the pairs of the split with this name, after `limit` has been applied."""
        return self.split(name).pairs

    def texts(self) -> list[str]:
        """Return the distinct texts of all splits, in the order in which they first occur."""
        pairs = (pair for split in self.splits().values() for pair in split.pairs)
        return list(dict.fromkeys(text for pair in pairs for text in (pair.a, pair.b)))


def sample(split: Split, limit: int | None, task: Task) -> Split:
    """Return a random sample of at most `limit` pairs, in their original order. The others count as dropped.

    Files are often sorted, so their first pairs would not be representative. A ranking task keeps whole questions,
    unless even the smallest question has more than `limit` pairs. The seed is fixed, so every run sees the same pairs.
    """
    if limit is None or len(split.pairs) <= limit:
        return split
    random = np.random.RandomState(_SEED)  # unlike Generator, it gives the same numbers in every NumPy version
    rows: list[int] = []
    if task.ranks_groups:
        questions = task.units(split.pairs)
        for index in random.permutation(len(questions)):
            if len(rows) + len(questions[index]) <= limit:
                rows += questions[index]
    kept = split.part(sorted(rows or random.permutation(len(split.pairs))[:limit].tolist()), split.dropped)
    kept.dropped[_OVER_LIMIT] = len(split.pairs) - len(kept.pairs)
    return kept
