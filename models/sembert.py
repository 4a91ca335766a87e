"""SemBERT (Zhang et al., 2020) joins a transformer's word vectors with embeddings of the words' semantic roles.

In shapes, B is the number of pairs, T is the padded length of a text in words, and P is that of a pair in word pieces.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.errors import require_share
from pairzoo.text.parse import Inventory

from .encoders import MINILM, transformer_name
from .encoders.transformer import TransformerEncoder
from .layers.pooling import masked_max
from .layers.sides import stacked, stacked_texts
from .layers.trees import Predicates, Trees, among, places

ROLES = ("V", "ARG0", "ARG1", "ARG2", "ARGM-TMP", "ARGM-LOC")
TAGS = ("O", *(f"{place}-{role}" for role in ROLES for place in "BI"), "[CLS]", "[SEP]")
_PREDICATES, _TAG_WIDTH, _WINDOW = 3, 10, 3


class SemBERT(Matcher):
    """Semantics-aware BERT. It max-pools over all words of the pair, including the transformer's special tokens."""

    needs_trees = True
    stand_ins = (
        "SemBERT's roles are made by rule from the dependency parse here, so this run says nothing about the value of "
        "real semantic roles.",
    )

    def __init__(self, schema: Schema, encoder: str = MINILM, dropout: float = 0.1) -> None:
        """
        Args:
            encoder: The Hugging Face model that encodes the pair.
            dropout: The dropout rate on the words, on the roles' embeddings and before the output layer.
        """
        super().__init__(schema)
        require_share("model", dropout=dropout)
        self.structure_builders = {"roles": RoleTagger(schema.inventory)}
        self.encoder = TransformerEncoder(transformer_name(encoder, schema), schema)
        width = self.encoder.width
        self.convolution, self.dropout = nn.Linear(_WINDOW * width, width), nn.Dropout(dropout)
        self.embed_tag = nn.Sequential(
            *(nn.Embedding(len(TAGS), _TAG_WIDTH), nn.LayerNorm(_TAG_WIDTH)),
            *(nn.Dropout(dropout), nn.Linear(_TAG_WIDTH, _TAG_WIDTH)),
        )
        self.join_rows = nn.Linear(_PREDICATES * _TAG_WIDTH, _TAG_WIDTH)
        self.classifier = nn.Sequential(
            *(nn.Linear(width + _TAG_WIDTH, width + _TAG_WIDTH), nn.Tanh()),
            *(nn.Dropout(dropout), nn.Linear(width + _TAG_WIDTH, schema.task.outputs)),
        )

    def forward(self, batch: PairBatch) -> MatcherOutput:
        # The maximum over each word's windows and then over the words is the maximum over all windows.
        windows, is_window = word_windows(self.encoder.pieces(batch), batch)
        words = masked_max(self.dropout(self.convolution(windows).relu()), is_window)
        tags = batch.structures["roles"]  # [2B, T, 3]
        special = torch.arange(len(TAGS) - 2, len(TAGS), device=tags.device)[:, None].expand(-1, _PREDICATES)
        a, b = masked_max(self._roles(tags), stacked(batch.a.mask, batch.b.mask)).chunk(2)
        roles = torch.maximum(torch.maximum(a, b), self._roles(special).amax(0))
        return MatcherOutput({"match": self.classifier(torch.cat([words, roles], -1))})

    def _roles(self, tags: Tensor) -> Tensor:
        return self.join_rows(self.embed_tag(tags).flatten(-2))


def word_windows(pieces: Tensor, batch: PairBatch) -> tuple[Tensor, Tensor]:
    """Return the three pieces from each piece on, [B, P, 3 * width], and a mask of the windows that lie in one word.

    A word with fewer than three pieces has one window, which is padded with zeros.
    """
    a, b = batch.features["words_a"], batch.features["words_b"]
    continues = (a[:, 1:] == a[:, :-1]) & (b[:, 1:] == b[:, :-1]) & (torch.maximum(a, b)[:, 1:] >= 0)
    has_second = F.pad(continues, (0, 1))
    has_third = has_second & F.pad(continues, (0, 2))[:, 1:]
    later = F.pad(pieces, (0, 0, 0, 2))
    windows = torch.cat([pieces, later[:, 1:-1] * has_second[..., None], later[:, 2:] * has_third[..., None]], -1)
    return windows, (has_third | ~F.pad(continues, (1, 0))) & batch.features["attention_mask"]


class RoleTagger:
    """A function that gives each word an index into `TAGS` for each of its text's first three verbs, as [2B, T, 3].

    The subtree of a verb's dependent gets a role by that dependent's relation. A modifier gets one if it holds a date
    or a place. If a text has fewer verbs, the row with the most roles is repeated.
    """

    def __init__(self, inventory: Inventory) -> None:
        relations = {
            "ARG0": "nsubj agent obl:agent",
            "ARG1": "dobj obj nsubjpass nsubj:pass ccomp",
            "ARG2": "dative iobj attr",
        }
        self.predicates = Predicates(inventory)
        self.role_of = torch.stack(
            [_role(x) * among(inventory.relations, y.split()) for x, y in relations.items()]
        ).sum(0)
        self.is_modifier = among(inventory.relations, "prep advmod npadvmod obl obl:tmod".split())
        self.is_time = among(inventory.entities, ("DATE", "TIME"))
        self.is_place = among(inventory.entities, ("GPE", "LOC", "FAC"))

    def __call__(self, batch: PairBatch) -> Tensor:
        texts = stacked_texts(batch)
        trees = Trees.of(texts)
        subtrees = trees.ancestors().mT  # [2B, T, T]
        has_time, has_place = (
            (subtrees & x[texts.entities][:, None]).sum(-1) > 0 for x in (self.is_time, self.is_place)
        )
        as_modifier = torch.where(has_time, _role("ARGM-TMP"), _role("ARGM-LOC") * has_place)
        roles = self.role_of[trees.relations] + as_modifier * self.is_modifier[trees.relations]  # [2B, T]

        is_verb, rows = self.predicates(texts, trees), torch.arange(_PREDICATES)[:, None]
        verbs = is_verb[:, None] & (is_verb.long().cumsum(1)[:, None] == rows + 1)  # [2B, 3, T]
        dependents = (verbs[..., None] & trees.children()[:, None]).sum(2) > 0
        spans = dependents[..., None] & subtrees[:, None]  # [2B, 3, dependent, word]
        role = (spans * roles[:, None, :, None]).sum(2) + verbs * _role("V")
        span = (spans * (places(roles) + 1)[:, None]).sum(2)
        continues = (span == F.pad(span, (1, 0))[..., :-1]) & ~verbs
        tags = (2 * role - 1 + continues) * (role > 0)  # [2B, 3, T]

        counts = (tags > 0).sum(-1, keepdim=True)
        fullest = tags.gather(1, counts.argmax(1, keepdim=True).expand_as(tags))
        return torch.where(counts > 0, tags, fullest).mT


def _role(name: str) -> int:
    return ROLES.index(name) + 1
