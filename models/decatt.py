"""DecAtt (Parikh et al., 2016) aligns, compares and aggregates words, and ignores their order.

In shapes, B is the number of pairs, T is the padded length of a text, and H is the number of hidden units. A NULL word
is added before each text, which makes its length 1 + T. Equation numbers are the paper's.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.errors import require, require_positive, require_share

from .encoders import word_encoder
from .layers.attention import soft_alignment
from .layers.initial_weights import xavier_initialise


class DecAtt(Matcher):
    """The decomposable attention model.

    It has three feed-forward networks: `attend` scores word pairs, `compare` compares each word with the words that it
    is aligned to, and `aggregate` combines the summed comparisons. The paper calls them F, G and H.
    """

    reads_syntax = False

    def __init__(
        self,
        schema: Schema,
        encoder: str = "spacy",
        hidden: int = 200,
        dropout: float = 0.2,
        weight_spread: float | None = None,
        xavier_attention: bool = False,
    ) -> None:
        """
        Args:
            encoder: The source of the word vectors. It is `spacy`, a vector file, a torchtext name or a Hugging Face
                model.
            hidden: The number of units in every layer.
            dropout: The dropout rate before each ReLU layer.
            weight_spread: The standard deviation from which all matrices and biases start, or null for PyTorch's
                initialisation, which learns sooner.
            xavier_attention: Whether `attend` starts from Xavier weights, which make the first alignments less uniform.
        """
        super().__init__(schema)
        require_positive("model", hidden=hidden)
        require_share("model", dropout=dropout)
        self.encoder = word_encoder(encoder, schema)
        self.project = nn.Linear(self.encoder.width, hidden, bias=False)
        nn.init.normal_(self.project.weight, std=0.5)  # its inputs have unit length, not unit variance
        self.null = nn.Parameter(torch.zeros(hidden))  # a word with no partner can align to this
        self.attend = _feed_forward(hidden, hidden, dropout)  # F
        self.compare = _feed_forward(2 * hidden, hidden, dropout)  # G
        self.aggregate = _feed_forward(2 * hidden, hidden, dropout)  # H
        self.output = nn.Linear(hidden, schema.task.outputs)
        if xavier_attention:
            xavier_initialise(self.attend)
        if weight_spread is not None:
            require(weight_spread > 0, "--model.weight_spread must be more than 0, or null.")
            for layer in (self.project, self.attend, self.compare, self.aggregate, self.output):
                for weights in layer.parameters():
                    nn.init.normal_(weights, std=weight_spread)

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded = self.encoder(batch)
        a, b = self._embed(encoded.a), self._embed(encoded.b)  # [B, 1 + T, H]
        mask_a, mask_b = (F.pad(texts.mask, (1, 0), value=True) for texts in (batch.a, batch.b))
        scores = self.attend(a) @ self.attend(b).mT  # equation 1
        beta, alpha, attention = soft_alignment(scores, a, b, mask_a[:, :, None] & mask_b[:, None])  # equation 2
        sums = [
            (self.compare(torch.cat([words, aligned], -1)) * mask[..., None]).sum(1)  # equations 3 and 4
            for words, aligned, mask in [(a, beta, mask_a), (b, alpha, mask_b)]
        ]
        logits = self.output(self.aggregate(torch.cat(sums, -1)))  # equation 5
        return MatcherOutput({"match": logits}, alignment=attention[:, 1:, 1:])

    def _embed(self, words: Tensor) -> Tensor:
        """Normalise and project the word vectors, and put the NULL word's vector before each text."""
        projected = self.project(F.normalize(words, dim=-1, eps=1e-4))
        return torch.cat([self.null.to(projected.dtype).expand(words.shape[0], 1, -1), projected], 1)


def _feed_forward(inputs: int, hidden: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        *(nn.Dropout(dropout), nn.Linear(inputs, hidden), nn.ReLU()),
        *(nn.Dropout(dropout), nn.Linear(hidden, hidden), nn.ReLU()),
    )
