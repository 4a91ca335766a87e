"""ISG's association graph (Xu et al., 2022, equations 3 and 4), without the (Ta·Tb)² affinity matrix.

A node is a pair of words (i, a), numbered by its place in [B, Ta, Tb]. An edge joins (i, a) to (j, b) when
one text links i to j and the other links a to b, so there are only O(Ta·Tb) edges.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import to_dense_batch

from pairzoo.data.batch import PairBatch, Texts


class Links(NamedTuple):
    """The ordered pairs of words that the arcs of a batch of texts link. They depend on the parses alone."""

    ends: Tensor  # [B, links, 2]: each distinct ordered pair of linked words
    counts: Tensor  # [B, links, relations up to the highest in the batch]: the arcs of each that make that link
    mask: Tensor  # [B, links]
    is_loop: Tensor  # [B, links]
    loop_counts: Tensor  # [B, T, relations]: `counts` of the link from each word to itself


class AssociationGraph(NamedTuple):
    edges: Tensor  # [2, edges]: source and target nodes
    weights: Tensor  # [edges]: W, the off-diagonal of K, where it reaches the threshold
    diagonal: Tensor  # [B, Ta, Tb]: what the relations add to the diagonal of K
    density: Tensor  # [B]: edges over the square of the nodes, as in the paper's figure 4


def association_graph(
    x: Texts,
    y: Texts,
    relation_affinity: Tensor,
    threshold: float,
    loops: bool,
    links: tuple[Links, Links] | None = None,
) -> AssociationGraph:
    """Build the second term of equation 3, which sums R over all pairs of arcs that link the same two nodes.

    If c counts the relations on a link, that sum is c(i, j)ᵀ R c(a, b): a batched matrix product.
    With `links` from the loader, the host waits for a GPU only once, to learn the number of edges.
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
    """Each arc links its words in both directions and, with `loops`, each of them to itself (section 4.1)."""
    count, length = texts.mask.shape
    text = texts.arc_mask.nonzero()[:, 0]
    head, dependent, relation = texts.arcs[texts.arc_mask].unbind(1)
    ends = [(head, dependent), (dependent, head)] + ([(head, head), (dependent, dependent)] if loops else [])
    keys, link = torch.cat([(text * length + i) * length + j for i, j in ends]).unique(return_inverse=True)
    counts = keys.new_zeros(len(keys), max(relation.tolist(), default=0) + 1, dtype=torch.int32)
    counts.index_put_((link, relation.repeat(len(ends))), counts.new_ones(()), accumulate=True)

    text, i, j = keys // length**2, keys // length % length, keys % length
    loop_counts = counts.new_zeros(count * length, counts.shape[1])
    loop_counts.index_add_(0, text * length + i, counts * (i == j)[:, None])
    dense_ends, mask = to_dense_batch(torch.stack([i, j], 1), text, batch_size=count)
    dense_counts, _ = to_dense_batch(counts, text, batch_size=count)
    is_loop = dense_ends[..., 0] == dense_ends[..., 1]
    return Links(dense_ends, dense_counts, mask, is_loop, loop_counts.unflatten(0, (count, length)))


@torch.no_grad()
def lift(width: int) -> nn.Linear:
    """From a node's affinity to `width` features, once, so that equation 4's residual is defined.

    Each feature starts out steep and changes sign at an affinity of its own. With PyTorch's default
    the bias drowns the affinity, the layers count neighbours, and training stalls at chance.
    """
    layer = nn.Linear(1, width)
    layer.weight.mul_(4)
    layer.bias.copy_(-layer.weight[:, 0] * torch.linspace(0.3, 0.9, width))
    return layer


class GraphLayer(MessagePassing):
    """Equation 4: v ← (A ⊙ W) f(v) + v."""

    def __init__(self, width: int) -> None:
        super().__init__(aggr="sum")
        self.project = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))  # f

    def forward(self, nodes: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
        return nodes + self.propagate(edges, x=self.project(nodes).to(nodes.dtype), weights=weights)

    def message(self, x_j: Tensor, weights: Tensor) -> Tensor:
        return weights[:, None] * x_j
