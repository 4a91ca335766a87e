"""Read each split of a data set once, apply `--data.limit`, and compute a fingerprint of the pairs."""

import gc
import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import ClassVar

from ..errors import UserError
from ..records import Pair, Split
from ..tasks import Task
from .subsets import sample

_OVER_LIMIT = "over --data.limit"


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    """Pause the garbage collector while many objects are created.

    It would otherwise scan all the rows read so far again and again, and find nothing to free.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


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

    seen_by_encoders: ClassVar[Mapping[str, str]] = {}
    """Caveats for encoders that were trained on this data, or on this kind of task.

    Each key is a part of an encoder's name. Its value completes the sentence "The encoder <name> ...".
    """

    def __init__(self, limit: int | None) -> None:
        self.limit = limit
        self._splits: dict[str, Split] = {}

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

        Raises:
            UserError: If the data set has no split of this name.
        """
        if name not in self.split_names:
            raise UserError(f"{self.name} has no split {name!r}. It has {', '.join(self.split_names)}.")
        if name not in self._splits:
            with no_garbage_collection():
                split = whole = self.read_split(name)
            if self.limit is not None and len(whole.pairs) > self.limit:
                split = Split(sample(whole.pairs, self.limit, self.task), whole.dropped.copy())
                split.dropped[_OVER_LIMIT] = len(whole.pairs) - len(split.pairs)
            self._splits[name] = split
        return self._splits[name]

    def unsplit(self) -> Split | None:
        """Return all rows if the source is a single unsplit file or table, else None."""
        return None

    def dump(self, name: str) -> list[Pair]:
        """Return the pairs that `pairzoo data --dump` prints for a split.

        For an unsplit source, `train` includes the pairs that would be held out for validation and testing.
        """
        whole = self.unsplit() if name == "train" else None
        return sample(whole.pairs, self.limit, self.task) if whole else self.pairs(name)

    @cached_property
    def fingerprint(self) -> str:
        """Return a hash of the pairs of all splits, after `limit` has been applied."""
        digest = hashlib.sha256()
        for name, split in self.splits().items():
            for start in range(0, len(split.pairs), 10_000):
                digest.update(json.dumps([name, split.pairs[start : start + 10_000]]).encode())
        return digest.hexdigest()[:16]

    def splits(self) -> dict[str, Split]:
        return {name: self.split(name) for name in self.split_names}

    def pairs(self, name: str) -> list[Pair]:
        """Return the pairs of the split with this name, after `limit` has been applied."""
        return self.split(name).pairs

    def texts(self) -> list[str]:
        """Return the distinct texts of all splits, in the order in which they first occur."""
        pairs = (pair for split in self.splits().values() for pair in split.pairs)
        return list(dict.fromkeys(text for pair in pairs for text in (pair.a, pair.b)))
