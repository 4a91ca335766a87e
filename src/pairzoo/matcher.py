"""The base of every matcher."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import Tensor, nn

from .data.batch import Featurizer, PairBatch, StructureBuilders
from .encoder import WordEncoder
from .optimization import Optimization
from .schema import Schema
from .tasks import Ranking


@dataclass
class MatcherOutput:
    logits: dict[str, Tensor]
    """[B, task.outputs] for each branch. Each has its own loss, and their probabilities are averaged."""
    losses: dict[str, Tensor] = field(default_factory=dict)
    """Scalars, already weighted, to add to the task's loss."""
    alignment: Tensor | None = None
    """[B, Ta, Tb]: how strongly each word of one text answers to each word of the other."""
    statistics: dict[str, Tensor] = field(default_factory=dict)
    """[B] for each name: figures to log, which play no part in training."""
    maps: dict[str, Tensor] = field(default_factory=dict)
    """[B, Ta, Tb] for each name: what else `explain` draws, the most telling first."""
    arc_alignment: Tensor | None = None
    """[B, arcs of a, arcs of b]: how strongly two arcs are connected; 0 if they are not."""

    @property
    def probabilities(self) -> Tensor:
        return torch.stack([_at_least_float32(x).softmax(-1) for x in self.logits.values()]).mean(0)


class Matcher(LightningModule):
    """A subclass writes `__init__`, whose typed arguments become `--model.*` options, and `forward`."""

    reads_syntax = True
    """False promises that it uses no tag and no arc, which lets prediction skip the parser."""
    structure_builders: StructureBuilders = {}
    """Work that depends on the parses alone. The loader does it, and puts the results in `batch.structures`."""

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.schema = schema
        self.optimization = Optimization()
        self.seed = 0

    def forward(self, batch: PairBatch) -> MatcherOutput:
        raise NotImplementedError

    @property
    def word_encoder(self) -> WordEncoder | None:
        return next((module for module in self.modules() if isinstance(module, WordEncoder)), None)

    @property
    def featurizer(self) -> Featurizer:
        featurizer = Featurizer() if self.word_encoder is None else self.word_encoder.featurizer
        return featurizer.with_structures(self.structure_builders) if self.structure_builders else featurizer

    @property
    def needs_trees(self) -> bool:
        return any(getattr(layer, "needs_trees", False) for layer in self.modules() if layer is not self)

    def losses(self, output: MatcherOutput, batch: PairBatch) -> dict[str, Tensor]:
        branches = {name: self._task_loss(_at_least_float32(x), batch) for name, x in output.logits.items()}
        if shared := branches.keys() & output.losses.keys():
            raise ValueError(f"{shared.pop()!r} names both a branch and an extra loss: rename one.")
        return branches | output.losses

    def _task_loss(self, logits: Tensor, batch: PairBatch) -> Tensor:
        """A ranking loss comes on top, since it alone would leave the scores of two questions on no common scale."""
        assert batch.targets is not None
        loss = self.schema.task.loss(logits, batch.targets)
        return loss + Ranking.list_loss(logits, batch.list_size) if batch.list_size > 1 else loss

    def setup(self, stage: str) -> None:
        if (encoder := self.word_encoder) is None:
            return
        if self.optimization.encoder_lr == 0:
            encoder.requires_grad_(False)
        if self.optimization.freeze_word_pieces:
            encoder.freeze_word_pieces()
        if not self.optimization.encoder_dropout:
            encoder.disable_dropout()

    def on_train_batch_start(self, batch: PairBatch, batch_idx: int) -> None:
        # Lightning saves no random state, so dropout is made a function of where training stands.
        place = np.random.SeedSequence([self.seed, self.current_epoch, batch_idx, self.global_rank])
        torch.manual_seed(int(place.generate_state(1)[0]))

    def training_step(self, batch: PairBatch, batch_idx: int) -> Tensor:
        output = self(batch)
        losses = self.losses(output, batch)
        loss = torch.stack(list(losses.values())).sum()
        logged = {f"train/loss_{name}": value for name, value in losses.items() if len(losses) > 1}
        logged |= {f"train/{name}": value.mean() for name, value in output.statistics.items()}
        self.log_dict({"train/loss": loss, **logged}, batch_size=len(batch))
        return loss

    def validation_step(self, batch: PairBatch, batch_idx: int) -> Tensor:
        return self(batch).probabilities

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The optimiser's groups: a pretrained encoder moves more slowly than the new layers above it."""
        encoder = [] if self.word_encoder is None else list(self.word_encoder.parameters())
        pretrained = set(encoder)
        new: list[nn.Parameter] = [p for p in self.parameters() if p not in pretrained]
        return [{"params": new}, {"params": encoder, "lr": self.optimization.encoder_lr}]

    def configure_optimizers(self) -> Any:
        return self.optimization.configure(self.parameter_groups(), self.trainer, self.schema.task.main_metric)


def _at_least_float32(logits: Tensor) -> Tensor:
    return logits.to(torch.promote_types(logits.dtype, torch.float32))
