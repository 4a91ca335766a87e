"""ISG's learned affinities (Xu et al., 2022, section 4.2.1) and their regulariser (equation 8)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class LabelAffinity(nn.Module):
    """σ(U Λ Uᵀ) between tags, or between relations. There are few labels, so it is one small table."""

    def __init__(self, labels: int, width: int = 32) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(labels, width))  # U, or L
        self.metric = nn.Parameter(torch.eye(width))  # Λ

    def logits(self) -> Tensor:
        return self.embedding @ self.metric @ self.embedding.T / len(self.metric) ** 0.5

    def forward(self) -> Tensor:
        """[labels, labels], each between 0 and 1."""
        return self.logits().sigmoid()

    def between(self, a: Tensor, b: Tensor) -> Tensor:
        """Labels [B, Ta] and [B, Tb] to [B, Ta, Tb]."""
        # index_select, because the gradient of plain indexing sums in an order that varies between runs
        cells = a[:, :, None] * len(self.embedding) + b[:, None]
        return self().flatten().index_select(0, cells.flatten()).view(cells.shape)

    def divergence(self, a: Tensor, mask_a: Tensor, b: Tensor, mask_b: Tensor) -> Tensor:
        """The Bernoulli KL from the parsed affinities, which are 1 for equal labels and 0 otherwise.

        Summed over each pair's real cells, by counting how often two labels meet; averaged over the pairs.
        """
        logits = self.logits().to(self.metric.dtype)
        parsed = torch.eye(len(logits), device=logits.device, dtype=logits.dtype)
        meetings = (parsed[a] * mask_a[..., None]).sum(1).T @ (parsed[b] * mask_b[..., None]).sum(1)
        divergences = F.binary_cross_entropy_with_logits(logits, parsed, reduction="none")
        return (meetings * divergences).sum() / len(a)


class WordAffinity(nn.Module):
    """F Λ Fᵀ on unit vectors: it starts as the cosine, and has one scale whatever the encoder."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.metric = nn.Parameter(torch.eye(width))  # Λ

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        """[B, Ta, width] and [B, Tb, width] to [B, Ta, Tb]."""
        return F.normalize(a, dim=-1, eps=1e-4) @ self.metric @ F.normalize(b, dim=-1, eps=1e-4).mT
