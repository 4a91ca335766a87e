"""mPWIM (Liu et al., 2019): stacked BiLSTM, focus cube and residual CNN, averaged with a TreeLSTM.

B pairs; Ta and Tb words; H hidden units.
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

_DRAWN = (4, 7, 11, 0, 1, 2, 3, 5, 6, 8, 9)  # the cube's other channels, the most telling first


class MPWIM(Matcher):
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
            encoder: The word vectors: `spacy`, a vector file, a torchtext name or a Hugging Face model.
            hidden: Units per LSTM direction, and of the TreeLSTM.
            lstm_layers: Depth of the shortcut-stacked BiLSTM.
            residual: Whether the CNN has skip connections.
            use_sequence: Whether to have the branch of BiLSTM, focus cube and CNN.
            use_tree: Whether to have the TreeLSTM branch.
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
