"""mPWIM (Liu et al., 2019) reads word-pair similarities with a residual CNN, and averages that with a TreeLSTM.

In shapes, B is the number of pairs, Ta and Tb are the padded lengths of the two texts, and H is the number of hidden
units. Section numbers are the paper's.
"""

import torch
from torch import nn

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.errors import require, require_positive

from .encoders import word_encoder
from .layers.bilstm import ShortcutBiLSTM
from .layers.cube_cnn import CubeCNN
from .layers.focus_cube import CHANNEL_NAMES, CHANNELS, SUMMED_COSINE, focus_cube
from .layers.sides import read_both, stacked, stacked_texts
from .layers.tree_lstm import TreeLSTM, stacked_levels

# The similarity channels that `explain` draws beside the alignment, the most informative first.
_DRAWN = (4, 7, 11, 0, 1, 2, 3, 5, 6, 8, 9)


class MPWIM(Matcher):
    """A pairwise word interaction model with two branches, whose probabilities are averaged.

    The sequence branch encodes the words with a stacked BiLSTM and compares every word of one text with every word of
    the other. That gives a stack of similarity matrices, the focus cube, which a CNN reads. The tree branch encodes
    each dependency tree with a TreeLSTM and compares the states of the two roots.
    """

    def __init__(
        self,
        schema: Schema,
        encoder: str = "spacy",
        hidden: int = 256,
        lstm_layers: int = 3,
        residual: bool = True,
        use_sequence: bool = True,
        use_tree: bool = True,
    ) -> None:
        """
        Args:
            encoder: The source of the word vectors. It is `spacy`, a vector file, a torchtext name or a Hugging Face
                model.
            hidden: The number of units in each LSTM direction, and in the TreeLSTM.
            lstm_layers: The number of layers in the shortcut-stacked BiLSTM.
            residual: Whether the CNN has skip connections.
            use_sequence: Whether to use the sequence branch (BiLSTM, focus cube and CNN).
            use_tree: Whether to use the TreeLSTM branch.
        """
        super().__init__(schema)
        require(use_sequence or use_tree, "mPWIM needs a branch: set --model.use_sequence or --model.use_tree.")
        require_positive("model", hidden=hidden, lstm_layers=lstm_layers)
        self.use_sequence, self.use_tree = use_sequence, use_tree
        self.reads_syntax = use_tree
        self.encoder = word_encoder(encoder, schema)
        if use_sequence:
            self.bilstm = ShortcutBiLSTM(self.encoder.width, [hidden] * lstm_layers)  # section 2.3
            self.cnn = CubeCNN(CHANNELS, schema.task.outputs, residual)  # sections 2.1 and 2.2
        if use_tree:
            self.structure_builders = {"levels": stacked_levels}
            self.tree_lstm = TreeLSTM(self.encoder.width, hidden)  # section 2.4
            self.tree_classifier = nn.Sequential(
                nn.Linear(2 * hidden, hidden), nn.Sigmoid(), nn.Linear(hidden, schema.task.outputs)
            )

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded = self.encoder(batch)
        output = MatcherOutput(logits={})
        if self.use_sequence:
            a, b = read_both(self.bilstm, encoded.a, encoded.b, batch)  # [B, Ta, 2H], [B, Tb, 2H]
            cube = focus_cube(a, b, batch.cells)  # [B, 13, Ta, Tb]
            output.logits["sequence"] = self.cnn(cube, batch.cells)
            output.alignment = cube[:, SUMMED_COSINE]
            output.maps = {f"focused {CHANNEL_NAMES[n]}": cube[:, n] for n in _DRAWN}
        if self.use_tree:
            words = stacked(encoded.a, encoded.b)
            _, roots = self.tree_lstm(words, stacked_texts(batch), batch.structures.get("levels"))
            a, b = roots.chunk(2)  # [B, H] each
            output.logits["tree"] = self.tree_classifier(torch.cat([a * b, (a - b).abs()], -1))
        return output
