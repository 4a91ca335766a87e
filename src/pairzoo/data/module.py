"""The base of every data set."""

import gc
import hashlib
import itertools
import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from lightning.pytorch import LightningDataModule
from torch.utils.data import DataLoader

from ..errors import UserError, require, require_positive
from ..parsing import DEFAULT_PARSER, Parse, Parser
from ..parsing.conllu import Arcs, ConlluParser
from ..parsing.random_syntax import RandomSyntax
from ..parsing.spacy_parser import SpacyParser
from ..records import Pair, Split
from ..schema import Schema
from ..tasks import Ranking, Task
from .batch import Featurizer, PairBatch
from .candidate_lists import CandidateLists
from .dataset import ParsedPairs
from .sampler import TrainingBatches, scoring_batches
from .subsets import sample

_OVER_LIMIT = "over --data.limit"


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """It would walk over all the rows read so far, again and again, and find nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class PairDataModule(LightningDataModule):
    """A subclass gives `task` and `read_split`; this parses, cuts and batches the pairs."""

    name: str
    task: Task
    split_names: tuple[str, ...] = ("train", "dev", "test")
    """Any split after these three is scored like test."""
    group_name: ClassVar[str | None] = None
    """What a pair's group is called, if results are also given per group."""
    synthetic: ClassVar[bool] = False
    is_public: ClassVar[bool] = False
    """Whether its texts may go to Weights & Biases unasked."""

    def __init__(
        self,
        batch_size: int = 32,
        max_words: int = 100,
        limit: int | None = None,
        parser: str = DEFAULT_PARSER,
        parses: str | None = None,
        arcs: Arcs = "auto",
        random_syntax: bool = False,
        num_workers: int = 0,
        ranking_negatives: int = 0,
    ) -> None:
        """
        Args:
            batch_size: Pairs per training step, over all devices together.
            max_words: Longer texts are cut here, and counted.
            limit: At most this many pairs per split, sampled by a fixed seed, for a quick try.
            parser: A spaCy pipeline: an installed package or a folder.
            parses: A CoNLL-U file that takes the parser's place.
            arcs: Which of that file's arcs to read: `tree` is HEAD, `graph` is DEPS, and `auto` is DEPS if filled.
            random_syntax: Replace trees, tags and entity types by seeded random ones, as a control.
            num_workers: Processes that build batches. With 0 the training process does.
            ranking_negatives: Above 0, adds a ranking loss: each right answer against this many wrong ones.
        """
        super().__init__()
        require_positive("data", batch_size=batch_size, max_words=max_words, limit=limit)
        require(num_workers >= 0, f"--data.num_workers must be 0 or more, not {num_workers}.")
        require(ranking_negatives >= 0, f"--data.ranking_negatives must be 0 or more, not {ranking_negatives}.")
        self.ranking_negatives = ranking_negatives
        self.batch_size, self.max_words, self.limit = batch_size, max_words, limit
        self.parser_name, self.num_workers = parser, num_workers
        self.parses, self.arcs, self.random_syntax = parses, arcs, random_syntax
        self.seed, self.may_download = 0, True
        self.coverage: dict[str, float] | None = None
        self.datasets: dict[str, ParsedPairs] = {}
        self._splits: dict[str, Split] = {}
        self._start = (0, 0)

    def read_split(self, name: str) -> Split:
        raise NotImplementedError

    def full_size(self, name: str) -> int | None:
        """The size that a split should have, if it does not."""
        return self.size_before_limit(name) if self.split(name).dropped[_OVER_LIMIT] else None

    def size_before_limit(self, name: str) -> int:
        return len(self.pairs(name)) + self.split(name).dropped[_OVER_LIMIT]

    def partial_splits(self) -> dict[str, int]:
        return {name: size for name in self.split_names if (size := self.full_size(name)) is not None}

    def split(self, name: str) -> Split:
        if name not in self.split_names:
            raise UserError(f"{self.name} has no split {name!r}. It has {', '.join(self.split_names)}.")
        if name not in self._splits:
            with _no_garbage_collection():
                split = whole = self.read_split(name)
            if self.limit is not None and len(whole.pairs) > self.limit:
                split = Split(sample(whole.pairs, self.limit, self.task), whole.dropped.copy())
                split.dropped[_OVER_LIMIT] = len(whole.pairs) - len(split.pairs)
            self._splits[name] = split
        return self._splits[name]

    def unsplit(self) -> Split | None:
        """All the rows, if they came as one lot, as a user's single file does."""
        return None

    def dump(self, name: str) -> list[Pair]:
        """What `pairzoo data --dump` prints."""
        whole = self.unsplit() if name == "train" else None
        return sample(whole.pairs, self.limit, self.task) if whole else self.pairs(name)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for name, split in self.splits().items():
            for start in range(0, len(split.pairs), 10_000):
                digest.update(json.dumps([name, split.pairs[start : start + 10_000]]).encode())
        return digest.hexdigest()[:16]

    def check_trainable(self, ranks: int = 1) -> None:
        for name, split in self.splits().items():
            require(
                bool(split.pairs),
                f"The {name} split of {self.name} has no usable pairs. Add rows; "
                "`pairzoo data` shows how many were dropped, and why.",
            )
        require(self.task.outputs > 1, f"{self.name} has only one label. Add pairs of another class.")
        self._check_batch_size(ranks)

    @cached_property
    def candidate_lists(self) -> CandidateLists | None:
        if not self.ranking_negatives:
            return None
        require(
            isinstance(self.task, Ranking),
            f"--data.ranking_negatives needs a ranking task, and {self.name} is {self.task.kind}. "
            "Set it to 0, or read a file of your own with --data.task ranking.",
        )
        return CandidateLists(self.pairs("train"), self.ranking_negatives)

    def splits(self) -> dict[str, Split]:
        return {name: self.split(name) for name in self.split_names}

    def pairs(self, name: str) -> list[Pair]:
        return self.split(name).pairs

    @cached_property
    def parser(self) -> Parser:
        parser = (
            ConlluParser(Path(self.parses).expanduser(), self.arcs) if self.parses else SpacyParser(self.parser_name)
        )
        return RandomSyntax(parser, self.seed) if self.random_syntax else parser

    @property
    def schema(self) -> Schema:
        return Schema(self.task, self.parser.inventory, self.max_words, self.parser_name)

    def texts(self) -> list[str]:
        """Each distinct text of all splits."""
        pairs = (pair for split in self.splits().values() for pair in split.pairs)
        return list(dict.fromkeys(text for pair in pairs for text in (pair.a, pair.b)))

    def parse(self, featurizer: Featurizer, needs_trees: bool = False) -> None:
        """Parses every split and readies it for the matcher that owns `featurizer`."""
        texts = self.texts()
        parses = dict(zip(texts, self.parser.parse(texts), strict=True))
        if needs_trees and self.parses:  # spaCy's always are
            self._check_trees(parses)
        with _no_garbage_collection():
            self.coverage = featurizer.coverage(itertools.chain.from_iterable(map(Parse.packed_words, parses.values())))
            for name, split in self.splits().items():
                packed = [(parses[pair.a], parses[pair.b]) for pair in split.pairs]
                targets = self.task.targets([pair.label for pair in split.pairs])
                self.datasets[name] = ParsedPairs(packed, featurizer, self.max_words, targets)
        if lists := self.candidate_lists:
            self.datasets["train"].list_size = lists.size

    def setup(self, stage: str) -> None:
        if not self.datasets and self.trainer is not None:  # under a plain Lightning trainer
            matcher: Any = self.trainer.lightning_module
            self.parse(matcher.featurizer, matcher.needs_trees)

    def train_dataloader(self) -> DataLoader[PairBatch]:
        rank, ranks = self._place()
        self._check_batch_size(ranks)
        batches = TrainingBatches(self._lengths("train"), self.batch_size, self.seed, rank, ranks, self.candidate_lists)
        batches.start_at(*self._start)
        return self._loader("train", batches)

    def state_dict(self) -> dict[str, Any]:
        """Where training stands. Without it, Lightning would replay a resumed epoch's first batches."""
        assert self.trainer is not None
        batch = self.trainer.fit_loop.epoch_loop.batch_progress.current.completed
        return {"start": (self.trainer.current_epoch, batch), "inputs": [self.fingerprint, self.parser.identity]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        require(
            state_dict["inputs"] == [self.fingerprint, self.parser.identity],
            f"{self.name} or its parser has changed since the run began. Put it back, or train anew.",
        )
        self._start = state_dict["start"]

    def val_dataloader(self) -> DataLoader[PairBatch]:
        return self.scoring_loader("dev", *self._place())

    def scoring_loader(self, name: str, rank: int = 0, ranks: int = 1) -> DataLoader[PairBatch]:
        return self._loader(name, scoring_batches(self._lengths(name), rank, ranks))

    def _check_batch_size(self, ranks: int) -> None:
        lists = self.candidate_lists
        least = ranks * (lists.size if lists else 1)
        each = f", and each needs {lists.contents}" if lists else ""
        require(
            self.batch_size >= least,
            f"--data.batch_size {self.batch_size} is the total over all devices{each}, so it must be {least} or more.",
        )

    def _check_trees(self, parses: dict[str, bytes]) -> None:
        for text, packed in parses.items():
            require(
                Parse.unpack(packed).is_tree(),
                f"This matcher has a TreeLSTM, but {self.parses} gives this text a graph that is no tree:\n  {text}\n"
                "Read the file's trees with --data.arcs tree, or use a matcher that reads graphs, such as isg.",
            )

    def _lengths(self, name: str) -> np.ndarray:
        return self.datasets[name].lengths

    def _place(self) -> tuple[int, int]:
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    def _loader(self, name: str, batches: Any) -> DataLoader[PairBatch]:
        return DataLoader(
            self.datasets[name],
            sampler=batches,
            batch_size=None,  # the sampler gives whole batches
            num_workers=self.num_workers,
            persistent_workers=self.num_workers > 0,
            pin_memory=bool(self.trainer and self.trainer.strategy.root_device.type == "cuda"),
            worker_init_fn=_shield_worker,
            generator=torch.Generator(),  # keeps the loader from drawing on dropout's random state
        )


def _shield_worker(worker: int) -> None:
    """Ctrl-C and a scheduler's signals would reach the workers too, but training needs them until it has saved."""
    if sys.platform != "win32":
        os.setpgrp()
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
