"""A Hugging Face sequence-classification model, such as a reranker, which keeps its trained head if the labels fit.

`hf:NAME` and `--init hf:NAME` use this matcher. In shapes, B is the number of pairs.
"""

from typing import Any

import torch
from torch import nn
from torch.nn import functional as F

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.encoder import output_layer
from pairzoo.errors import require
from pairzoo.io.hub import has_classifier
from pairzoo.tasks import Classification
from pairzoo.tasks.labels import matching_label, standard_names
from pairzoo.tasks.scores import RawScore

from .encoders import transformer_name
from .encoders.raw_text import ClassifyingEncoder


class HubClassifier(Matcher):
    """A matcher whose logits are those of a transformers model.

    A head fits if it has the task's labels, in any order. A head with one output fits ranking and any two labels, and
    gives the log-odds of the positive one. Any other head has its last layer replaced by a new one. For two outputs,
    that layer starts from the old one's entailment against its other labels, if it has such a label.
    """

    reads_syntax = needs_words = False

    def __init__(self, schema: Schema, encoder: str = "cross-encoder/ms-marco-MiniLM-L6-v2") -> None:
        """
        Args:
            encoder: The Hugging Face model, with or without a trained head.
        """
        super().__init__(schema)
        self.encoder = ClassifyingEncoder(transformer_name(encoder, schema), schema)
        config, task = self.encoder.model.config, schema.task
        labels = task.labels if isinstance(task, Classification) else [f"{task.kind} {n}" for n in range(task.outputs)]
        ours, theirs = standard_names(labels), standard_names([config.id2label[n] for n in range(config.num_labels)])
        is_trained = has_classifier(config.to_dict())
        self.is_one_score = is_trained and len(theirs) == 1 and task.outputs == 2
        self.keeps_head = self.is_one_score or (is_trained and sorted(ours) == sorted(theirs))
        self.has_trained_scores = self.keeps_head
        if not self.keeps_head:
            old, new = self._replace_head(list(labels))
            if is_trained and task.outputs == 2 and "entailment" in theirs:
                match = list(labels).index(matching_label(labels))
                _start_from(old, theirs.index("entailment"), new, match)
                self.has_trained_scores = True
            if is_trained:
                start = "its score for entailment" if self.has_trained_scores else "random weights"
                self.stand_ins = (f"The encoder's head does not fit the task, so a new one starts from {start}.",)
            theirs = ours
        self.order = [] if self.is_one_score else [theirs.index(name) for name in ours]

    def _replace_head(self, labels: list[str]) -> tuple[nn.Linear, nn.Linear]:
        """Give the model a new last layer for these labels, and return the old layer and the new one."""
        model = self.encoder.model
        name, last = output_layer(model)
        model.set_submodule(name, new := nn.Linear(last.in_features, len(labels), bias=last.bias is not None))
        model.config.id2label, model.config.label2id = dict(enumerate(labels)), {x: n for n, x in enumerate(labels)}
        model.config.architectures, model.config.problem_type = [type(model).__name__], None
        return last, new

    def forward(self, batch: PairBatch) -> MatcherOutput:
        logits = self.encoder(batch.features)  # [B, the head's outputs]
        if isinstance(self.schema.task, RawScore):
            return MatcherOutput({"match": self.schema.task.logits(logits[:, 0])})
        return MatcherOutput({"match": F.pad(logits, (1, 0)) if self.is_one_score else logits[:, self.order]})

    def setup(self, stage: str) -> None:
        require(
            self.optimization.encoder_lr > 0, "This matcher is all encoder: --optimizer.encoder_lr must be above 0."
        )
        super().setup(stage)

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Return the optimiser's groups. The head uses `optimization.lr`, although it is a part of the encoder."""
        body = list(self.encoder.model.base_model.parameters())
        in_body = set(body)
        head = [parameter for parameter in self.parameters() if parameter not in in_body]
        return [{"params": head}, {"params": body, "lr": self.optimization.encoder_lr}]


def _start_from(old: nn.Linear, entailment: int, new: nn.Linear, match: int) -> None:
    """Make the log-odds of the new layer's `match` the old layer's entailment logit minus the mean of its others."""
    contrast = torch.where(torch.arange(old.out_features) == entailment, 1, -1 / (old.out_features - 1))
    mixture = torch.where(torch.arange(2) == match, 0.5, -0.5)[:, None] * contrast  # [2, old outputs]
    new.load_state_dict({name: mixture @ weights for name, weights in old.state_dict().items()})
