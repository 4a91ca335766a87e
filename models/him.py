"""HIM (Chen et al., 2017) averages ESIM with a version of it that aligns the nodes of two binary trees.

In shapes, B is the number of pairs, T is the padded length of a text, and H is the number of hidden units.
"""

import torch
from torch import Tensor, nn

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.errors import require_positive, require_share

from .encoders import word_encoder
from .esim import Branch
from .layers.attention import soft_alignment
from .layers.binary_tree_lstm import BinaryTreeLSTM, BinaryTrees, binarised
from .layers.pooling import enhanced, masked_max, masked_mean
from .layers.sides import stacked


class HIM(Matcher):
    """The hybrid inference model. Its two branches share no weights, and each has its own loss."""

    stand_ins = ("HIM reads binarised dependency trees here. The paper's are constituency trees.",)

    def __init__(
        self, schema: Schema, encoder: str = "spacy", hidden: int = 300, dropout: float = 0.5, use_sequence: bool = True
    ) -> None:
        """
        Args:
            encoder: The source of the word vectors. It is `spacy`, a vector file, a torchtext name or a Hugging Face
                model.
            hidden: The number of units in every layer, and in each LSTM direction.
            dropout: The dropout rate on the word vectors and on feed-forward connections.
            use_sequence: Whether to use the ESIM branch beside the tree branch.
        """
        super().__init__(schema)
        require_positive("model", hidden=hidden)
        require_share("model", dropout=dropout)
        self.structure_builders = {"trees": binarised}
        self.encoder = word_encoder(encoder, schema)
        sizes = self.encoder.width, hidden, schema.task.outputs, dropout
        self.tree = _TreeBranch(*sizes)
        self.sequence = Branch(*sizes, is_tree=False) if use_sequence else None

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded = self.encoder(batch)
        words = stacked(encoded.a, encoded.b)  # [2B, T, width]
        output = MatcherOutput({"tree": self.tree(words, batch.structures["trees"])})
        if self.sequence:
            output.logits["sequence"], output.alignment = self.sequence(words, batch)
        return output


class _TreeBranch(nn.Module):
    """ESIM over binary trees, in which inner nodes are aligned just as leaves are."""

    def __init__(self, width: int, hidden: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.inner = nn.Parameter(torch.zeros(width))  # what an inner node reads in place of a word
        self.encode, self.compose = BinaryTreeLSTM(width, hidden), BinaryTreeLSTM(hidden, hidden)
        self.project = nn.Sequential(nn.Linear(4 * hidden, hidden), nn.ReLU())
        self.classifier = nn.Sequential(
            *(nn.Dropout(dropout), nn.Linear(6 * hidden, hidden), nn.Tanh()),
            *(nn.Dropout(dropout), nn.Linear(hidden, outputs)),
        )

    def forward(self, words: Tensor, trees: BinaryTrees) -> Tensor:
        states, _ = self.encode(torch.cat([self.dropout(words), self.inner.expand_as(words)], 1), trees)  # [2B, 2T, H]
        (a, b), (mask_a, mask_b) = states.chunk(2), trees.mask.chunk(2)
        for_a, for_b, _ = soft_alignment(a @ b.mT, a, b, mask_a[:, :, None] & mask_b[:, None])
        states, roots = self.compose(self.project(enhanced(states, torch.cat([for_a, for_b]))), trees)
        pooled = torch.cat([roots, masked_mean(states, trees.mask), masked_max(states, trees.mask)], -1)
        return self.classifier(torch.cat(pooled.chunk(2), -1))
