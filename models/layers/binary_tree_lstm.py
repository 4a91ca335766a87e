"""This module turns dependency trees into binary trees, and reads those with a TreeLSTM (Zhu et al., 2015).

In shapes, B is the number of texts and T is their padded length. A binary tree has 2T places for nodes. Place w is the
leaf of word w, and place T + w is the inner node that attaches the subtree of word w to its head.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairzoo.data.batch import PairBatch, Texts

from .sides import stacked_texts
from .tree_lstm import Levels, levels_of
from .trees import Trees, places


class BinaryTrees(NamedTuple):
    mask: Tensor  # [B, 2T], true for the 2n - 1 nodes of a text of n words
    sides: Tensor  # [B, 2T]: 0 for a left child and 1 for a right child
    levels: Levels


class BinaryTreeLSTM(nn.Module):
    """A TreeLSTM whose gates read a node's two children with separate weights. It computes one level at a time."""

    needs_trees = True

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.hidden = hidden
        self.from_node = nn.Linear(width, 4 * hidden)  # i, o, u, and the part that both forget gates share
        self.from_children = nn.Linear(2 * hidden, 5 * hidden, bias=False)  # i, o, u, left f, right f

    def forward(self, inputs: Tensor, trees: BinaryTrees) -> tuple[Tensor, Tensor]:
        """Map inputs [B, 2T, width] to each node's state [B, 2T, hidden] and each root's state [B, hidden]."""
        nodes, parents, ends = trees.levels
        gates = self.from_node(inputs.flatten(0, 1).index_select(0, nodes))
        slots = 2 * parents + trees.sides.flatten().index_select(0, nodes)
        states, roots = _climb(gates, slots, ends, self.from_children.weight)
        by_place = states.new_zeros(trees.mask.numel(), self.hidden).index_copy(0, nodes, states)
        return by_place.unflatten(0, trees.mask.shape), roots


@torch.jit.script_if_tracing  # so that an export keeps the loop
def _climb(gates: Tensor, slots: Tensor, ends: Tensor, from_children: Tensor) -> tuple[Tensor, Tensor]:
    """Return the states of all nodes in the order of `Levels`, and those of the roots."""
    hidden, depth = from_children.size(1) // 2, ends.shape[0] - 1
    states = h = c = gates[:0, :hidden]  # the states of the level below, which is empty at first
    filled = slots[:0]
    for step in range(depth):
        start, end = int(ends[depth - step - 1]), int(ends[depth - step])
        own = gates[start:end]
        empty = torch.zeros_like(own[:, : 2 * hidden]).reshape(-1, hidden)  # two slots for each node
        below = F.linear(empty.index_add(0, filled, h).reshape(-1, 2 * hidden), from_children)
        summed = torch.cat([own, own[:, 3 * hidden :]], 1) + below
        i, o, u, forget = summed.split([hidden, hidden, hidden, 2 * hidden], 1)
        kept = forget.sigmoid() * empty.index_add(0, filled, c).reshape(-1, 2 * hidden)
        c = i.sigmoid() * u.tanh() + kept[:, :hidden] + kept[:, hidden:]
        h, filled = o.sigmoid() * c.tanh(), slots[start:end]
        states = torch.cat([h, states])
    return states, h


def binarised(batch: PairBatch) -> BinaryTrees:
    """Return a binary tree for each of `stacked_texts(batch)`. A matcher lists this in its `structure_builders`.

    A head takes its right dependents, nearest first, and then its left ones. "The dog barks loudly" becomes
    ((The dog) (barks loudly)).
    """
    texts = stacked_texts(batch)
    trees, words, length = Trees.of(texts), places(texts.mask), texts.mask.shape[1]
    is_right = words > trees.heads
    turn = torch.where(is_right, words - trees.heads, length + trees.heads - words)  # the order of attachment

    # A node is a head with some of its dependents. Its parent attaches the next one or, if none is left, the head.
    head, done = torch.cat([words.expand_as(turn), trees.heads], 1), torch.cat([torch.zeros_like(turn), turn], 1)
    waiting = (trees.heads[:, None] == head[..., None]) & (turn[:, None] > done[..., None]) & trees.has_head[:, None]
    is_complete = waiting.sum(-1) == 0
    attached = torch.where(is_complete, head, torch.where(waiting, turn[:, None], 2 * length).argmin(-1))
    sides = (is_right.gather(1, attached) == is_complete).long()

    mask = torch.cat([texts.mask, trees.has_head], 1)
    arcs = torch.stack([length + attached, places(mask).expand_as(sides), sides], -1)
    return BinaryTrees(
        mask, sides, levels_of(Texts(mask, sides, sides, arcs, mask & trees.has_head.gather(1, attached)))
    )
