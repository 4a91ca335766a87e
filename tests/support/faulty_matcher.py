"""A quick matcher with dropout, which meets the fault in $FAULT, such as `SIGKILL 7`, before that step."""

import os
import signal

import torch
from torch import nn

from pairzoo import Matcher, MatcherOutput


class Faulty(Matcher):
    def __init__(self, schema):
        super().__init__(schema)
        self.tags = nn.Embedding(len(schema.inventory.tags), 8)
        self.output = nn.Sequential(nn.Dropout(0.3), nn.Linear(8, schema.task.outputs))

    def forward(self, batch):
        features = (self.tags(batch.b.tags) * batch.b.mask[..., None]).sum(1)
        fault, _, step = os.environ.get("FAULT", "").partition(" ")
        if self.training and step == str(self.global_step) and self.global_rank == 0:
            if fault == "NaN":
                features = features * torch.nan
            elif fault == "memory":
                torch.empty(2**50)
            elif fault == "crash":
                raise ZeroDivisionError
            elif fault == "group":
                os.killpg(0, signal.SIGTERM)
            else:
                signal.raise_signal(getattr(signal, fault))
        return MatcherOutput({"match": self.output(features)})
