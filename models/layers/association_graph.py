"""This module builds ISG's association graph and passes messages on it (Xu et al., 2022, equations 3 and 4).

A node is a pair of words (i, a), where i is in the first text and a is in the second. Two words of one text are linked
if a dependency arc joins them. An edge joins (i, a) to (j, b) if the first text links i to j and the second links a to
b. There are only O(Ta·Tb) such edges, so they are kept as a list, and the paper's matrix K with its (Ta·Tb)² entries is
never built.

These symbols are used:

- K is the affinity matrix, with a row and a column for each node.
- R is the table of affinities (learned similarities) between dependency relations.
- W holds the weights of the edges, which are the off-diagonal entries of K.
- A is the adjacency matrix, which is 1 where a weight reaches the threshold.
- v holds the nodes' features, and f is a small feed-forward network.

In shapes, B is the number of pairs, and T, Ta and Tb are padded text lengths. A node's number is its index in a
flattened [B, Ta, Tb] tensor.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.nn import MessagePassing

from pairzoo.data.batch import PairBatch, Texts


class Links(NamedTuple):
    """The ordered pairs of words that are linked by arcs, for a batch of texts.

    They depend only on the parses, so the data loader can compute them.
    """

    ends: Tensor  # [B, links, 2]: each distinct ordered pair of linked words
    counts: Tensor  # [B, links, relations up to the highest in the batch]: the number of arcs of each relation
    mask: Tensor  # [B, links]: true for real links, false for padding
    is_loop: Tensor  # [B, links]: true for a link from a word to itself
    loop_counts: Tensor  # [B, T, relations]: `counts` of the link from each word to itself


class AssociationGraph(NamedTuple):
    """The association graphs of a batch of pairs, as one list of weighted edges."""

    edges: Tensor  # [2, edges]: source and target nodes
    weights: Tensor  # [edges]: the entries of W that reach the threshold
    diagonal: Tensor  # [B, Ta, Tb]: what the relations add to the diagonal of K
    density: Tensor  # [B]: the number of edges divided by the squared number of nodes (the paper's figure 4)


def association_graph(
    x: Texts,
    y: Texts,
    relation_affinity: Tensor,
    threshold: float,
    loops: bool,
    links: tuple[Links, Links] | None = None,
) -> AssociationGraph:
    """Build the association graph of each pair in a batch.

    The weights are the second term of equation 3, which sums R over all pairs of arcs that link the same two nodes. Let
    c(i, j) be the vector that counts the arcs of each relation on the link from i to j. The sum is then c(i, j)ᵀ R c(a,
    b), which is one batched matrix product.

    Args:
        x: The first text of each pair.
        y: The second text of each pair.
        relation_affinity: The table R, [relations, relations].
        threshold: The weight below which an edge is dropped.
        loops: Whether each arc also links each of its two words to itself.
        links: The result of `pair_links`, if the data loader has computed it. The host then waits for a GPU only once,
            to learn the number of edges.
    """

    def summed(counts_x: Tensor, counts_y: Tensor) -> Tensor:
        c_x, c_y = (F.pad(c, (0, len(relation_affinity) - c.shape[-1])) for c in (counts_x, counts_y))
        return c_x.to(relation_affinity.dtype) @ relation_affinity @ c_y.to(relation_affinity.dtype).mT

    links_x, links_y = links or (_links(texts, loops) for texts in (x, y))
    weights = summed(links_x.counts, links_y.counts)  # [B, links of x, links of y]
    on_diagonal = links_x.is_loop[:, :, None] & links_y.is_loop[:, None]
    kept = links_x.mask[:, :, None] & links_y.mask[:, None] & ~on_diagonal & (weights >= threshold)  # A

    pair, link_x, link_y = kept.nonzero().unbind(1)
    words_x, words_y = x.mask.shape[1], y.mask.shape[1]
    edges = (pair[:, None] * words_x + links_x.ends[pair, link_x]) * words_y + links_y.ends[pair, link_y]
    return AssociationGraph(
        edges=edges.T,
        weights=weights.flatten().index_select(0, (pair * kept.shape[1] + link_x) * kept.shape[2] + link_y),
        diagonal=summed(links_x.loop_counts, links_y.loop_counts),
        density=kept.sum((1, 2)) / (x.lengths * y.lengths).square(),
    )


def pair_links(batch: PairBatch, loops: bool) -> tuple[Links, Links]:
    """Return the links of both texts. ISG lists this function in its `structure_builders`."""
    return _links(batch.a, loops), _links(batch.b, loops)


def _links(texts: Texts, loops: bool) -> Links:
    """Return the links that the arcs of these texts make (section 4.1).

    Each arc links its two words in both directions. With `loops`, it also links each of them to itself.
    """
    count, length = texts.mask.shape
    text = texts.arc_mask.nonzero()[:, 0]
    head, dependent, relation = texts.arcs[texts.arc_mask].unbind(1)
    ends = [(head, dependent), (dependent, head)] + ([(head, head), (dependent, dependent)] if loops else [])
    keys, link = torch.cat([(text * length + i) * length + j for i, j in ends]).unique(return_inverse=True)
    text, i, j = keys // (length * length), keys // length % length, keys % length

    # Sizes are tensors, and not Python numbers, so that an export computes them for each batch.
    per_text = keys.new_zeros(count).index_add(0, text, torch.ones_like(text))
    most: Any = per_text.max().clamp(min=1)
    relations: Any = F.pad(relation, (1, 0)).max() + 1
    slot = text * most + torch.arange(keys.shape[0], device=keys.device) - (per_text.cumsum(0) - per_text)[text]

    def counted(rows: Tensor, rows_per_text: Any, amounts: Tensor) -> Tensor:
        cells = rows * relations + torch.cat([relation] * len(ends))
        totals = keys.new_zeros(count * rows_per_text * relations, dtype=torch.int32)
        return totals.index_add(0, cells, amounts.int()).view(count, rows_per_text, relations)

    dense_ends = keys.new_zeros(count * most, 2).index_copy(0, slot, torch.stack([i, j], 1)).view(count, most, 2)
    return Links(
        ends=dense_ends,
        counts=counted(slot[link], most, torch.ones_like(link)),
        mask=torch.arange(most, device=keys.device) < per_text[:, None],
        is_loop=dense_ends[..., 0] == dense_ends[..., 1],
        loop_counts=counted((text * length + i)[link], length, (i == j)[link]),
    )


@torch.no_grad()
def lift(width: int) -> nn.Linear:
    """Return the linear layer that expands a node's affinity, which is one number, into `width` features.

    It is applied once, before the graph layers, so that both terms of equation 4's residual sum have the same width.

    Each feature starts with a steep slope, and changes sign at its own affinity between 0.3 and 0.9. With PyTorch's
    default initialisation the bias outweighs the affinity, so the layers only count neighbours, and training stays at
    chance.
    """
    layer = nn.Linear(1, width)
    layer.weight.mul_(4)
    layer.bias.copy_(-layer.weight[:, 0] * torch.linspace(0.3, 0.9, width))
    return layer


class GraphLayer(MessagePassing):
    """One round of message passing, v ← (A ⊙ W) f(v) + v (equation 4).

    Each node adds the weighted sum of its neighbours' transformed features to its own features.
    """

    def __init__(self, width: int) -> None:
        super().__init__(aggr="sum")
        self.project = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))  # f

    def forward(self, nodes: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
        return nodes + self.propagate(edges, x=self.project(nodes).to(nodes.dtype), weights=weights)

    def message(self, x_j: Tensor, weights: Tensor) -> Tensor:
        return weights[:, None] * x_j
