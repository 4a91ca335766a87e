"""Aligned arcs aligns the words of two texts, and then asks which dependency arcs the alignment broke.

"The pilot thanked the nurse" and "The nurse thanked the pilot" have the same words, so every word finds a partner. But
"pilot" has become the object, and no longer stands before the verb. The matcher classifies a pair from such changes.

A view is one kind of neighbour, such as a word's head or the next word. N holds a matrix for each view, whose entry
(i, k) is 1 if word k is that neighbour of word i. M is the soft alignment of the two texts' words. The product
Nᵃ M Nᵇᵀ then counts, for each pair of words, how many of their neighbours are aligned with each other.

In shapes, B is the number of pairs, V the number of views, and T, Ta and Tb are padded lengths in words.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.data.batch import Texts
from pairzoo.errors import require, require_positive, require_share

from .encoders import word_encoder
from .layers.classifier import classifier
from .layers.pooling import masked_max, masked_mean

_TREE_VIEWS = ("head", "grandparent", "children", "siblings", "grandchildren", "conjuncts")
_OFFSETS = (-2, -1, 1, 2)
_RELATION_WIDTH, _TAG_WIDTH, _VECTOR_WIDTH = 24, 16, 32
_ROUNDS = 2
_CHANGES_PER_VIEW = 4


class Side(NamedTuple):
    """One text of each pair, as the matcher reads it."""

    mask: Tensor  # [B, T]
    words: Tensor  # [B, T, width]: each word's projected vector, and its relation and tag
    views: Tensor  # [B, V, T, T]: N
    adjacent: Tensor  # [B, T, T]: each word's head and children or, without a tree, the words beside it


class Alignment(NamedTuple):
    """The soft alignment from the first text of each pair to the second, and what it does to the views."""

    log_weights: Tensor  # [B, Ta, Tb]: log M
    cosines: Tensor  # [B, cosines, Ta, Tb]: C, for the words alone and, with a transformer, in their context
    aligned_neighbours: Tensor  # [B, V, Ta, Tb]: Nᵃ M Nᵇᵀ
    similar_neighbours: Tensor  # [B, V, Ta, Tb]: Nᵃ C Nᵇᵀ

    def reversed(self) -> "Alignment":
        return Alignment(*(matrix.mT for matrix in self))


class AlignedArcs(Matcher):
    """A matcher that tells each word what a soft alignment did to its neighbours, and classifies the pooled result."""

    def __init__(
        self,
        schema: Schema,
        encoder: str = "spacy",
        tree: bool = True,
        order: bool = True,
        symmetric: bool = False,
        hidden: int = 128,
        dropout: float = 0.1,
    ) -> None:
        """
        Args:
            encoder: The Hugging Face model or the static vectors that encode the words. Static vectors are `spacy`, a
                vector file or a torchtext name.
            tree: Whether to read the parse. False is the control without syntax.
            order: Whether to read the two words on either side of each word.
            symmetric: Whether to pool the two texts alike, as suits paraphrases. Entailment needs False.
            hidden: The number of features of each word after it is compared with its partner.
            dropout: The dropout rate inside the comparison, and on the classifier's input.
        """
        super().__init__(schema)
        require(tree or order, "Aligned arcs needs neighbours: set --model.tree or --model.order.")
        require_positive("model", hidden=hidden)
        require_share("model", dropout=dropout)
        self.tree, self.order, self.symmetric, self.reads_syntax = tree, order, symmetric, tree
        self.encoder = word_encoder(encoder, schema)
        self.project = nn.Linear(self.encoder.width, _VECTOR_WIDTH)
        if tree:
            relations = schema.inventory.relations
            self.relations = nn.Embedding(len(relations), _RELATION_WIDTH)
            self.tags = nn.Embedding(len(schema.inventory.tags), _TAG_WIDTH)
            self.is_conjunct: Tensor
            is_conjunct = torch.tensor([name.partition(":")[0] == "conj" for name in relations])
            self.register_buffer("is_conjunct", is_conjunct, persistent=False)

        cosines, views = 1 + self.encoder.is_contextual, tree * len(_TREE_VIEWS) + order * len(_OFFSETS)
        self.sharpness = nn.Parameter(torch.full([cosines, 1, 1], 10 / cosines))  # τ
        self.view_weights = nn.Parameter(torch.ones(views, 1, 1))  # w
        width = _VECTOR_WIDTH + tree * (_RELATION_WIDTH + _TAG_WIDTH)
        self.compare = nn.Sequential(
            nn.Linear(3 * width + 2 * cosines + 1 + _CHANGES_PER_VIEW * views, hidden),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
        )
        self.mix = nn.Sequential(nn.Linear(2 * hidden, hidden), nn.ReLU())
        features = 4 * hidden + self.encoder.is_contextual * self.encoder.pair_width
        self.classifier = classifier(features, hidden, schema.task.outputs, dropout)

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded, exact = self.encoder(batch), self.sharpness.dtype
        # A word that has moved may no longer resemble itself in context, so its vector alone is compared too.
        vectors = [self.encoder.without_context(batch)] if self.encoder.is_contextual else []
        vectors.append((encoded.a, encoded.b))
        with torch.autocast(self.device.type, enabled=False):  # half precision is too coarse for a sharp softmax
            a, b = self.side(batch.a, encoded.a.to(exact)), self.side(batch.b, encoded.b.to(exact))
            cosines = [F.normalize(x.to(exact), dim=-1) @ F.normalize(y.to(exact), dim=-1).mT for x, y in vectors]
            alignment = self.align(torch.stack(cosines, 1), a, b)
            first, second = self.read(a, b, alignment), self.read(b, a, alignment.reversed())
        features = [first + second, (first - second).abs()] if self.symmetric else [first, second]
        features += [encoded.pair] if self.encoder.is_contextual else []
        output = MatcherOutput({"match": self.classifier(torch.cat(features, -1))})
        if not self.training:
            output.alignment, output.maps = alignment.log_weights.exp(), {"word similarity": cosines[0]}
            if self.tree:
                output.broken_arcs = _broken(batch.a, a, b, alignment), _broken(batch.b, b, a, alignment.reversed())
        return output

    def side(self, texts: Texts, vectors: Tensor) -> Side:
        """Return the words and the views of one side of a batch."""
        words, views = [self.project(vectors)], []
        places = torch.arange(texts.mask.shape[1], device=vectors.device)
        offsets = (places - places[:, None]) * (texts.mask[:, :, None] & texts.mask[:, None])  # 0 on padding
        adjacent = (offsets.abs() == 1).to(vectors.dtype)
        if self.tree:
            head, conjuncts, relations = self.heads(texts, places)
            grandparent, others = head @ head, places != places[:, None]
            views += [head, grandparent, head.mT, head @ head.mT * others, grandparent.mT, conjuncts * others]
            words += [relations, self.tags(texts.tags)]
            adjacent = head + head.mT
        if self.order:
            views += [(offsets == offset).to(vectors.dtype) for offset in _OFFSETS]
        return Side(texts.mask, torch.cat(words, -1), torch.stack(views, 1), adjacent)

    def heads(self, texts: Texts, places: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return each word's head [B, T, T], its fellow conjuncts [B, T, T], and its relation's vector [B, T, width].

        A conjunct takes the head and the relation of the first conjunct. In "cats and dogs sleep", both nouns are then
        subjects of "sleep", so swapping them breaks no arc.
        """
        ends = (texts.arcs[..., :2, None] == places) & texts.arc_mask[..., None, None]
        heads, dependents = ends.to(self.sharpness.dtype).unbind(2)  # [B, arcs, T] each
        earlier = (dependents * self.is_conjunct[texts.relations][..., None]).mT @ heads
        first = earlier + torch.diag_embed((earlier.sum(-1) == 0).to(earlier.dtype))
        for _ in range(3):  # each round doubles the steps taken along a chain of conjuncts
            first = (first @ first).clamp(max=1)
        incoming = first @ dependents.mT  # [B, T, arcs]
        return incoming @ heads, first @ first.mT, _mean(incoming, self.relations(texts.relations))

    def align(self, cosines: Tensor, a: Side, b: Side) -> Alignment:
        """Align the words by graduated assignment (Gold and Rangarajan, 1996).

        The scores start as S = τC, and each round sets S = τC + Σᵥ wᵥ · min(Nᵃ M Nᵇᵀ, 2). Of two equal words, a word
        thus takes the one whose neighbours match its own. M is the product of the row and the column softmax of S.
        """
        padding = ~(a.mask[:, :, None] & b.mask[:, None])
        scores = start = (self.sharpness * cosines).sum(1)
        for _ in range(1 + _ROUNDS):
            scores = scores.masked_fill(padding, -1e4)
            log_weights = (scores.log_softmax(1) + scores.log_softmax(2)).masked_fill(padding, -1e4)
            aligned = a.views @ log_weights.exp()[:, None] @ b.views.mT
            scores = start + (self.view_weights * aligned.clamp(max=2)).sum(1)
        similar = a.views @ cosines[:, :1] @ b.views.mT
        return Alignment(log_weights, cosines.masked_fill(padding[:, None], -1), aligned, similar)

    def read(self, own: Side, other: Side, alignment: Alignment) -> Tensor:
        """Compare each word of one text with its partner in the other, and pool the results, [B, 2 * hidden]."""
        choice = alignment.log_weights.softmax(2)  # M, with rows that sum to 1

        def at_partner(matrices: Tensor) -> Tensor:  # [B, n, Ta, Tb] to [B, n, Ta]
            return (matrices * choice[:, None]).sum(-1)

        neighbours, others = own.views.sum(-1), other.views.sum(-1)[:, :, None]  # [B, V, Ta], [B, V, 1, Tb]
        kept = at_partner(alignment.aligned_neighbours)
        changes = [
            kept / neighbours.clamp(min=1),
            at_partner(alignment.similar_neighbours / others.clamp(min=1)) / neighbours.clamp(min=1),
            (neighbours - kept).clamp(max=3),  # the neighbours that the word has lost
            (at_partner(others) - kept).clamp(max=3),  # the neighbours that the partner has in addition
        ]
        mass = alignment.log_weights.exp().sum(2)[:, None]
        numbers = torch.cat([at_partner(alignment.cosines), alignment.cosines.amax(-1), mass, *changes], 1).mT
        partner = choice @ other.words
        states = self.compare(torch.cat([own.words, partner, (own.words - partner).abs(), numbers], -1))
        states = states + self.mix(torch.cat([states, _mean(own.adjacent, states)], -1))
        return torch.cat([masked_max(states, own.mask), masked_mean(states, own.mask)], -1)


def _broken(texts: Texts, own: Side, other: Side, alignment: Alignment) -> Tensor:
    """Return how far each arc is broken, [B, arcs]: its dependent's partner has another head, or another relation."""
    ours, theirs = (side.words[..., _VECTOR_WIDTH:-_TAG_WIDTH] for side in (own, other))
    same_relation = torch.cdist(ours, theirs, p=1) < 1e-3
    kept = (alignment.log_weights.softmax(2) * alignment.aligned_neighbours[:, 0] * same_relation).sum(
        2
    )  # view 0: head
    return (own.views[:, 0].sum(2) - kept).clamp(0, 1).gather(1, texts.arcs[..., 1])


def _mean(members: Tensor, vectors: Tensor) -> Tensor:
    """Return the mean of the vectors that each row of `members` selects, or zeros if it selects none."""
    return members @ vectors / members.sum(-1, keepdim=True).clamp(min=1)
