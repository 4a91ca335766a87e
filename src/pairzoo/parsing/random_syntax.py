"""The control that tells syntax from extra parameters: the same words, with random trees and tags."""

import zlib
from collections.abc import Sequence

import numpy as np

from .parse import Inventory, Parse, Parser


class RandomSyntax:
    """A text's tree depends on the text and the seed alone, so it is the same in every pair and split."""

    def __init__(self, parser: Parser, seed: int) -> None:
        self.parser, self.seed = parser, seed
        self.inventory, self.fingerprint = parser.inventory, parser.fingerprint
        self.identity = f"{parser.identity}-random-syntax"

    def parse(self, texts: Sequence[str]) -> list[bytes]:
        randoms = (np.random.default_rng([self.seed, zlib.crc32(text.encode())]) for text in texts)
        return [
            random_parse(Parse.packed_words(packed), self.inventory, random).pack()
            for packed, random in zip(self.parser.parse(texts), randoms, strict=True)
        ]


def random_parse(words: list[str], inventory: Inventory, random: np.random.Generator) -> Parse:
    """The words join the tree in a random order, each under one that is already there."""
    order = random.permutation(len(words))
    heads = order[random.integers(np.arange(1, len(words)))]
    relations = random.integers(len(inventory.relations), size=len(heads))
    return Parse(
        words,
        tags=random.integers(len(inventory.tags), size=len(words)),
        entities=random.integers(len(inventory.entities), size=len(words)),
        arcs=np.stack([heads, order[1:], relations], 1),
    )
