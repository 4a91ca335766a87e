"""This module makes DeBERTa score only the relative positions that a batch has, which saves time on short pairs.

transformers scores each piece against all 512 relative positions, in a copy of their table for each pair, and then
picks the few that occur. In shapes, B is the number of pairs, H is that of the heads, and L is that of the pieces.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.models.deberta_v2.modeling_deberta_v2 import DisentangledSelfAttention


def score_near_positions_only(model: nn.Module) -> None:
    """Switch the attention layers that are built like DeBERTa-v3's, in place. Their parameters stay the same."""
    for layer in model.modules():
        kinds = getattr(layer, "pos_att_type", ())
        if type(layer) is DisentangledSelfAttention and layer.share_att_key and set(kinds) == {"c2p", "p2c"}:
            layer.__class__ = NearAttention


class NearAttention(DisentangledSelfAttention):
    """DeBERTa's attention, with the same result, but without the work on distances that no two pieces have."""

    def disentangled_attention_bias(
        self, query_layer: Tensor, key_layer: Tensor, relative_pos: Tensor, rel_embeddings: Tensor, scale_factor: int
    ) -> Any:
        """Return the content-to-position plus the position-to-content scores, [B · H, L, L]."""
        if torch.jit.is_tracing():  # an export must fit every length, and is rewritten to the same effect
            return super().disentangled_attention_bias(
                query_layer, key_layer, relative_pos, rel_embeddings, scale_factor
            )
        heads, zero, (length, width) = self.num_attention_heads, self.pos_ebd_size, key_layer.shape[1:]
        reach = length if 2 * length <= zero else zero  # longer distances share logarithmic buckets
        table = rel_embeddings[None, zero - reach : zero + reach]

        def scores(content: Tensor, projection: nn.Module, distances: Tensor) -> Tensor:
            positions = self.transpose_for_scores(projection(table), heads)  # [H, 2 · reach, width]
            every = torch.einsum("bhlw,hpw->bhlp", content.view(-1, heads, length, width), positions)
            return every.gather(-1, (reach + distances).clamp(0, 2 * reach - 1).expand(*every.shape[:2], -1, -1))

        both = scores(query_layer, self.key_proj, relative_pos) + scores(key_layer, self.query_proj, -relative_pos).mT
        return both.flatten(0, 1) / (width * scale_factor) ** 0.5
