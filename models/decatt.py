"""DecAtt (Parikh et al., 2016): attend, compare and aggregate, with no regard to word order.

B pairs; Ta and Tb words, and a NULL before each text; H hidden units.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.errors import require_positive, require_share

from .encoders import word_encoder
from .layers.attention import soft_alignment


class DecAtt(Matcher):
    reads_syntax = False

    def __init__(self, schema: Schema, encoder: str = "spacy", hidden: int = 200, dropout: float = 0.2) -> None:
        """
        Args:
            encoder: The word vectors: `spacy`, a vector file, a torchtext name or a Hugging Face model.
            hidden: Units in every layer.
            dropout: Before each ReLU layer.
        """
        super().__init__(schema)
        require_positive("model", hidden=hidden)
        require_share("model", dropout=dropout)
        self.encoder = word_encoder(encoder, schema)
        self.project = nn.Linear(self.encoder.width, hidden, bias=False)
        nn.init.normal_(self.project.weight, std=0.5)  # its inputs are unit vectors, not unit variances
        self.null = nn.Parameter(torch.zeros(hidden))  # what a word with no partner aligns to
        self.attend = _feed_forward(hidden, hidden, dropout)  # F
        self.compare = _feed_forward(2 * hidden, hidden, dropout)  # G
        self.aggregate = _feed_forward(2 * hidden, hidden, dropout)  # H
        self.output = nn.Linear(hidden, schema.task.outputs)

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded = self.encoder(batch)
        a, b = self._embed(encoded.a), self._embed(encoded.b)  # [B, 1 + T, H]
        mask_a, mask_b = (F.pad(texts.mask, (1, 0), value=True) for texts in (batch.a, batch.b))
        scores = self.attend(a) @ self.attend(b).mT  # equation 1
        beta, alpha, attention = soft_alignment(scores, a, b, mask_a[:, :, None] & mask_b[:, None])  # 2
        sums = [
            (self.compare(torch.cat([words, aligned], -1)) * mask[..., None]).sum(1)  # 3 and 4
            for words, aligned, mask in [(a, beta, mask_a), (b, alpha, mask_b)]
        ]
        logits = self.output(self.aggregate(torch.cat(sums, -1)))  # 5
        return MatcherOutput({"match": logits}, alignment=attention[:, 1:, 1:])

    def _embed(self, words: Tensor) -> Tensor:
        projected = self.project(F.normalize(words, dim=-1, eps=1e-4))
        return torch.cat([self.null.to(projected.dtype).expand(len(words), 1, -1), projected], 1)


def _feed_forward(inputs: int, hidden: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        *(nn.Dropout(dropout), nn.Linear(inputs, hidden), nn.ReLU()),
        *(nn.Dropout(dropout), nn.Linear(hidden, hidden), nn.ReLU()),
    )
