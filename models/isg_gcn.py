"""ISG's representation-GCN control (its table 1) embeds each parse separately and compares the two.

A GCN is a graph convolutional network. In shapes, B is the number of pairs, T is the padded length of a text, and W is
the number of features of each word (`graph_width`).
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
    """A matcher that runs a residual GCN over each dependency parse and averages its words into one vector.

    The classifier reads a comparison of the two vectors, together with the encoder's vector for the whole pair.
    """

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
            encoder: The Hugging Face model or the static vectors that encode the words. Static vectors are `spacy`, a
                vector file or a torchtext name.
            graph_layers: The number of rounds of message passing over each parse.
            graph_width: The number of features of each word in the graph.
            hidden: The number of hidden units in the classifier.
            dropout: The dropout rate on the classifier's input.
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
        """Return the symmetric adjacency matrices [2B, T, T]. An arc's weight is a learned gate for its relation."""
        count, length = texts.mask.shape
        weights = self.relation_gate(texts.relations).squeeze(-1).sigmoid() * texts.arc_mask  # [2B, arcs]
        cells = texts.arcs[..., 0] * length + texts.arcs[..., 1]
        arcs = weights.new_zeros(count, length**2).scatter_add(1, cells, weights).view(count, length, length)
        return arcs + arcs.mT
