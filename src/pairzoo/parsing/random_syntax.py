"""Replace parses by random trees and tags over the same words.

This is a control: it separates the effect of syntax from the effect of a matcher's extra parameters.
"""

import zlib
from collections.abc import Sequence

import numpy as np

from .parse import Inventory, Parse, Parser


class RandomSyntax:
    """This parser keeps the words that another parser finds, and gives them random trees, tags and entity types.

    A text's parse depends only on the text and the seed, so it is the same in every pair and split.
    """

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
    """Return a parse of the words with a random tree, and random tags, entity types and relations.

    The words are added to the tree in a random order, each under a random word that was added before it.
    """
    order = random.permutation(len(words))
    heads = order[random.integers(np.arange(1, len(words)))]
    relations = random.integers(len(inventory.relations), size=len(heads))
    return Parse(
        words,
        tags=random.integers(len(inventory.tags), size=len(words)),
        entities=random.integers(len(inventory.entities), size=len(words)),
        arcs=np.stack([heads, order[1:], relations], 1),
    )
