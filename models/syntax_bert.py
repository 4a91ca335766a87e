"""Syntax-BERT (Bai et al., 2021) splits every attention layer of BERT into parts that follow the dependency tree.

Each part, or sub-network, attends under one mask, such as "to the grandparent". A topical attention then mixes the
parts for each word piece. In shapes, B is the number of pairs, P is the padded length of a pair in word pieces, and M
is the number of masks.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.errors import require, require_positive

from .encoders import MINILM, transformer_name
from .encoders.transformer import TransformerEncoder
from .layers.attention import masked_softmax
from .layers.classifier import classifier
from .layers.sides import stacked_texts
from .layers.trees import Trees, places

NO_MASK, BETWEEN_TEXTS = range(2)  # the masks of the tree follow, three for each distance


class SyntaxBERT(Matcher):
    """A cross-encoder whose transformer attends along the two parses. It needs a BERT or a RoBERTa."""

    needs_trees = True
    stand_ins = ("Syntax-BERT has only dependency masks here. The paper also has masks from constituency trees.",)

    def __init__(
        self, schema: Schema, encoder: str = MINILM, distance: int = 15, hidden: int = 256, dropout: float = 0.1
    ) -> None:
        """
        Args:
            encoder: The Hugging Face model that encodes the pair.
            distance: The number of distances in the tree that have masks of their own.
            hidden: The number of hidden units in the classifier.
            dropout: The dropout rate on the classifier's input.
        """
        super().__init__(schema)
        require_positive("model", distance=distance)
        self.structure_builders = {"masks": partial(mask_numbers, farthest=distance)}
        self.encoder = _SyntaxEncoder(transformer_name(encoder, schema), schema, masks=2 + 3 * distance)
        self.classifier = classifier(self.encoder.pair_width, hidden, schema.task.outputs, dropout)

    def forward(self, batch: PairBatch) -> MatcherOutput:
        return MatcherOutput({"match": self.classifier(self.encoder.pair_vector(batch))})


class _SyntaxEncoder(TransformerEncoder):
    """The pretrained layers, each with a `TopicalAttention` in place of its own attention."""

    def __init__(self, name: str, schema: Schema, masks: int) -> None:
        super().__init__(name, schema)
        kind = self.model.config.model_type
        require(kind in ("bert", "roberta", "xlm-roberta"), f"syntax-bert needs a BERT or a RoBERTa, not {kind}.")
        self.attentions = nn.ModuleList(TopicalAttention(self.width, masks) for _ in self.model.encoder.layer)

    def pieces(self, batch: PairBatch) -> Tensor:
        inputs = ["input_ids", *(["token_type_ids"] if self.reads_segments else [])]
        x = self.model.embeddings(**{name: batch.features[name] for name in inputs})
        for layer, attend in zip(self.model.encoder.layer, self.attentions, strict=True):
            attended = attend(x, layer.attention.self, batch.structures["masks"], batch.features["attention_mask"])
            x = layer.attention.output(attended, x)
            x = layer.output(layer.intermediate(x), x)
        return x


class TopicalAttention(nn.Module):
    """A layer that returns W_V Σ_m α_m H_m, where H_m is BERT's attention under mask m, and α = softmax(q·W_K H_m).

    It never builds the M outputs H_m. Both q·W_K H_m and the sum are linear in the attention weights, and two pieces
    are joined by at most one mask besides the full one. Two matrices of weights therefore hold all M attentions.
    """

    def __init__(self, width: int, masks: int) -> None:
        super().__init__()
        self.masks = masks
        self.query = nn.Parameter(torch.zeros(width))
        self.key, self.value = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        nn.init.eye_(self.value.weight)

    def forward(self, x: Tensor, bert: Any, numbers: Tensor, is_real: Tensor) -> Tensor:
        """Read the pieces [B, P, width] with the weights of `bert`. `numbers` [B, P, P] is from `mask_numbers`."""
        heads = bert.num_attention_heads, bert.attention_head_size
        q, k, v = (project(x).unflatten(-1, heads).transpose(1, 2) for project in (bert.query, bert.key, bert.value))
        scores = (q @ k.mT * heads[1] ** -0.5).to(self.query.dtype)  # [B, heads, P, P]
        full = bert.dropout(masked_softmax(scores, is_real[:, None, None]))
        masked = bert.dropout(self._softmax_within_masks(scores, numbers[:, None].expand_as(scores)))

        worth = (v * (self.query @ self.key.weight).view(heads[0], 1, -1)).sum(-1)[:, :, None]  # [B, heads, 1, P]
        topics = self._sum_by_mask((masked * worth).sum(1), numbers)  # [B, P, M]: q·W_K H_m
        is_used = self._sum_by_mask(torch.ones_like(scores[:, 0]), numbers) > 0
        # The full mask takes the place of NO_MASK.
        topics = torch.cat([(full * worth).sum((1, 3))[..., None], topics[..., 1:]], -1)
        alpha = masked_softmax(topics, F.pad(is_used[..., 1:], (1, 0), value=True))
        weights = alpha[:, None, :, :1] * full + (alpha.gather(-1, numbers) * (numbers != NO_MASK))[:, None] * masked
        return self.value((weights @ v).transpose(1, 2).flatten(2))

    def _softmax_within_masks(self, scores: Tensor, numbers: Tensor) -> Tensor:
        lowest = scores.new_full((*scores.shape[:-1], self.masks), torch.finfo(scores.dtype).min)
        highest = lowest.scatter_reduce(-1, numbers, scores.detach(), "amax")
        powers = (scores - highest.gather(-1, numbers)).exp()
        return powers / self._sum_by_mask(powers, numbers).gather(-1, numbers)

    def _sum_by_mask(self, values: Tensor, numbers: Tensor) -> Tensor:
        return values.new_zeros(*values.shape[:-1], self.masks).scatter_add(-1, numbers, values)


def mask_numbers(batch: PairBatch, farthest: int) -> Tensor:
    """Return the number of the mask under which piece i attends to piece j, as [B, P, P].

    For k from 1 to `farthest`, the masks 3k - 1, 3k and 3k + 1 join a word to its ancestor at distance k, to its
    descendants at distance k, and to the other words at distance k + 1. `BETWEEN_TEXTS` joins the two texts, and each
    word to itself. A special token has only itself, besides the full mask.
    """
    above = Trees.of(stacked_texts(batch)).ancestors()  # [2B, T, T]
    depth = above.sum(-1)
    distance = depth[:, :, None] + depth[:, None] - 2 * (above.float() @ above.float().mT).long()
    kind = torch.where(above, 0, torch.where(above.mT, 1, 2))
    k = distance - (kind == 2).long()
    of_words = torch.where(k == 0, BETWEEN_TEXTS, (3 * k - 1 + kind) * (k <= farthest))

    words = torch.cat([batch.features["words_a"], batch.features["words_b"]])  # [2B, P], or -1 outside that text
    rows, is_word = words.clamp(min=0), words >= 0
    of_pieces = of_words.gather(1, rows[..., None].expand(-1, -1, depth.shape[1]))
    of_pieces = of_pieces.gather(2, rows[:, None].expand(-1, rows.shape[1], -1)) * (
        is_word[:, :, None] & is_word[:, None]
    )
    (within_a, within_b), (in_a, in_b) = of_pieces.chunk(2), is_word.chunk(2)
    across = in_a[:, :, None] & in_b[:, None]
    return torch.where(
        across | across.mT | (places(words)[:, None] == places(words)), BETWEEN_TEXTS, within_a + within_b
    )
