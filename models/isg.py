"""ISG (Xu et al., 2022): a pretrained encoder, and neural QAP on the association graph of two parses.

B pairs; Ta and Tb words. Equation and table numbers are the paper's.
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
        diagonal: bool = True,
    ) -> None:
        """
        Args:
            encoder: A Hugging Face model, or static vectors: `spacy`, a vector file or a torchtext name.
            alpha: α, the share of word affinity in a node's weight. The rest is tag affinity.
            gamma: γ, the weight under which an edge is dropped.
            lambda_a: λ_a, the weight of the affinity regulariser.
            graph_layers: G_k, the rounds of message passing.
            graph_width: Features per node.
            graph_lr: The learning rate of the graph's layers and tables, if not --optimizer.lr.
            loops: Link all four word pairs of two arcs (equation 3), or only those that differ in both
                words (figure 2).
            readout: How the nodes reach the classifier: as a flattened square, or pooled by best match.
            word_attribute: What the tag affinity compares (table 3).
            use_semantics: False removes the encoder (table 2).
            use_tags: False removes the tag affinity (table 2, WAS).
            use_relations: False removes the arcs, and with them the edges (table 2, WRS).
            hidden: Units in the classifier.
            dropout: On the classifier's input.
            diagonal: Whether a node starts from the whole diagonal of K, as in the paper, or from its affinity
                alone, as in the authors' code. With loops, K's diagonal also sums R over all pairs of the two
                words' arcs. That sum is several times the affinity, and the graph then fails to learn.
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
        self.norm = nn.LayerNorm(self.readout.outputs)  # sums over edges have no fixed scale
        features = self.readout.outputs + (self.encoder.pair_width if self.encoder else 0)
        self.classifier = classifier(features, hidden, schema.task.outputs, dropout)

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded = self.encoder(batch) if self.encoder else None
        # The graph is small, and half precision would blur its threshold and its sums.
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
        """Of the words and of their tags, [B, Ta, Tb] each."""
        found, exact = {}, self.lift.weight.dtype
        if self.word_affinity and encoded:
            found[_WORDS] = self.word_affinity(encoded.a.to(exact), encoded.b.to(exact))
        if self.tag_affinity:
            found[_TAGS] = self.tag_affinity.between(*self._attributes(batch))
        return found

    def node_affinity(self, affinities: dict[str, Tensor], batch: PairBatch) -> Tensor:
        """P = (1 - α) · tag affinity + α · word affinity, [B, Ta, Tb]."""
        none = torch.zeros_like(batch.cells, dtype=self.lift.weight.dtype)
        return (1 - self.alpha) * affinities.get(_TAGS, none) + self.alpha * affinities.get(_WORDS, none)

    def solve(self, affinity: Tensor, batch: PairBatch) -> tuple[Tensor, Tensor]:
        """Equations 3 and 4: the last layer's nodes [B, Ta, Tb, width], and the graph's density [B]."""
        if not self.relation_affinity:
            return self.lift(affinity[..., None]), affinity.new_zeros(len(batch))
        links = batch.structures.get("links")
        graph = association_graph(batch.a, batch.b, self.relation_affinity(), self.gamma, self.loops, links)
        nodes = self.lift((affinity + graph.diagonal if self.diagonal else affinity).reshape(-1, 1))  # v⁰
        for layer in self.layers:
            nodes = layer(nodes, graph.edges, graph.weights)
        return nodes.unflatten(0, affinity.shape), graph.density

    def correspondence(self, nodes: Tensor, batch: PairBatch) -> Tensor:
        """S [B, Ta, Tb]: each node as one number, which rises with its affinity."""
        return (nodes - self.lift.bias) @ self.readout.axis(self.lift.weight[:, 0]) * batch.cells

    def edge_weights(self, batch: PairBatch) -> Tensor | None:
        """R where it reaches γ, [B, arcs, arcs]."""
        if not self.relation_affinity:
            return None
        weights = self.relation_affinity.between(batch.a.relations, batch.b.relations)
        return weights * (weights >= self.gamma)

    def divergence(self, batch: PairBatch) -> Tensor:
        """Equation 8, on the tag affinities and on R."""
        a, b = batch.a, batch.b
        total = self.lift.weight.new_zeros(())
        if self.tag_affinity:
            tags_a, tags_b = self._attributes(batch)
            total = total + self.tag_affinity.divergence(tags_a, a.mask, tags_b, b.mask)
        if self.relation_affinity:
            total = total + self.relation_affinity.divergence(a.relations, a.arc_mask, b.relations, b.arc_mask)
        return total

    def parameter_groups(self) -> list[dict[str, Any]]:
        new, encoder = super().parameter_groups()
        if self.graph_lr is None:
            return [new, encoder]
        parts = [self.tag_affinity, self.relation_affinity, self.lift, self.layers]
        graph = [parameter for part in parts if part is not None for parameter in part.parameters()]
        rest = [parameter for parameter in new["params"] if parameter not in set(graph)]
        return [{"params": rest}, {"params": graph, "lr": self.graph_lr}, encoder]

    def _attributes(self, batch: PairBatch) -> tuple[Tensor, Tensor]:
        return getattr(batch.a, self.word_attribute), getattr(batch.b, self.word_attribute)
