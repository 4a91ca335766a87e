"""Define a parsed text, and the interface that every parser implements."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import require

Ids = NDArray[np.int64]

NEXT_SENTENCE = "next-sentence"
"""The relation that attaches the root of each later sentence in a text to the root of the first sentence."""

_HEADER = struct.Struct("<HHB")  # the number of words, the number of arcs, and the bytes per stored integer
_BEFORE_TEXT = b"\xff"  # no UTF-8 has this byte


@dataclass(frozen=True)
class Inventory:
    """An `Inventory` lists the names of a parser's tags, entity types and relations. A parse holds indices into it.

    Index 0 of each list is the empty name, which means "none" or "unknown".
    """

    tags: tuple[str, ...]
    entities: tuple[str, ...]
    relations: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Parse:
    """A `Parse` holds the words of one text, their tags and entity types, and the dependency arcs between them."""

    words: list[str]
    tags: Ids  # [words]
    entities: Ids  # [words]
    arcs: Ids  # [arcs, 3]: head, dependent, relation. An edge list can also hold a graph that is not a tree.
    written: str | None = None
    """The text as it was written. It is kept only for an encoder that does its own tokenising."""

    def __len__(self) -> int:
        return len(self.words)

    @property
    def text(self) -> str:
        """The text as it was written or, if that was not kept, the words with spaces between them."""
        return " ".join(self.words) if self.written is None else self.written

    def spans(self) -> Ids:
        """Return where each word starts and ends in `text`, as character offsets [words, 2].

        A word that the parser has respelled, as in "de le" for "du", gets the characters at its place.
        """
        places = np.flatnonzero(np.frombuffer(self.text.encode("utf-32-le"), "<u4") != ord(" "))
        words, letters = [word.replace(" ", "") for word in self.words], self.text.replace(" ", "")
        spelled, bounds = "".join(words), np.cumsum([0, *map(len, words)])
        starts, ends = bounds[:-1], bounds[1:]
        if not letters.startswith(spelled):
            *blocks, _ = SequenceMatcher(None, spelled, letters[: 2 * len(spelled)], False).get_matching_blocks()
            same = [(x.a + n, x.b + n) for x in blocks for n in (0, x.size)]
            end = same[-1] if same else (0, 0)
            ours, theirs = zip((0, 0), *same, (len(spelled), end[1] + len(spelled) - end[0]), strict=True)
            moved = np.interp(bounds, ours, theirs)
            starts, ends = np.floor(moved[:-1]).astype(int), np.ceil(moved[1:]).astype(int)
        starts = starts.clip(max=len(places) - 1)
        return np.c_[places[starts], places[(ends - 1).clip(starts, len(places) - 1)] + 1]

    @classmethod
    def of_words(cls, words: list[str]) -> "Parse":
        """Return a parse that has only words: no tags, no entity types and no arcs."""
        blank = np.zeros(len(words), np.int64)
        return cls(words, blank, blank, np.zeros((0, 3), np.int64))

    def pack(self) -> bytes:
        """Return the parse as bytes, the compact form that is kept on disk and in memory.

        It takes about five bytes per word, plus the words themselves.
        """
        numbers = np.concatenate([self.tags, self.entities, self.arcs.ravel()])
        width = 1 if numbers.max() < 256 else 2
        header = _HEADER.pack(len(self), len(self.arcs), width)
        packed = header + numbers.astype(f"<u{width}").tobytes() + "\t".join(self.words).encode()
        return packed if self.written is None else self.packed_with(packed, self.written)

    @staticmethod
    def packed_with(packed: bytes, written: str) -> bytes:
        """Return a packed parse that also holds its text."""
        return packed + _BEFORE_TEXT + written.encode()

    @classmethod
    def unpack(cls, packed: bytes) -> "Parse":
        """Rebuild a parse from the bytes that `pack` returned."""
        length, arcs, width = _HEADER.unpack_from(packed)
        numbers = np.frombuffer(packed, f"<u{width}", 2 * length + 3 * arcs, _HEADER.size).astype(np.int64)
        tags, entities, arc_numbers = numbers[:length], numbers[length : 2 * length], numbers[2 * length :]
        return cls(cls.packed_words(packed), tags, entities, arc_numbers.reshape(-1, 3), cls.packed_text(packed))

    @staticmethod
    def packed_words(packed: bytes) -> list[str]:
        """Return the words of a packed parse, without unpacking the rest."""
        return _words_and_text(packed)[0].decode().split("\t")

    @staticmethod
    def packed_text(packed: bytes) -> str | None:
        """Return the `written` text of a packed parse, without unpacking the rest."""
        return _words_and_text(packed)[2].decode() or None

    @staticmethod
    def packed_length(packed: bytes) -> int:
        """Return the number of words in a packed parse, without unpacking it."""
        return _HEADER.unpack_from(packed)[0]

    def cut(self, max_words: int) -> "Parse":
        """Return the parse truncated to its first `max_words` words.

        A tree stays a tree, because words that lose their head are reattached. Any other graph keeps only the arcs
        between the remaining words. The `written` text stays whole.
        """
        if len(self) <= max_words:
            return self
        arcs = self.arcs[self.arcs[:, 1] < max_words]
        arcs = self._reattached(arcs, max_words) if self.is_tree() else arcs[arcs[:, 0] < max_words]
        words, tags, entities = self.words[:max_words], self.tags[:max_words], self.entities[:max_words]
        return replace(self, words=words, tags=tags, entities=entities, arcs=arcs)

    def is_tree(self) -> bool:
        """Return whether the arcs form a single tree that covers all the words."""
        if len(self.arcs) != len(self) - 1 or len(set(self.arcs[:, 1].tolist())) != len(self.arcs):
            return False
        ancestors = np.arange(len(self))
        ancestors[self.arcs[:, 1]] = self.arcs[:, 0]
        for _ in range(len(self).bit_length()):  # each round doubles the distance climbed
            ancestors = ancestors[ancestors]
        return bool((ancestors == ancestors[0]).all())

    def _reattached(self, arcs: Ids, max_words: int) -> Ids:
        """Return the arcs of a truncated tree, with a new head for each word whose head was removed.

        Such a word is attached to its nearest remaining ancestor. Among the words that have none, the first becomes the
        root, and the others are attached to it.
        """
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


def _words_and_text(packed: bytes) -> tuple[bytes, bytes, bytes]:
    length, arcs, width = _HEADER.unpack_from(packed)
    return packed[_HEADER.size + (2 * length + 3 * arcs) * width :].partition(_BEFORE_TEXT)


class Parser(ABC):
    """A parser turns texts into packed parses. `parsers.build_parser` makes the one that a run's options describe."""

    identity: str
    """A string that changes whenever the parses could change, as with a new minor version of spaCy."""
    fingerprint: str
    """A string that changes with the parser's model, but not with the library that runs the model."""
    inventory: Inventory
    """The names that the ids in this parser's output stand for."""
    finds_syntax = True
    """Whether its parses have tags and arcs, and not only words."""
    file: Path | None = None
    """The file in which it looks up its parses, or None if it can parse any text."""

    @abstractmethod
    def parse(self, texts: Sequence[str]) -> list[bytes]:
        """Return the packed parse of each text, in order. The texts must be distinct."""

    def words_only(self, texts: Sequence[str]) -> list[bytes]:
        """Return packed parses with the same words as `parse` finds. They may lack the tags and the arcs."""
        return self.parse(texts)

    def require_trees(self, parses: Mapping[str, bytes]) -> None:
        """Raise a `UserError` that names the text, if any of these parses is not a tree. Only a file's can be none."""
        for text, packed in parses.items() if self.file else ():
            require(
                Parse.unpack(packed).is_tree(),
                f"This matcher reads trees, but {self.file} gives this text a graph that is no tree:\n  {text}\n"
                "Read the file's trees with --data.arcs tree, or use a matcher that reads graphs, such as isg.",
            )
