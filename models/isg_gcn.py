"""ISG's representation-GCN control (its table 1): a GCN embeds each parse alone, and the two are compared.

B pairs; T words; W features per word.
"""

import torch
from torch import Tensor, nn
from torch_geometric.nn import DenseGCNConv

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.data.batch import Texts
from pairzoo.errors import require_positive

from .encoders import MINILM, word_encoder
from .layers.classifier import classifier
from .layers.pooling import compared, masked_mean
from .layers.sides import stacked, stacked_texts


class RepresentationGCN(Matcher):
    def __init__(
        self,
        schema: Schema,
        encoder: str = MINILM,
        graph_layers: int = 2,
        graph_width: int = 128,
        hidden: int = 256,
        dropout: float = 0.1,
    ) -> None:
        """
        Args:
            encoder: A Hugging Face model, or static vectors: `spacy`, a vector file or a torchtext name.
            graph_layers: Rounds of message passing over each parse.
            graph_width: Features per word.
            hidden: Units in the classifier.
            dropout: On the classifier's input.
        """
        super().__init__(schema)
        require_positive("model", graph_layers=graph_layers, graph_width=graph_width)
        self.encoder = word_encoder(encoder, schema)
        self.from_word = nn.Linear(self.encoder.width, graph_width)
        self.from_tag = nn.Embedding(len(schema.inventory.tags), graph_width)
        nn.init.normal_(self.from_tag.weight, std=0.1)
        self.relation_gate = nn.Embedding(len(schema.inventory.relations), 1)
        self.layers = nn.ModuleList(DenseGCNConv(graph_width, graph_width) for _ in range(graph_layers))
        self.classifier = classifier(self.encoder.pair_width + 4 * graph_width, hidden, schema.task.outputs, dropout)

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded, texts = self.encoder(batch), stacked_texts(batch)
        nodes = self.from_word(stacked(encoded.a, encoded.b)) + self.from_tag(texts.tags)  # [2B, T, W]
        adjacency = self.adjacency(texts)
        for layer in self.layers:
            nodes = nodes + layer(nodes, adjacency).relu()
        graphs = compared(*masked_mean(nodes, texts.mask).chunk(2))  # [B, 4W]
        return MatcherOutput({"match": self.classifier(torch.cat([encoded.pair, graphs], -1))})

    def adjacency(self, texts: Texts) -> Tensor:
        """[2B, T, T]: each arc in both directions, with a learned weight for its relation."""
        count, length = texts.mask.shape
        weights = self.relation_gate(texts.relations).squeeze(-1).sigmoid() * texts.arc_mask  # [2B, arcs]
        cells = texts.arcs[..., 0] * length + texts.arcs[..., 1]
        arcs = weights.new_zeros(count, length**2).scatter_add(1, cells, weights).view(count, length, length)
        return arcs + arcs.mT
