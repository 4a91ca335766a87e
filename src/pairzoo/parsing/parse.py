"""A parsed text, and what a parser must offer."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]

NEXT_SENTENCE = "next-sentence"
"""The relation that joins a text's later sentences under the root of its first."""

_HEADER = struct.Struct("<HHB")  # words, arcs, bytes per number


@dataclass(frozen=True)
class Inventory:
    """The names behind a parse's ids. Id 0 of each kind is the empty name: none, or unknown."""

    tags: tuple[str, ...]
    entities: tuple[str, ...]
    relations: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Parse:
    words: list[str]
    tags: Ids  # [words]
    entities: Ids  # [words]
    arcs: Ids  # [arcs, 3]: head, dependent, relation. A list, so a graph that is no tree fits.

    def __len__(self) -> int:
        return len(self.words)

    @classmethod
    def of_words(cls, words: list[str]) -> "Parse":
        blank = np.zeros(len(words), np.int64)
        return cls(words, blank, blank, np.zeros((0, 3), np.int64))

    def pack(self) -> bytes:
        """The form kept on disk and in memory: about five bytes a word, plus its letters."""
        numbers = np.concatenate([self.tags, self.entities, self.arcs.ravel()])
        width = 1 if numbers.max() < 256 else 2
        header = _HEADER.pack(len(self), len(self.arcs), width)
        return header + numbers.astype(f"<u{width}").tobytes() + "\t".join(self.words).encode()

    @classmethod
    def unpack(cls, packed: bytes) -> "Parse":
        length, arcs, width = _HEADER.unpack_from(packed)
        numbers = np.frombuffer(packed, f"<u{width}", 2 * length + 3 * arcs, _HEADER.size).astype(np.int64)
        tags, entities, arc_numbers = numbers[:length], numbers[length : 2 * length], numbers[2 * length :]
        return cls(cls.packed_words(packed), tags, entities, arc_numbers.reshape(-1, 3))

    @staticmethod
    def packed_words(packed: bytes) -> list[str]:
        length, arcs, width = _HEADER.unpack_from(packed)
        return packed[_HEADER.size + (2 * length + 3 * arcs) * width :].decode().split("\t")

    @staticmethod
    def packed_length(packed: bytes) -> int:
        return _HEADER.unpack_from(packed)[0]

    def cut(self, max_words: int) -> "Parse":
        """The first `max_words` words. A tree stays a tree; any other graph keeps the arcs that still fit."""
        if len(self) <= max_words:
            return self
        arcs = self.arcs[self.arcs[:, 1] < max_words]
        arcs = self._reattached(arcs, max_words) if self.is_tree() else arcs[arcs[:, 0] < max_words]
        return Parse(self.words[:max_words], self.tags[:max_words], self.entities[:max_words], arcs)

    def is_tree(self) -> bool:
        if len(self.arcs) != len(self) - 1 or len(set(self.arcs[:, 1].tolist())) != len(self.arcs):
            return False
        ancestors = np.arange(len(self))
        ancestors[self.arcs[:, 1]] = self.arcs[:, 0]
        for _ in range(len(self).bit_length()):  # each round doubles the distance climbed
            ancestors = ancestors[ancestors]
        return bool((ancestors == ancestors[0]).all())

    def _reattached(self, arcs: Ids, max_words: int) -> Ids:
        """Hangs a word whose head was cut under its nearest kept ancestor, else under the first such word."""
        head_of = dict(zip(self.arcs[:, 1].tolist(), self.arcs[:, 0].tolist(), strict=True))
        kept, root = [], None
        for head, dependent, relation in sorted(arcs.tolist(), key=lambda arc: arc[1]):
            while head >= max_words and head in head_of:
                head = head_of[head]
            if head < max_words:
                kept.append((head, dependent, relation))
            elif root is None:
                root = dependent
            else:
                kept.append((root, dependent, relation))
        return np.array(kept, dtype=np.int64).reshape(-1, 3)


class Parser(Protocol):
    @property
    def identity(self) -> str:
        """Changes whenever the parses could."""

    @property
    def fingerprint(self) -> str:
        """Changes with the parser's own model, and not with the library that runs it."""

    @property
    def inventory(self) -> Inventory: ...

    def parse(self, texts: Sequence[str]) -> list[bytes]:
        """The packed parse of each of some distinct texts."""
