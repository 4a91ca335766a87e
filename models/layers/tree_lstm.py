"""This module holds the child-sum dependency TreeLSTM (Tai et al., 2015).

In shapes, B is the number of texts and T is their padded length. Equation numbers and the names i, o, u, c and h (input
gate, output gate, update, memory cell and hidden state) are the paper's.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairzoo.data.batch import PairBatch, Texts
from pairzoo.errors import UserError

from .sides import stacked_texts
from .trees import DOUBLINGS


class Levels(NamedTuple):
    """The words of a batch of trees, ordered by depth. A level is all words at one depth, and roots come first."""

    nodes: Tensor  # [words]: the index of each real word in the flattened [B, T] batch
    parents: Tensor  # [words]: the index of each word's parent within the level above
    ends: Any  # [depths + 1]: 0, and then where each level ends. It is a NumPy array, so that it stays on the host.


class TreeLSTM(nn.Module):
    """A child-sum TreeLSTM, which computes each word's state from the word's vector and its children's states.

    It processes one level of all trees in the batch at a time, from the deepest level up to the roots.
    """

    needs_trees = True  # parses that are not trees are then refused before training starts

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.hidden = hidden
        self.from_word = nn.Linear(width, 4 * hidden)  # input, output, update and forget gates
        self.from_children = nn.Linear(hidden, 3 * hidden, bias=False)
        self.from_child = nn.Linear(hidden, hidden, bias=False)  # a forget gate for each child

    def forward(self, words: Tensor, texts: Texts, levels: Levels | None = None) -> tuple[Tensor, Tensor]:
        """Map words [B, T, width] to each word's state [B, T, hidden] and each root's state [B, hidden].

        If the data loader has not provided `levels`, they are computed here, which makes the host wait for a GPU.
        """
        nodes, parents, ends = levels or levels_of(texts)
        inputs = self.from_word(words.flatten(0, 1).index_select(0, nodes))
        states, roots = _climb(inputs, parents, ends, self.from_children.weight, self.from_child.weight)
        by_word = inputs.new_zeros(texts.mask.numel(), self.hidden).index_copy(0, nodes, states)
        return by_word.unflatten(0, texts.mask.shape), roots


@torch.jit.script_if_tracing  # so that an export keeps the loop
def _climb(
    inputs: Tensor, parents: Tensor, ends: Tensor, from_children: Tensor, from_child: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the states of all words in the order of `Levels`, and those of the roots."""
    hidden, depth = from_child.size(0), ends.shape[0] - 1
    states = h = c = inputs[:0, :hidden]  # the states of the level below, which is empty at first
    owner = parents[:0]
    for step in range(depth):
        start, end = int(ends[depth - step - 1]), int(ends[depth - step])
        gates, forget = inputs[start:end].split([3 * hidden, hidden], 1)
        zeros = torch.zeros_like(forget)
        gates = gates + F.linear(zeros.index_add(0, owner, h), from_children)  # equation 2
        i, o, u = gates.split([hidden, hidden, hidden], 1)
        kept = (forget.index_select(0, owner) + F.linear(h, from_child)).sigmoid() * c  # equation 4
        c = i.sigmoid() * u.tanh() + zeros.index_add(0, owner, kept)  # equation 7
        h, owner = o.sigmoid() * c.tanh(), parents[start:end]  # equation 8
        states = torch.cat([h, states])
    return states, h


def stacked_levels(batch: PairBatch) -> Levels:
    """Return the levels of `stacked_texts(batch)`. A matcher lists this function in its `structure_builders`."""
    return levels_of(stacked_texts(batch))


def levels_of(texts: Texts) -> Levels:
    """Order the words by their depth. Raise `UserError` if a parse is not a tree."""
    count, length = texts.mask.shape
    places = torch.arange(count * length, device=texts.mask.device)
    heads, dependents = (texts.arcs[..., :2] + places.view(count, length)[:, :1, None])[texts.arc_mask].unbind(-1)
    parent = places.index_copy(0, dependents, heads)  # a root is its own parent

    is_root = parent == places
    depth, ancestor = (~is_root).long(), parent
    for _ in range(DOUBLINGS):  # each round doubles the distance climbed
        depth, ancestor = depth + depth[ancestor], ancestor[ancestor]
    roots = (is_root.view(count, length) & texts.mask).sum(1)
    if not (is_root[ancestor].all() & ((roots == 1) & (texts.arc_mask.sum(1) == texts.lengths - 1)).all()):
        raise UserError(
            "A TreeLSTM needs each parse to be a tree, and one is not. Read a CoNLL-U file's trees with "
            "--data.arcs tree, or use a matcher that reads graphs, such as isg."
        )

    real = places[texts.mask.flatten()]
    order = (depth[real] * places.shape[0] + real).argsort()  # by depth, and then by place
    node_depth = depth[real][order]
    nodes, ends = real[order], F.pad(node_depth.unique(return_counts=True)[1].cumsum(0), (1, 0))
    place_in_level = places.index_copy(0, nodes, places[: nodes.shape[0]] - ends[node_depth])
    return Levels(nodes, place_in_level[parent[nodes]], ends if torch.jit.is_tracing() else ends.cpu().numpy())
