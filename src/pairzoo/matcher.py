"""The base class of every matcher, and the output of its `forward`."""

import inspect
import json
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import fsspec
import numpy as np
import torch
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.trainer.states import TrainerFn
from lightning.pytorch.utilities import CombinedLoader
from lightning.pytorch.utilities.parsing import collect_init_args
from torch import Tensor, nn

from .data.batch import PairBatch, ParsedPairs
from .data.sampler import GlobalSeed
from .encoder import WordEncoder
from .errors import require
from .optimization import Optimization, divergence
from .records import Prediction
from .runs.paths import checkpoint_with_paths, located
from .tasks import Ranking
from .text.featurizer import Featurizer, StructureBuilders
from .text.schema import Schema


@dataclass
class MatcherOutput:
    """The result of a matcher's `forward`. Only `logits` is required.

    In the shapes, B is the batch size, and Ta and Tb are the padded lengths of the two texts in words.
    """

    logits: dict[str, Tensor]
    """[B, task.outputs] for each named branch. Each branch has its own loss, and their probabilities are averaged."""
    losses: dict[str, Tensor] = field(default_factory=dict)
    """Extra scalar losses by name, already weighted, which are added to the task's loss."""
    alignment: Tensor | None = None
    """[B, Ta, Tb]: how strongly each word of the first text is aligned with each word of the second."""
    statistics: dict[str, Tensor] = field(default_factory=dict)
    """[B] for each name: values whose means are logged. They play no part in training."""
    maps: dict[str, Tensor] = field(default_factory=dict)
    """[B, Ta, Tb] for each name: further matrices for `explain` to draw. Put the most informative first."""
    arc_alignment: Tensor | None = None
    """[B, arcs of a, arcs of b]: how strongly two dependency arcs are aligned, or 0 if they are not."""
    broken_arcs: tuple[Tensor, Tensor] | None = None
    """[B, arcs of a] and [B, arcs of b]: from 0 for an arc that the alignment keeps, to 1 for one that it breaks."""

    @property
    def probabilities(self) -> Tensor:
        """[B, task.outputs]: the softmax of each branch's logits, averaged over the branches."""
        return torch.stack([_at_least_float32(x).softmax(-1) for x in self.logits.values()]).mean(0)


