"""RE2 (Yang et al., 2019) stacks blocks of convolution, alignment and fusion, joined by augmented residuals.

In shapes, B is the number of pairs, T is the padded length of a text, and H is the number of hidden units. F, G and G₁
to G₃ are the paper's names for the feed-forward layers. x⁽ⁿ⁾ is the input of block n, and o⁽ⁿ⁾ is its output.
"""

import math
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.errors import require_positive, require_share

from .encoders import word_encoder
from .layers.attention import soft_alignment
from .layers.pooling import compared, enhanced, masked_max
from .layers.sides import stacked, unstacked


def _joined(a: Tensor, b: Tensor) -> Tensor:
    return torch.cat([a, b], -1)


_PREDICTIONS = {"full": (enhanced, 4), "symmetric": (compared, 4), "simple": (_joined, 2)}  # and the number of parts


class RE2(Matcher):
    """A matcher that aligns the two texts in each of several blocks, and classifies the last block's pooled output.

    Each block after the first reads the word vectors together with the outputs of up to two blocks before it. The paper
    calls this an augmented residual connection.
    """

    reads_syntax = False

    def __init__(
        self,
        schema: Schema,
        encoder: str = "spacy",
        hidden: int = 150,
        blocks: int = 2,
        convolutions: int = 2,
        dropout: float = 0.2,
        project: bool = True,
        prediction: Literal["full", "symmetric", "simple"] = "full",
    ) -> None:
        """
        Args:
            encoder: The source of the word vectors. It is `spacy`, a vector file, a torchtext name or a Hugging Face
                model.
            hidden: The number of units in every layer.
            blocks: The number of rounds of encoding, alignment and fusion.
            convolutions: The number of convolutional layers in each block's encoder.
            dropout: The dropout rate before every layer.
            project: Whether the words pass through the layer F before they are aligned.
            prediction: What the classifier reads of the two text vectors. `full` is [a; b; a - b; a ⊙ b], `symmetric`
                has |a - b| in place of a - b, and `simple` is [a; b].
        """
        super().__init__(schema)
        require_positive("model", hidden=hidden, blocks=blocks, convolutions=convolutions)
        require_share("model", dropout=dropout)
        self.encoder = word_encoder(encoder, schema)
        self.blocks = nn.ModuleList(
            _Block(self.encoder.width + hidden * bool(n), hidden, convolutions, dropout, project) for n in range(blocks)
        )
        self.compare, parts = _PREDICTIONS[prediction]
        self.classifier = nn.Sequential(
            _dense(parts * hidden, hidden, dropout), nn.Dropout(dropout), nn.Linear(hidden, schema.task.outputs)
        )

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded, mask = self.encoder(batch), stacked(batch.a.mask, batch.b.mask)
        inputs = words = stacked(encoded.a, encoded.b)  # [2B, T, width]
        earlier = None
        for block in self.blocks:
            output, attention = block(inputs, mask, batch)  # [2B, T, H]
            residual = output if earlier is None else (output + earlier) / math.sqrt(2)
            inputs, earlier = torch.cat([words, residual], -1), output  # x⁽ⁿ⁾ = [x⁽¹⁾; o⁽ⁿ⁻¹⁾ + o⁽ⁿ⁻²⁾]
        a, b = masked_max(output, mask).chunk(2)
        return MatcherOutput({"match": self.classifier(self.compare(a, b))}, alignment=attention)


class _Block(nn.Module):
    """One round of encoding, alignment and fusion. It returns the fused words and the first text's attention."""

    def __init__(self, width: int, hidden: int, convolutions: int, dropout: float, project: bool) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            _activated(nn.Conv1d(hidden if n else width, hidden, 3, padding=1), dropout) for n in range(convolutions)
        )
        self.project = _dense(width + hidden, hidden, dropout) if project else nn.Identity()  # F
        self.temperature = nn.Parameter(torch.tensor(hidden**-0.5))
        self.views = nn.ModuleList(_dense(2 * (width + hidden), hidden, dropout) for _ in range(3))  # G₁ to G₃
        self.fuse = _dense(3 * hidden, hidden, dropout)  # G

    def forward(self, inputs: Tensor, mask: Tensor, batch: PairBatch) -> tuple[Tensor, Tensor]:
        context = inputs.mT
        for convolution in self.convolutions:
            context = convolution(context * mask[:, None])
        states = torch.cat([inputs, context.mT], -1)  # [2B, T, width + H]
        keys_a, keys_b = unstacked(self.project(states), batch)
        scores = keys_a @ keys_b.mT * self.temperature
        for_a, for_b, attention = soft_alignment(scores, *unstacked(states, batch), batch.cells)
        aligned = stacked(for_a, for_b)
        comparisons = (aligned, states - aligned, states * aligned)
        views = [view(torch.cat([states, x], -1)) for view, x in zip(self.views, comparisons, strict=True)]
        return self.fuse(torch.cat(views, -1)), attention


def _dense(inputs: int, outputs: int, dropout: float) -> nn.Sequential:
    return _activated(nn.Linear(inputs, outputs), dropout)


def _activated(layer: nn.Linear | nn.Conv1d, dropout: float) -> nn.Sequential:
    nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(nn.Dropout(dropout), weight_norm(layer), nn.GELU())
