"""The bi-encoder (Sentence-BERT; Reimers and Gurevych, 2019) embeds each text alone, and compares the two vectors.

In shapes, B is the number of pairs.
"""

from collections.abc import Callable, Sequence

import torch
from lightning.pytorch.utilities import move_data_to_device
from torch import Tensor, nn
from torch.nn import functional as F

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.tasks import Classification
from pairzoo.tasks.scores import RawScore
from pairzoo.text.featurizer import as_tensors

from .encoders import MINILM, transformer_name
from .encoders.raw_text import SentenceEncoder

_SIMILARITIES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cosine": F.cosine_similarity,
    "dot": lambda u, v: (u * v).sum(-1),
    "euclidean": lambda u, v: -(u - v).norm(dim=-1),
    "manhattan": lambda u, v: -(u - v).abs().sum(-1),
}


class BiEncoder(Matcher):
    """A matcher that scores a pair by the cosine of its two embeddings, u and v.

    In classification it also reads [u; v; |u - v|], as in the paper. That layer starts at zero, so before any training
    the matcher's score rises with the cosine alone.
    """

    reads_syntax = needs_words = False

    def __init__(self, schema: Schema, encoder: str = MINILM) -> None:
        """
        Args:
            encoder: The Hugging Face model that embeds a text. A sentence-transformers model keeps its own pooling, and
                any other is mean-pooled.
        """
        super().__init__(schema)
        self.encoder = SentenceEncoder(transformer_name(encoder, schema), schema)
        outputs, is_classifier = schema.task.outputs, isinstance(schema.task, Classification)
        self.has_trained_scores = outputs == 2 or not is_classifier
        self.from_cosine = _rising(outputs, is_ordered=self.has_trained_scores)
        self.from_vectors = nn.Linear(3 * self.encoder.width, outputs, bias=False) if is_classifier else None
        if self.from_vectors:
            nn.init.zeros_(self.from_vectors.weight)

    def forward(self, batch: PairBatch) -> MatcherOutput:
        return self.compare(self._embedded(batch, "a"), self._embedded(batch, "b"))

    def compare(self, u: Tensor, v: Tensor) -> MatcherOutput:
        """Return the output for pairs of vectors from `embed`, [B, width] each."""
        with torch.autocast(self.device.type, enabled=False):  # half precision would round the cosine to two digits
            u, v = u.to(self.from_cosine.weight.dtype), v.to(self.from_cosine.weight.dtype)
            if isinstance(self.schema.task, RawScore):  # a model from the Hub gives its own score
                score = _SIMILARITIES[self.encoder.settings.similarity](u, v)
                return MatcherOutput({"match": self.schema.task.logits(score)})
            logits = self.from_cosine(F.cosine_similarity(u, v)[:, None])
        if self.from_vectors:
            logits = logits + self.from_vectors(torch.cat([u, v, (u - v).abs()], -1))
        return MatcherOutput({"match": logits})

    def encode(self, texts: Sequence[str], batch_size: int = 64) -> Tensor:
        """Switch to eval mode, and return a unit-length embedding for each text, [texts, width], on the CPU."""
        return F.normalize(self.embed(texts, batch_size))

    @torch.inference_mode()
    def embed(self, texts: Sequence[str], batch_size: int = 64) -> Tensor:
        """Return the vectors of `encode` before they are scaled to unit length."""
        self.eval()
        embeddings = torch.zeros(len(texts), self.encoder.width)
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))  # similar lengths need little padding
        for start in range(0, len(order), batch_size):
            rows = order[start : start + batch_size]
            inputs = as_tensors(self.encoder.featurizer.tokenised([texts[row] for row in rows]))
            embeddings[rows] = self.encoder(move_data_to_device(inputs, self.device)).float().cpu()
        return embeddings

    def _embedded(self, batch: PairBatch, side: str) -> Tensor:
        inputs = {name[2:]: x for name, x in batch.features.items() if name.startswith(f"{side}.")}
        return self.encoder(inputs)[batch.features[side]]


def _rising(outputs: int, is_ordered: bool) -> nn.Linear:
    """Return a layer from the cosine to the logits. For ordered outputs, it starts by mapping 0..1 to first..last.

    The logit of level k starts as -(p - k)² / 2σ², with p = cosine · (outputs - 1). Without its p² term, which is the
    same for all levels, that is linear in the cosine.
    """
    layer, levels = nn.Linear(1, outputs), torch.arange(outputs) * float(is_ordered)
    variance = 0.1 if outputs == 2 else 0.5
    layer.load_state_dict({"weight": (levels * (outputs - 1) / variance)[:, None], "bias": -(levels**2) / variance / 2})
    return layer
