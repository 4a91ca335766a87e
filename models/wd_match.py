"""WD-Match (Yu et al., 2020) adds a loss that pulls the vectors of first texts and of second texts together.

It is the published forerunner of DDR-Match, which ISG's table lists. A critic learns to tell the two kinds of text
apart, and so estimates the Wasserstein distance between them. The encoder learns to make that estimate small.
"""

from typing import Any

import torch
from torch import nn

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.errors import require

from .encoders import MINILM, word_encoder
from .layers.classifier import classifier
from .layers.pooling import masked_mean

_CRITIC_WIDTH, _CRITIC_LR = 200, 1e-4
_LARGEST_WEIGHT = 0.05


class WDMatch(Matcher):
    """A cross-encoder with the Wasserstein loss. The critic plays no part in prediction."""

    reads_syntax = False
    stand_ins = ("WD-Match stands in for DDR-Match, its later version. Its critic trains in the matcher's own steps.",)

    def __init__(
        self,
        schema: Schema,
        encoder: str = MINILM,
        hidden: int = 256,
        dropout: float = 0.1,
        weight: float = 1e-5,
        ramp_steps: int | None = 12_800,
        critic_limit: float = 100,
    ) -> None:
        """
        Args:
            encoder: The Hugging Face model or the static vectors that encode the words.
            hidden: The number of hidden units in the classifier.
            dropout: The dropout rate on the classifier's input.
            weight: The weight of the Wasserstein loss at the first step, which the authors call λ.
            ramp_steps: The number of steps over which that weight grows by its first value, or null to keep it.
            critic_limit: The largest absolute value of a weight of the critic.
        """
        super().__init__(schema)
        require(min(weight, critic_limit) > 0, "--model.weight and --model.critic_limit must be more than 0.")
        require(ramp_steps is None or ramp_steps > 0, "--model.ramp_steps must be more than 0, or null.")
        self.weight, self.ramp_steps, self.critic_limit = weight, ramp_steps, critic_limit
        self.encoder = word_encoder(encoder, schema)
        self.classifier = classifier(self.encoder.pair_width, hidden, schema.task.outputs, dropout)
        self.critic = nn.Sequential(  # it has no activation, so a bias would cancel in the distance
            nn.Linear(self.encoder.width, _CRITIC_WIDTH, bias=False), nn.Linear(_CRITIC_WIDTH, 1, bias=False)
        )

    def forward(self, batch: PairBatch) -> MatcherOutput:
        if not self.training:
            return MatcherOutput({"match": self.classifier(self.encoder.pair_vector(batch))})
        encoded = self.encoder(batch)
        u, v = masked_mean(encoded.a, batch.a.mask), masked_mean(encoded.b, batch.b.mask)
        distances = (self.critic(v) - self.critic(u))[:, 0].float()
        growth = self.global_step / self.ramp_steps if self.ramp_steps else 0
        loss = min(self.weight * (1 + growth), _LARGEST_WEIGHT) * distances.mean()
        logits = self.classifier(encoded.pair)
        return MatcherOutput({"match": logits}, {"wasserstein": loss}, statistics={"distance": distances.detach()})

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Give the critic a group that maximises the loss. Its gradients are as small as λ, so Adam's ε shrinks too."""
        critic = {"params": list(self.critic.parameters()), "lr": _CRITIC_LR, "weight_decay": 0, "maximize": True}
        critic["eps"] = 1e-8 * self.weight
        return [{"params": list(self.classifier.parameters())}, super().parameter_groups()[1], critic]

    @torch.no_grad()
    def on_train_batch_end(self, outputs: Any, batch: PairBatch, batch_idx: int) -> None:
        for weights in self.critic.parameters():
            weights.clamp_(-self.critic_limit, self.critic_limit)
