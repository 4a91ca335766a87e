"""ISG (Xu et al., 2022) combines a pretrained encoder with a graph network that matches the two parses.

ISG builds an association graph from the dependency parses of the two texts. Each node is a pair of words, one from each
text. An edge joins two nodes if an arc joins their words in both texts. For "dogs bark" and "cats sleep", the node
(dogs, cats) is joined to (bark, sleep). Message passing on this graph acts as a neural solver for the quadratic
assignment problem (QAP) of matching the words.

An affinity is a learned similarity. Equation, table and figure numbers are the paper's. These symbols are used:

- P is the node affinity, which mixes the affinity of two words with that of their tags. α is the words' share.
- R is the affinity of two dependency relations. An edge whose weight is below γ is dropped.
- K is the graph's affinity matrix, with a row and a column for each node. Its diagonal holds P plus, with `loops`, the
  weight of the node's edge to itself. Its other entries are the weights of the edges between nodes.
- v⁰ holds the nodes' features before the first graph layer.
- S is the correspondence matrix, which has one final value for each pair of words.

In shapes, B is the number of pairs, Ta and Tb are the padded lengths of the two texts, and width is `graph_width`.
"""

from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor, nn

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.encoder import Encoded
from pairzoo.errors import require, require_positive, require_share

from .encoders import MINILM, word_encoder
from .layers.affinity import LabelAffinity, WordAffinity
from .layers.association_graph import GraphLayer, association_graph, lift, pair_links
from .layers.classifier import classifier
from .layers.readout import FlattenedSquare, PooledMatches

_WORDS, _TAGS = "word similarity", "tag affinity"


