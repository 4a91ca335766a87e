"""Builds the parser that a run's options describe, and holds the parsers that wrap another."""

import zlib
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np

from ..files import PathLike
from .conllu import Arcs, ConlluParser
from .parse import Inventory, Parse, Parser
from .spacy_parser import SpacyParser
from .words import WordSplitter, finds_only_words


def build_parser(
    name: str,
    max_words: int,
    *,
    parses: PathLike | None = None,
    arcs: Arcs = "auto",
    random_seed: int | None = None,
    inventory: Inventory | None = None,
    cached: bool = True,
    finds_entities: bool = True,
) -> Parser:
    """Return the parser for training or for prediction.

    Args:
        name: The value of `--data.parser`: a spaCy pipeline, `blank:` and a language, or `none`.
        max_words: How many words of a text the matcher reads.
        parses: A CoNLL-U file, which takes the place of `name`.
        arcs: Which arcs to read from that file.
        random_seed: The seed of random trees and tags, or None to keep the real ones.
        inventory: The tags and relations that the matcher was trained with, if it is trained already.
        cached: Whether spaCy's parses go through the parse cache.
        finds_entities: Whether the matcher reads entity types.
    """
    parser: Parser
    if parses:
        parser = ConlluParser(Path(parses).expanduser().absolute(), arcs)
    elif finds_only_words(name):
        parser = WordSplitter(name, max_words)
    else:  # a random tree depends on the length of the whole text
        parser = SpacyParser(name, cached, max_words if random_seed is None else None, finds_entities)
    if inventory is not None and inventory != parser.inventory:
        parser = Relabelled(parser, inventory)
    return parser if random_seed is None else RandomSyntax(parser, random_seed)


class _Wrapping(Parser):
    def __init__(self, parser: Parser) -> None:
        self.parser, self.inventory = parser, parser.inventory
        self.identity, self.fingerprint = parser.identity, parser.fingerprint
        self.finds_syntax, self.file = parser.finds_syntax, parser.file


class Relabelled(_Wrapping):
    """This parser wraps another one, and maps its tags, entity types and relations to the ids of `inventory`.

    Labels are matched by name. A label that is not in `inventory` gets id 0, the empty name.
    """

    def __init__(self, parser: Parser, inventory: Inventory) -> None:
        super().__init__(parser)
        self.inventory = inventory
        self._tags, self._entities, self._relations = (
            np.array([ours.index(name) if name in ours else 0 for name in theirs])
            for theirs, ours in zip(astuple(parser.inventory), astuple(inventory), strict=True)
        )

    def parse(self, texts: Sequence[str]) -> list[bytes]:
        return [self._relabelled(Parse.unpack(packed)).pack() for packed in self.parser.parse(texts)]

    def _relabelled(self, parse: Parse) -> Parse:
        arcs = np.c_[parse.arcs[:, :2], self._relations[parse.arcs[:, 2]]]
        return Parse(parse.words, self._tags[parse.tags], self._entities[parse.entities], arcs)


class RandomSyntax(_Wrapping):
    """This parser keeps the words that another parser finds, and gives them random trees, tags and entity types.

    This is a control, which separates the effect of syntax from the effect of a matcher's extra parameters.
    A text's parse depends only on the text and the seed, so it is the same in every pair and split.
    """

    def __init__(self, parser: Parser, seed: int) -> None:
        super().__init__(parser)
        self.seed, self.identity = seed, f"{parser.identity}-random-syntax"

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
