"""This module reads heads, subtrees and predicates from a batch of dependency trees.

In shapes, B is the number of texts and T is their padded length. The names of tags and relations are those of spaCy's
English pipelines and of Universal Dependencies.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from pairzoo.data.batch import Texts
from pairzoo.text.parse import Inventory

DOUBLINGS = 16  # a parse has fewer than 2¹⁶ words


@dataclass
class Trees:
    """Each word's place in its tree. A root, like padding, is its own head and has the relation 0."""

    heads: Tensor  # [B, T]
    relations: Tensor  # [B, T]
    has_head: Tensor  # [B, T]

    @classmethod
    def of(cls, texts: Texts) -> Self:
        heads, dependents, relations = texts.arcs.unbind(-1)
        steps, relations = (
            torch.zeros_like(texts.tags).scatter_add(1, dependents, x * texts.arc_mask)
            for x in (heads - dependents, relations)
        )
        return cls(places(texts.mask) + steps, relations, steps != 0)

    def children(self) -> Tensor:
        """Return a mask [B, T, T] that is true at (i, j) if word j depends on word i."""
        return (self.heads[:, None] == places(self.heads)[:, None]) & self.has_head[:, None]

    def ancestors(self) -> Tensor:
        """Return a mask [B, T, T] that is true at (i, j) if word j is word i, or is above it."""
        reached, top = (
            (places(self.heads)[:, None] == places(self.heads)).expand(self.heads.shape[0], -1, -1),
            self.heads,
        )
        for _ in range(DOUBLINGS):  # each round doubles the distance climbed
            reached, top = reached | reached.gather(1, top[..., None].expand_as(reached)), top.gather(1, top)
        return reached


class Predicates:
    """A function that marks each verb that is no auxiliary, with a mask [B, T].

    If the parser has other tags than the Penn Treebank's or the universal ones, it marks the words that have a subject
    or an object.
    """

    def __init__(self, inventory: Inventory) -> None:
        self.is_verb = torch.tensor([tag.startswith(("VB", "VERB", "AUX")) for tag in inventory.tags])
        self.is_auxiliary = among(inventory.relations, ("aux", "auxpass", "aux:pass", "cop"))
        self.is_argument = among(inventory.relations, ("nsubj", "nsubjpass", "nsubj:pass", "dobj", "obj"))
        self.knows_verbs = bool({"VB", "VBD", "VBZ", "VERB"} & set(inventory.tags))

    def __call__(self, texts: Texts, trees: Trees) -> Tensor:
        if not self.knows_verbs:
            return (trees.children() & self.is_argument[trees.relations][:, None]).sum(-1) > 0
        return self.is_verb[texts.tags] & ~self.is_auxiliary[trees.relations] & texts.mask


def among(names: Sequence[str], wanted: Collection[str]) -> Tensor:
    """Return a table that says, for the id of each name, whether that name is wanted."""
    return torch.tensor([name in wanted for name in names])


def places(words: Tensor) -> Tensor:
    """Return the positions 0 to T - 1 for any tensor [B, T]."""
    return torch.arange(words.shape[1], device=words.device)
