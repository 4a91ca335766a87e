"""The data of an explanation, apart from its drawing."""

from dataclasses import dataclass
from typing import NamedTuple

from ..parsing import Inventory, Parse

Matrix = list[list[float]]


class Arc(NamedTuple):
    head: int
    dependent: int
    relation: str


@dataclass
class Sentence:
    words: list[str]
    tags: list[str]
    arcs: list[Arc]

    @classmethod
    def of(cls, parse: Parse, inventory: Inventory) -> "Sentence":
        arcs = [Arc(head, dependent, inventory.relations[kind]) for head, dependent, kind in parse.arcs.tolist()]
        return cls(parse.words, [inventory.tags[tag] for tag in parse.tags], arcs)
