"""This module holds ISG's learned affinities (Xu et al., 2022, section 4.2.1) and their regulariser (equation 8).

An affinity is a learned similarity. In formulas, U holds the embeddings of the tags, L those of the relations, and F
the word vectors. Λ is a learned square matrix, and σ is the sigmoid. In shapes, B is the number of pairs, and Ta and Tb
are the padded lengths of the two texts.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class LabelAffinity(nn.Module):
    """The learned affinity σ(U Λ Uᵀ) between two labels, which are either tags or dependency relations.

    There are few labels, so the affinities of all label pairs are computed as one small table.
    """

    def __init__(self, labels: int, width: int = 32) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(labels, width))  # U for tags, L for relations
        self.metric = nn.Parameter(torch.eye(width))  # Λ

    def logits(self) -> Tensor:
        """Return the table [labels, labels] before the sigmoid, scaled by the square root of the embedding width."""
        return self.embedding @ self.metric @ self.embedding.T / len(self.metric) ** 0.5

    def forward(self) -> Tensor:
        """Return the table of affinities [labels, labels], each between 0 and 1."""
        return self.logits().sigmoid()

    def between(self, a: Tensor, b: Tensor) -> Tensor:
        """Return the affinity [B, Ta, Tb] of each label in `a` [B, Ta] with each label in `b` [B, Tb]."""
        # Use index_select, because the gradient of plain indexing is summed in an order that varies between runs.
        cells = a[:, :, None] * len(self.embedding) + b[:, None]
        return self().flatten().index_select(0, cells.flatten()).view(cells.shape)

    def divergence(self, a: Tensor, mask_a: Tensor, b: Tensor, mask_b: Tensor) -> Tensor:
        """Return the Bernoulli KL divergence between the affinities that the parses give and the learned ones.

        The parses give an affinity of 1 to equal labels and 0 to different labels. The divergence is summed over all
        combinations of a real label in `a` with a real label in `b`, and then averaged over the pairs of the batch. The
        sum is computed by counting how often each two labels meet.
        """
        logits = self.logits().to(self.metric.dtype)
        parsed = torch.eye(len(logits), device=logits.device, dtype=logits.dtype)
        meetings = (parsed[a] * mask_a[..., None]).sum(1).T @ (parsed[b] * mask_b[..., None]).sum(1)
        divergences = F.binary_cross_entropy_with_logits(logits, parsed, reduction="none")
        return (meetings * divergences).sum() / len(a)


class WordAffinity(nn.Module):
    """The learned affinity F Λ Fᵀ between two words, computed on word vectors of unit length.

    Λ starts as the identity, so the affinity starts as the cosine. Normalising the vectors gives it the same scale with
    every encoder.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.metric = nn.Parameter(torch.eye(width))  # Λ

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        """Return the affinity [B, Ta, Tb] of each word in `a` [B, Ta, width] with each word in `b` [B, Tb, width]."""
        return F.normalize(a, dim=-1, eps=1e-4) @ self.metric @ F.normalize(b, dim=-1, eps=1e-4).mT
