"""Reads the splits of a data set once, applies --data.limit, and fingerprints the pairs."""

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
    """It would walk over all the rows read so far, again and again, and find nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Splits:
    """The part of a data module that needs neither a parser nor a trainer."""

    name: str
    task: Task
    split_names: tuple[str, ...] = ("train", "dev", "test")
    """Any split after these three is scored like test."""
    group_name: ClassVar[str | None] = None
    """What a pair's group is called, if results are also given per group."""
    synthetic: ClassVar[bool] = False
    is_public: ClassVar[bool] = False
    """Whether its texts may go to Weights & Biases unasked."""

    seen_by_encoders: ClassVar[Mapping[str, str]] = {}
    """Encoders that were trained on this data or on its kind of task: a part of the name, and what to say of it."""

    def __init__(self, limit: int | None) -> None:
        self.limit = limit
        self._splits: dict[str, Split] = {}

    @property
    def scored_splits(self) -> tuple[str, ...]:
        """The names of dev, test, and any further splits that a run is scored on."""
        return self.split_names[1:]

    @classmethod
    def encoder_caveats(cls, encoder: str) -> list[str]:
        """Return a sentence for each way in which this encoder has seen the data."""
        return [f"The encoder {encoder} {what}." for part, what in cls.seen_by_encoders.items() if part in encoder]

    def read_split(self, name: str) -> Split:
        raise NotImplementedError

    def full_size(self, name: str) -> int | None:
        """The size that a split should have, if it does not."""
        return self.size_before_limit(name) if self.split(name).dropped[_OVER_LIMIT] else None

    def size_before_limit(self, name: str) -> int:
        return len(self.pairs(name)) + self.split(name).dropped[_OVER_LIMIT]

    def partial_splits(self) -> dict[str, int]:
        return {name: size for name in self.split_names if (size := self.full_size(name)) is not None}

    def split(self, name: str) -> Split:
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
        """All the rows, if they came as one lot, as a user's single file does."""
        return None

    def dump(self, name: str) -> list[Pair]:
        """What `pairzoo data --dump` prints."""
        whole = self.unsplit() if name == "train" else None
        return sample(whole.pairs, self.limit, self.task) if whole else self.pairs(name)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for name, split in self.splits().items():
            for start in range(0, len(split.pairs), 10_000):
                digest.update(json.dumps([name, split.pairs[start : start + 10_000]]).encode())
        return digest.hexdigest()[:16]

    def splits(self) -> dict[str, Split]:
        return {name: self.split(name) for name in self.split_names}

    def pairs(self, name: str) -> list[Pair]:
        return self.split(name).pairs

    def texts(self) -> list[str]:
        """Each distinct text of all splits."""
        pairs = (pair for split in self.splits().values() for pair in split.pairs)
        return list(dict.fromkeys(text for pair in pairs for text in (pair.a, pair.b)))