class Matcher(LightningModule):
    """The base class of every model: a `LightningModule` that scores pairs of texts.

    A subclass implements `forward` and `__init__(self, schema, ...)`, which calls `super().__init__(schema)`. The
    other typed arguments of its `__init__` become `--model.*` options, and are saved in checkpoints if they are plain
    values. This class provides the loss, the optimiser, the metrics and Lightning's steps.

    Args:
        schema: What the matcher must know about its data, such as the task. A data module provides it.
    """

    reads_syntax = True
    """Set this to False if the matcher uses no tags or arcs. Prediction then skips the parser."""
    needs_words = True
    """Set this to False if, over a transformer, the matcher reads no single words. It then needs no spaCy."""
    reads_spelling = False
    """Set this to True to get the characters of each word in `batch.features`."""
    has_trained_scores = False
    """Set this to True if the scores mean something before training. The start then competes as a checkpoint."""
    stand_ins: tuple[str, ...] = ()
    """Sentences that say what takes the place of an input that the paper had. They are shown with a run's scores."""
    seed: Any = GlobalSeed()
    """The seed of dropout."""
    select_by: str | None = None
    """The metric that is logged as `dev/main`, in place of the task's main metric."""
    structure_builders: StructureBuilders = {}
    """Functions, by name, that depend only on a batch's parses. The loader puts their results in `batch.structures`."""

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.schema = schema
        self.optimization = Optimization()
        # Checkpoints are read with weights_only=True, so they keep only the subclass's arguments with plain values.
        calls = collect_init_args(inspect.currentframe(), [], classes=(Matcher,))  # type: ignore[arg-type]
        self.save_hyperparameters(ignore=[name for call in calls for name, x in call.items() if not _is_plain(x)])
        self._scored: dict[int, dict[int, list[float]]] = defaultdict(dict)  # probabilities, by loader and row

    def forward(self, batch: PairBatch) -> MatcherOutput:
        """Return the logits for a batch of pairs, and any extra losses or alignments. A subclass must implement it."""
        raise NotImplementedError

    @property
    def word_encoder(self) -> WordEncoder | None:
        """The first `WordEncoder` among the matcher's modules, or None if it has none."""
        return next((module for module in self.modules() if isinstance(module, WordEncoder)), None)

    @property
    def featurizer(self) -> Featurizer:
        """The `Featurizer` that the loader runs on each batch: the word encoder's, with any `structure_builders`."""
        featurizer = Featurizer() if self.word_encoder is None else self.word_encoder.featurizer
        featurizer = featurizer.with_spelling() if self.reads_spelling else featurizer
        return featurizer.with_structures(self.structure_builders) if self.structure_builders else featurizer

    @property
    def needs_trees(self) -> bool:
        """Whether a layer, such as a TreeLSTM, needs every parse to be a tree and not a general graph."""
        return any(getattr(layer, "needs_trees", False) for layer in self.modules() if layer is not self)

    def losses(self, output: MatcherOutput, batch: PairBatch) -> dict[str, Tensor]:
        """Return the task's loss for each branch and the matcher's extra losses, by name. Training minimises their sum.

        Raises:
            ValueError: If a branch and an extra loss have the same name.
        """
        branches = {name: self._task_loss(_at_least_float32(x), batch) for name, x in output.logits.items()}
        if shared := branches.keys() & output.losses.keys():
            raise ValueError(f"{shared.pop()!r} names both a branch and an extra loss: rename one.")
        return branches | output.losses

    def _task_loss(self, logits: Tensor, batch: PairBatch) -> Tensor:
        """Return the task's loss, plus the ranking loss if the batch consists of candidate lists.

        The ranking loss is not used alone, because the scores of different questions would then have no common scale.
        """
        assert batch.targets is not None
        loss = self.schema.task.loss(logits, batch.targets)
        return loss + Ranking.list_loss(logits, batch.list_size) if batch.list_size > 1 else loss

    def setup(self, stage: str) -> None:
        """Freeze the encoder or its embeddings, or disable its dropout, as `optimization` specifies."""
        if (encoder := self.word_encoder) is None:
            return
        if self.optimization.encoder_lr == 0:
            encoder.requires_grad_(False)
        if self.optimization.freeze_word_pieces:
            encoder.freeze_word_pieces()
        if not self.optimization.encoder_dropout:
            encoder.disable_dropout()

    def on_train_batch_start(self, batch: PairBatch, batch_idx: int) -> None:
        # Lightning saves no random state. Reseeding for each batch gives a resumed run the same dropout masks.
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

    def validation_step(self, batch: PairBatch, batch_idx: int, dataloader_idx: int = 0) -> Tensor:
        return self(batch).probabilities

    def on_validation_batch_end(self, outputs: Any, batch: PairBatch, batch_idx: int, dataloader_idx: int = 0) -> None:
        if outputs is not None:
            self._scored[dataloader_idx] |= zip(batch.rows.tolist(), outputs.tolist(), strict=True)

    def on_validation_epoch_end(self) -> None:
        """Log the task's metrics over each whole split, counting each pair once across all processes.

        If the validation `competes`, this first calibrates the task, which can set a binary task's decision threshold.
        """
        trainer, scored, self._scored = self.trainer, self._scored, defaultdict(dict)
        for index, own in scored.items():
            dataset = _dataset(trainer.test_dataloaders if trainer.testing else trainer.val_dataloaders, index)
            if dataset is None:
                continue
            shares = [own] * trainer.world_size
            if trainer.world_size > 1:
                torch.distributed.all_gather_object(shares, own)
            by_row = dict(sorted(item for share in shares for item in share.items()))
            pairs, probabilities = [dataset.pairs[row] for row in by_row], torch.tensor(list(by_row.values()))
            if not probabilities.isfinite().all():
                raise divergence(trainer)
            if competes(trainer) and index == 0:
                self.schema = replace(self.schema, task=self.schema.task.calibrated(pairs, probabilities))
            task = self.schema.task
            metrics = task.metrics(pairs, task.decode(probabilities))
            metrics["main"] = task.main_score(metrics, self.select_by)
            named = {f"{dataset.split}/{name}": value for name, value in metrics.items()}
            self.log_dict(named, sync_dist=True, reduce_fx="max")  # every process has the same values

    def test_step(self, batch: PairBatch, batch_idx: int, dataloader_idx: int = 0) -> Tensor:
        return self.validation_step(batch, batch_idx)

    on_test_batch_end = on_validation_batch_end
    on_test_epoch_end = on_validation_epoch_end

    def predict_step(self, batch: PairBatch, batch_idx: int, dataloader_idx: int = 0) -> list[Prediction]:
        """Return a prediction dict for each pair, with the pair's `id`, because batches are ordered by length."""
        dataset, rows = _dataset(self.trainer.predict_dataloaders, dataloader_idx), batch.rows.tolist()
        ids = rows if dataset is None else [dataset.pairs[row].id for row in rows]
        predictions = self.schema.task.decode(self(batch).probabilities)
        return [{"id": id_, **prediction} for id_, prediction in zip(ids, predictions, strict=True)]

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["schema"] = json.loads(json.dumps(self.schema.to_json(), default=str))  # plain values only
        checkpoint["optimization"] = asdict(self.optimization)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Restore the decision threshold and, unless the matcher is attached to a trainer, its `optimization`."""
        task = self.schema.task.restored(checkpoint.get("schema", {}).get("task", {}))
        self.schema = replace(self.schema, task=task)
        if "optimization" in checkpoint and not self._is_attached():
            self.optimization = Optimization(**checkpoint["optimization"])

    def _is_attached(self) -> bool:
        try:
            return self.trainer is not None
        except RuntimeError:
            return False

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *args: Any, **kwargs: Any) -> Self:
        """Rebuild a matcher from a checkpoint, with its schema, arguments, weights and threshold.

        Args:
            checkpoint_path: The checkpoint's path, or an open file.
            *args: Further arguments of Lightning's `load_from_checkpoint`, such as `map_location`.
            **kwargs: Constructor arguments that replace the saved ones. Arguments that are not plain values, such as
                a `Path`, are not saved, so pass them again here.

        Raises:
            UserError: If the checkpoint holds no schema and none is given. Open such a run with `pairzoo.load`.
        """
        weights_only = kwargs.get("weights_only") is not False
        is_open = hasattr(checkpoint_path, "seek")
        with nullcontext(checkpoint_path) if is_open else fsspec.open(checkpoint_path) as file:
            written = torch.load(file, "meta", weights_only=weights_only)
        stored = checkpoint_with_paths(written, located, checkpoint_path)
        if is_open:
            checkpoint_path.seek(0)
        if "schema" not in kwargs:
            require("schema" in stored, f"{checkpoint_path} holds no schema. Open its run's folder with pairzoo.load.")
            kwargs["schema"] = Schema.from_json(stored["schema"])
        paths = {
            key: x for key, x in stored.get("hyper_parameters", {}).items() if x != written["hyper_parameters"][key]
        }
        return super().load_from_checkpoint(checkpoint_path, *args, **paths | kwargs)

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Return the optimiser's parameter groups. Override this to give some parameters their own learning rate.

        By default, the word encoder's parameters use `optimization.encoder_lr`, because a pretrained encoder should
        change more slowly than the new layers above it. All others use `optimization.lr`.
        """
        encoder = [] if self.word_encoder is None else list(self.word_encoder.parameters())
        pretrained = set(encoder)
        new: list[nn.Parameter] = [p for p in self.parameters() if p not in pretrained]
        return [{"params": new}, {"params": encoder, "lr": self.optimization.encoder_lr}]

    def configure_optimizers(self) -> Any:
        return self.optimization.configure(self.parameter_groups(), self.trainer)


def competes(trainer: Trainer) -> bool:
    """Return whether the present validation may choose the checkpoint, as all do in `fit` but for most sanity checks.

    The sanity check counts if it scores the whole validation split with a matcher that has trained scores.
    """
    is_whole = trainer.num_sanity_val_steps == float("inf") and trainer.lightning_module.has_trained_scores is True
    return trainer.state.fn == TrainerFn.FITTING and (is_whole or not trainer.sanity_checking)


def _is_plain(value: Any) -> bool:
    """Return whether a value is None, a bool, a number or a string, or a list, tuple or dict of such values."""
    if type(value) in (list, tuple, dict):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return value is None or type(value) in (bool, int, float, str)


def _dataset(loaders: Any, index: int) -> ParsedPairs | None:
    """Return the dataset of the loader at `index`, or None unless it is a `ParsedPairs` that holds its pairs."""
    dataset = getattr(CombinedLoader(loaders).flattened[index], "dataset", None)
    return dataset if isinstance(dataset, ParsedPairs) and dataset.pairs else None


def _at_least_float32(logits: Tensor) -> Tensor:
    return logits.to(torch.promote_types(logits.dtype, torch.float32))
