"""ESIM (Chen et al., 2017) encodes and aligns two texts, and reads their differences with a second BiLSTM.

The tree branch reads dependency trees with a child-sum TreeLSTM, whereas the paper's reads binary constituency trees.

In shapes, B is the number of pairs and T is the padded length of a text. S is the width of a word's state, which is 2 *
hidden in a BiLSTM and hidden in a TreeLSTM.
"""

import torch
from torch import Tensor, nn

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.data.batch import Texts
from pairzoo.errors import require, require_positive, require_share

from .encoders import word_encoder
from .layers.attention import soft_alignment
from .layers.bilstm import BiLSTM
from .layers.pooling import enhanced, masked_max, masked_mean
from .layers.sides import stacked, stacked_texts, unstacked
from .layers.tree_lstm import Levels, TreeLSTM, stacked_levels


class ESIM(Matcher):
    """The enhanced sequential inference model, with a BiLSTM branch, a TreeLSTM branch, or both."""

    def __init__(
        self,
        schema: Schema,
        encoder: str = "spacy",
        hidden: int = 300,
        dropout: float = 0.5,
        use_sequence: bool = True,
        use_tree: bool = False,
    ) -> None:
        """
        Args:
            encoder: The source of the word vectors. It is `spacy`, a vector file, a torchtext name or a Hugging Face
                model.
            hidden: The number of units in every layer, and in each LSTM direction.
            dropout: The dropout rate on the word vectors and on feed-forward connections.
            use_sequence: Whether to use the BiLSTM branch.
            use_tree: Whether to use the TreeLSTM branch. With both branches, their probabilities are averaged.
        """
        super().__init__(schema)
        require(use_sequence or use_tree, "ESIM needs a branch: set --model.use_sequence or --model.use_tree.")
        require_positive("model", hidden=hidden)
        require_share("model", dropout=dropout)
        self.reads_syntax = use_tree
        if use_tree:
            self.structure_builders = {"levels": stacked_levels}
        self.encoder = word_encoder(encoder, schema)
        self.branches = nn.ModuleDict(
            {
                name: Branch(self.encoder.width, hidden, schema.task.outputs, dropout, is_tree=name == "tree")
                for name, used in [("sequence", use_sequence), ("tree", use_tree)]
                if used
            }
        )

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded = self.encoder(batch)
        words = stacked(encoded.a, encoded.b)  # [2B, T, width]
        results = {name: branch(words, batch) for name, branch in self.branches.items()}
        alignment = torch.stack([attention for _, attention in results.values()]).mean(0)
        return MatcherOutput({name: logits for name, (logits, _) in results.items()}, alignment=alignment)


class Branch(nn.Module):
    """One branch of ESIM, which encodes, aligns, composes, pools and classifies with BiLSTMs or with TreeLSTMs."""

    def __init__(self, width: int, hidden: int, outputs: int, dropout: float, is_tree: bool) -> None:
        super().__init__()
        reader, state, pools = (TreeLSTM, hidden, 3) if is_tree else (BiLSTM, 2 * hidden, 2)
        self.dropout = nn.Dropout(dropout)
        self.encode = reader(width, hidden)
        self.project = nn.Sequential(nn.Linear(4 * state, hidden), nn.ReLU())  # the paper's F
        self.compose = reader(hidden, hidden)
        self.classifier = nn.Sequential(
            *(nn.Dropout(dropout), nn.Linear(2 * pools * state, hidden), nn.Tanh()),
            *(nn.Dropout(dropout), nn.Linear(hidden, outputs)),
        )

    def forward(self, words: Tensor, batch: PairBatch) -> tuple[Tensor, Tensor]:
        """Return the logits, and the attention that each word of the first text pays to the second text."""
        texts, levels = stacked_texts(batch), batch.structures.get("levels")
        states, _ = self._read(self.encode, words, texts, levels)  # [2B, T, S]
        a, b = unstacked(states, batch)
        for_a, for_b, attention = soft_alignment(a @ b.mT, a, b, batch.cells)
        compared = enhanced(states, stacked(for_a, for_b))  # [2B, T, 4S]
        composed, roots = self._read(self.compose, self.project(compared), texts, levels)
        pooled = torch.cat([masked_mean(composed, texts.mask), masked_max(composed, texts.mask), *roots], -1)
        return self.classifier(torch.cat(pooled.chunk(2), -1)), attention

    def _read(
        self, reader: nn.Module, inputs: Tensor, texts: Texts, levels: Levels | None
    ) -> tuple[Tensor, list[Tensor]]:
        """Return each word's state, and a list that holds the roots' states for a TreeLSTM and is empty otherwise."""
        if isinstance(reader, BiLSTM):
            return reader(self.dropout(inputs), texts.mask), []
        states, roots = reader(self.dropout(inputs), texts, levels)
        return states, [roots]
