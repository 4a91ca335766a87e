"""DGEM (Khot et al., 2018) splits the second text into a graph of phrases, and looks for each part in the first.

In shapes, B is the number of pairs, Ta and Tb are the padded lengths of the two texts, and H is the number of hidden
units. A phrase has the position of its head word, so there are Tb places for phrases.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.errors import require_positive, require_share
from pairzoo.text.parse import Inventory

from .encoders import word_encoder
from .layers.attention import masked_softmax
from .layers.bilstm import LSTM
from .layers.pooling import enhanced
from .layers.trees import Predicates, Trees, among, places

NO_EDGE, SUBJECT, OBJECT, PREPOSITION, SUBJECT_TO_OBJECT = range(5)
_LABEL_WIDTH = 10


class DGEM(Matcher):
    """The decomposed graph entailment model. Its logits are the mean over the nodes plus the mean over the edges."""

    needs_trees = True
    stand_ins = ("DGEM's graph is built from the dependency parse here. The paper's comes from Open IE tuples.",)

    def __init__(self, schema: Schema, encoder: str = "spacy", hidden: int = 100, dropout: float = 0.5) -> None:
        """
        Args:
            encoder: The source of the word vectors. It is `spacy`, a vector file, a torchtext name or a Hugging Face
                model.
            hidden: The width of the projected words, and the number of units in the LSTM.
            dropout: The dropout rate on the logits of each node and of each edge.
        """
        super().__init__(schema)
        require_positive("model", hidden=hidden)
        require_share("model", dropout=dropout)
        self.structure_builders = {"graph": GraphBuilder(schema.inventory)}
        self.encoder = word_encoder(encoder, schema)
        self.project, self.lstm = nn.Linear(self.encoder.width, hidden), LSTM(hidden, hidden)
        self.labels = nn.Embedding(SUBJECT_TO_OBJECT + 1, _LABEL_WIDTH)
        self.score_node = _scorer(4 * hidden, schema.task.outputs, dropout)
        self.score_edge = _scorer(2 * hidden + _LABEL_WIDTH, schema.task.outputs, dropout)

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded, (members, sources, labels) = self.encoder(batch), batch.structures["graph"]
        a, b = self.project(encoded.a), self.project(encoded.b)
        attention = masked_softmax(b @ a.mT, batch.a.mask[:, None])  # [B, Tb, Ta]
        mean = members.to(b.dtype) / members.sum(-1, keepdim=True).clamp(min=1)
        mu = mean @ attention  # [B, Tb, Ta]: where each phrase finds itself in the first text
        nodes = self.score_node(enhanced(mu @ a, mean @ b))
        targets = (mu @ self.lstm(a, batch.a.mask)).repeat(1, 2, 1)  # [B, 2Tb, H]
        starts = targets.gather(1, sources[..., None].expand_as(targets))
        edges = self.score_edge(torch.cat([starts, self.labels(labels), targets], -1))
        logits = _mean(nodes, members.sum(-1) > 0) + _mean(edges, labels != NO_EDGE)
        return MatcherOutput({"match": logits}, alignment=attention.mT * batch.cells)


class PhraseGraph(NamedTuple):
    """The graph of each second text. A phrase is the target of at most two edges, at its place p and at Tb + p."""

    members: Tensor  # [B, Tb, Tb], true at (p, w) if word w belongs to phrase p
    sources: Tensor  # [B, 2Tb]
    labels: Tensor  # [B, 2Tb]


class GraphBuilder:
    """A function that cuts the second text's tree into phrases, at each verb, subject, object and preposition.

    "Plants use light in leaves" gives use → Plants, use → light, use → in leaves, and Plants → light. A text without
    a verb is one phrase.
    """

    def __init__(self, inventory: Inventory) -> None:
        self.predicates = Predicates(inventory)
        # In spaCy's English scheme, which has `prep`, `nmod` is a noun before its head.
        prepositions = "prep agent" if "prep" in inventory.relations else "obl obl:agent obl:tmod nmod"
        self.label_of = (
            SUBJECT * among(inventory.relations, "nsubj nsubjpass nsubj:pass csubj csubjpass expl".split())
            + OBJECT * among(inventory.relations, "dobj obj iobj dative attr acomp oprd ccomp xcomp".split())
            + PREPOSITION * among(inventory.relations, prepositions.split())
        )

    def __call__(self, batch: PairBatch) -> PhraseGraph:
        trees, words = Trees.of(batch.b), places(batch.b.mask)
        is_verb, labels = self.predicates(batch.b, trees), self.label_of[trees.relations]
        labels = labels * (is_verb.gather(1, trees.heads) | (labels == PREPOSITION)) * (is_verb.sum(1)[:, None] > 0)
        ancestors = trees.ancestors()
        starts_phrase = is_verb | (labels != NO_EDGE) | ~trees.has_head
        phrase = ((ancestors & starts_phrase[:, None]) * ancestors.sum(-1)[:, None]).argmax(-1)  # the lowest above

        siblings = (trees.heads[:, :, None] == trees.heads[:, None]) & is_verb.gather(1, trees.heads)[..., None]
        subjects, objects = siblings & (labels == SUBJECT)[:, None], siblings & (labels > SUBJECT)[:, None]
        is_first_object = (labels > SUBJECT) & (objects.long().argmax(-1) == words) & (subjects.sum(-1) > 0)
        return PhraseGraph(
            members=(phrase[:, None] == words[:, None]) & batch.b.mask[:, None],
            sources=torch.cat([phrase.gather(1, trees.heads), subjects.long().argmax(-1)], 1),
            labels=torch.cat([labels, SUBJECT_TO_OBJECT * is_first_object], 1),
        )


def _scorer(inputs: int, outputs: int, dropout: float) -> nn.Sequential:
    linear = nn.Linear(inputs, outputs)
    nn.init.ones_(linear.bias)  # a logit that starts below zero would get no gradient through the ReLU
    return nn.Sequential(linear, nn.ReLU(), nn.Dropout(dropout))


def _mean(logits: Tensor, mask: Tensor) -> Tensor:
    return (logits * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)
