"""Convert a parser's output to the ids that a run was trained with."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from .parse import Inventory, Parse, Parser


class Relabelled:
    """This parser wraps another one, and maps its tags, entity types and relations to the ids of `inventory`.

    Labels are matched by name. A label that is not in `inventory` gets id 0, the empty name.
    """

    def __init__(self, parser: Parser, inventory: Inventory) -> None:
        self.parser, self.inventory = parser, inventory
        self.identity, self.fingerprint = parser.identity, parser.fingerprint
        self._tags, self._entities, self._relations = (
            np.array([ours.index(name) if name in ours else 0 for name in theirs])
            for theirs, ours in zip(astuple(parser.inventory), astuple(inventory), strict=True)
        )

    def parse(self, texts: Sequence[str]) -> list[bytes]:
        return [self._relabelled(Parse.unpack(packed)).pack() for packed in self.parser.parse(texts)]

    def _relabelled(self, parse: Parse) -> Parse:
        arcs = np.c_[parse.arcs[:, :2], self._relations[parse.arcs[:, 2]]]
        return Parse(parse.words, self._tags[parse.tags], self._entities[parse.entities], arcs)