class ISG(Matcher):
    """A matcher that classifies the final nodes of the association graph together with the encoder's pair vector."""

    def __init__(
        self,
        schema: Schema,
        encoder: str = MINILM,
        alpha: float = 0.8,
        gamma: float = 0.1,
        lambda_a: float = 8e-3,
        graph_layers: int = 2,
        graph_width: int = 16,
        graph_lr: float | None = None,
        loops: bool = True,
        readout: Literal["flatten", "pool"] = "flatten",
        word_attribute: Literal["tags", "entities"] = "tags",
        use_semantics: bool = True,
        use_tags: bool = True,
        use_relations: bool = True,
        hidden: int = 256,
        dropout: float = 0.1,
        diagonal: bool = False,
    ) -> None:
        """
        Args:
            encoder: The Hugging Face model or the static vectors that encode the words. Static vectors are `spacy`, a
                vector file or a torchtext name.
            alpha: The share of the word affinity in a node's affinity (the paper's α). The rest is the tag affinity.
            gamma: The weight below which an edge is dropped (the paper's γ).
            lambda_a: The weight of the affinity regulariser in the loss (the paper's λ_a).
            graph_layers: The number of rounds of message passing (the paper's G_k).
            graph_width: The number of features of each node.
            graph_lr: A separate learning rate for the graph layers and the label affinities. The label affinities are
                those of tags and of relations. If this is unset, they all use --optimizer.lr.
            loops: Whether two arcs connect all four pairs of their words (equation 3). If false, they connect only the
                pairs that differ in both words (figure 2).
            readout: How the nodes reach the classifier, `flatten` or `pool`. `flatten` passes the whole matrix of
                nodes, and `pool` passes each word's best match.
            word_attribute: What the tag affinity compares, `tags` or `entities` (table 3).
            use_semantics: Whether to use the encoder. False is an ablation of table 2.
            use_tags: Whether to use the tag affinity. False is the ablation WAS of table 2.
            use_relations: Whether to use the arcs, without which the graph has no edges. False is the ablation WRS of
                table 2.
            hidden: The number of hidden units in the classifier.
            dropout: The dropout rate on the classifier's input.
            diagonal: Whether a node starts from its entry on the diagonal of the graph's affinity matrix, which
                includes its loops, as the paper writes. If false, it starts from its own affinity alone, as in the
                authors' code.
        """
        super().__init__(schema)
        require_share("model", alpha=alpha)
        require_positive("model", graph_width=graph_width)
        require(
            min(gamma, lambda_a, graph_layers, graph_lr or 0) >= 0,
            "--model.gamma, lambda_a, graph_layers and graph_lr must be 0 or more.",
        )
        self.alpha, self.gamma, self.lambda_a, self.loops = alpha, gamma, lambda_a, loops
        self.word_attribute, self.graph_lr, self.diagonal = word_attribute, graph_lr, diagonal
        if use_relations:
            self.structure_builders = {"links": partial(pair_links, loops=loops)}

        self.encoder = word_encoder(encoder, schema) if use_semantics else None
        self.word_affinity = WordAffinity(self.encoder.width) if self.encoder else None
        self.tag_affinity = LabelAffinity(len(getattr(schema.inventory, word_attribute))) if use_tags else None
        self.relation_affinity = LabelAffinity(len(schema.inventory.relations)) if use_relations else None
        self.lift = lift(graph_width)
        self.layers = nn.ModuleList(GraphLayer(graph_width) for _ in range(graph_layers if use_relations else 0))
        self.readout = (
            FlattenedSquare(graph_width, schema.max_words) if readout == "flatten" else PooledMatches(graph_width)
        )
        self.norm = nn.LayerNorm(self.readout.outputs)  # the nodes sum over their edges, so their scale varies
        features = self.readout.outputs + (self.encoder.pair_width if self.encoder else 0)
        self.classifier = classifier(features, hidden, schema.task.outputs, dropout)

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded = self.encoder(batch) if self.encoder else None
        # Half precision would make the graph's threshold and sums inexact, and the graph is cheap in full precision.
        with torch.autocast(self.device.type, enabled=False):
            affinities = self.affinities(batch, encoded)
            nodes, density = self.solve(self.node_affinity(affinities, batch), batch)  # [B, Ta, Tb, width]
            patterns = self.norm(self.readout(nodes, batch))
            output = MatcherOutput({}, statistics={"density": density}, maps=affinities)
            if self.training:
                output.losses["affinity"] = self.lambda_a * self.divergence(batch)  # equation 6
            else:
                output.alignment, output.arc_alignment = self.correspondence(nodes, batch), self.edge_weights(batch)
        features = [patterns] if encoded is None else [encoded.pair, patterns]
        output.logits["match"] = self.classifier(torch.cat(features, -1))  # equation 5
        return output

    def affinities(self, batch: PairBatch, encoded: Encoded | None) -> dict[str, Tensor]:
        """Return the word affinity and the tag affinity by name, [B, Ta, Tb] each. An ablated one is left out."""
        found, exact = {}, self.lift.weight.dtype
        if self.word_affinity and encoded:
            found[_WORDS] = self.word_affinity(encoded.a.to(exact), encoded.b.to(exact))
        if self.tag_affinity:
            found[_TAGS] = self.tag_affinity.between(*self._attributes(batch))
        return found

    def node_affinity(self, affinities: dict[str, Tensor], batch: PairBatch) -> Tensor:
        """Return P = (1 - α) · tag affinity + α · word affinity, [B, Ta, Tb]. An ablated term counts as zero."""
        none = torch.zeros_like(batch.cells, dtype=self.lift.weight.dtype)
        return (1 - self.alpha) * affinities.get(_TAGS, none) + self.alpha * affinities.get(_WORDS, none)

    def solve(self, affinity: Tensor, batch: PairBatch) -> tuple[Tensor, Tensor]:
        """Build the association graph (equation 3) and run the graph layers on it (equation 4).

        Args:
            affinity: The node affinity P, [B, Ta, Tb].
            batch: The pairs, whose arcs give the edges.

        Returns:
            The nodes after the last layer [B, Ta, Tb, width], and the density of each pair's graph [B].
        """
        if not self.relation_affinity:
            return self.lift(affinity[..., None]), affinity.new_zeros(len(batch))
        links = batch.structures.get("links")
        graph = association_graph(batch.a, batch.b, self.relation_affinity(), self.gamma, self.loops, links)
        nodes = self.lift((affinity + graph.diagonal if self.diagonal else affinity).reshape(-1, 1))  # v⁰
        for layer in self.layers:
            nodes = layer(nodes, graph.edges, graph.weights)
        return nodes.unflatten(0, affinity.shape), graph.density

    def correspondence(self, nodes: Tensor, batch: PairBatch) -> Tensor:
        """Return the correspondence matrix S [B, Ta, Tb], which `explain` draws as the alignment.

        Each node's features are projected to one number, with the sign chosen so that a higher affinity raises it.
        """
        return (nodes - self.lift.bias) @ self.readout.axis(self.lift.weight[:, 0]) * batch.cells

    def edge_weights(self, batch: PairBatch) -> Tensor | None:
        """Return the relation affinity R of each pair of arcs [B, arcs of a, arcs of b], with values below γ set to 0.

        The result is None if the matcher uses no relations.
        """
        if not self.relation_affinity:
            return None
        weights = self.relation_affinity.between(batch.a.relations, batch.b.relations)
        return weights * (weights >= self.gamma)

    def divergence(self, batch: PairBatch) -> Tensor:
        """Return the regulariser of equation 8, summed over the tag affinity and the relation affinity R.

        It pulls both affinities towards 1 for equal labels, and towards 0 for different labels.
        """
        a, b = batch.a, batch.b
        total = self.lift.weight.new_zeros(())
        if self.tag_affinity:
            tags_a, tags_b = self._attributes(batch)
            total = total + self.tag_affinity.divergence(tags_a, a.mask, tags_b, b.mask)
        if self.relation_affinity:
            total = total + self.relation_affinity.divergence(a.relations, a.arc_mask, b.relations, b.arc_mask)
        return total

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Return the optimiser's groups, with a separate group for the graph's parameters if `graph_lr` is set."""
        new, encoder = super().parameter_groups()
        if self.graph_lr is None:
            return [new, encoder]
        parts = [self.tag_affinity, self.relation_affinity, self.lift, self.layers]
        graph = [parameter for part in parts if part is not None for parameter in part.parameters()]
        rest = [parameter for parameter in new["params"] if parameter not in set(graph)]
        return [{"params": rest}, {"params": graph, "lr": self.graph_lr}, encoder]

    def _attributes(self, batch: PairBatch) -> tuple[Tensor, Tensor]:
        return getattr(batch.a, self.word_attribute), getattr(batch.b, self.word_attribute)
