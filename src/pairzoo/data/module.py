"""Define the base class of all data sets."""

import itertools
import os
import signal
import sys
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import require, require_positive
from ..machine import no_garbage_collection
from ..records import Pair
from ..text.conllu import Arcs
from ..text.featurizer import Featurizer
from ..text.packed import with_texts
from ..text.parse import Parse, Parser
from ..text.parsers import build_parser
from ..text.pipeline import DEFAULT_PARSER, find_pipeline
from ..text.schema import Schema, TransformerInput
from ..text.words import ENGLISH_WORDS
from .bases import LightningDataModule
from .extra import ExtraPairs, extra_pairs
from .language import language_warnings, require_readable
from .overlap import hashes
from .sampler import CandidateLists, GlobalSeed, ScoringBatches, TrainingBatches
from .splits import Splits

if TYPE_CHECKING:  # reading pairs needs no torch
    from torch.utils.data import DataLoader

    from .batch import PairBatch, ParsedPairs

_PARSED_WORDS = 100


class PairDataModule(Splits, LightningDataModule):
    """A `PairDataModule` parses, truncates and batches the pairs of a data set.

    A subclass sets `name` and `task`, and implements `read_split`. `datamodules/probe.py` is an example. The arguments
    of `__init__` are the `--data.*` options.
    """

    name: str
    seed: Any = GlobalSeed()
    """The seed of the batch order. The random trees of `random_syntax` keep the one that the parser was built with."""

    def __init__(
        self,
        batch_size: int = 32,
        max_words: int | None = None,
        limit: int | None = None,
        parser: str = DEFAULT_PARSER,
        parses: str | None = None,
        arcs: Arcs = "auto",
        random_syntax: bool = False,
        num_workers: int = 0,
        ranking_negatives: int = 0,
        weight_classes: bool = False,
        extra_train: list[Any] | str | None = None,
        holdout: float | None = None,
        folds: int | None = None,
        fold: int = 0,
        split_words: bool = False,
    ) -> None:
        """Check and store the options. No data is read until it is needed.

        Args:
            batch_size: The number of pairs in a training step, summed over all devices.
            max_words: Texts are cut to this many words, and the cut pairs are counted. By default a transformer reads
                up to its own limit, and parses and static vectors cover the first 100 words.
            limit: Use at most this many pairs of each split, for a quick trial. They are sampled with a fixed seed.
            parser: The spaCy pipeline, as the name of an installed package or a folder. For a matcher that reads no
                syntax, `blank:de` splits words by a language's rules alone, and `none` splits at white space.
            parses: A CoNLL-U file to read the parses from, instead of running spaCy.
            arcs: Which arcs to read from the CoNLL-U file: `tree`, `graph` or `auto`. `tree` reads the HEAD column,
                `graph` reads the DEPS column, and `auto` reads DEPS if it is filled and HEAD otherwise.
            random_syntax: Replace trees, tags and entity types by seeded random ones, as a control.
            num_workers: The number of worker processes that build batches. With 0, the training process builds them.
            ranking_negatives: Add a loss that ranks each right answer above this many wrong ones. With 0, there is no
                such loss.
            weight_classes: Weight the loss so that every class counts equally, however rare it is.
            extra_train: Another data set or file whose training pairs are added. Repeat it to add several. In Python,
                it can also be a list of data modules.
            holdout: The share of the pairs in each held-out split. The default is a tenth, up to 10,000 pairs.
            folds: Divide the training pairs into this many folds, and test on one of them.
            fold: The fold to test on, counted from 0.
            split_words: Give a transformer the parser's words in place of the text, as the runs of release 0.1 did.
        """
        LightningDataModule.__init__(self)
        Splits.__init__(self, limit, holdout, folds, fold)
        require_positive("data", batch_size=batch_size, max_words=max_words, limit=limit)
        require(num_workers >= 0, f"--data.num_workers must be 0 or more, not {num_workers}.")
        require(ranking_negatives >= 0, f"--data.ranking_negatives must be 0 or more, not {ranking_negatives}.")
        self.ranking_negatives = ranking_negatives
        self.batch_size, self.max_words = batch_size, max_words or _PARSED_WORDS
        self.transformer_input: TransformerInput = "words" if split_words else "beginning" if max_words else "text"
        self.parser_name, self.num_workers = parser, num_workers
        self.parses, self.arcs, self.random_syntax = parses, arcs, random_syntax
        self.weight_classes = weight_classes
        self.extra_train = [extra_train] if isinstance(extra_train, str) else list(extra_train or [])
        self.open_extra: Callable[[str, str], Splits] | None = None
        """A function that opens a data set, given its name and the kind of task. `pairzoo.train` sets it."""
        self.may_download = True
        self.coverage: dict[str, float] | None = None
        self.language_warnings: list[str] = []
        self.datasets: dict[str, ParsedPairs] = {}
        self._start = (0, 0)

    def check_trainable(self, ranks: int = 1) -> None:
        """Check that the data can be trained on with `ranks` processes.

        Raises:
            UserError: If a split is empty, if there is only one label, or if the batch size is too small to divide
                among the processes.
        """
        for name, split in self.splits().items():
            causes = [f"{count:,} rows were dropped ({reason}). " for reason, count in split.dropped.items()]
            causes += ["No pair that the run of --init was trained on can be scored. "] if self.inherited else []
            require(
                bool(split.pairs), f"The {name} split of {self.name} has no usable pairs. {''.join(causes)}Add rows."
            )
        require(self.task.outputs > 1, f"{self.name} has only one label. Add pairs of another class.")
        self._check_batch_size(ranks)

    @cached_property
    def extra(self) -> ExtraPairs:
        """Return the pairs of `extra_train`, converted to this data set's task."""
        others: list[Any] = []
        for other in self.extra_train:
            if isinstance(other, str) and self.open_extra:
                other = self.open_extra(other, self.task.kind)
            require(isinstance(other, Splits), f"extra_train takes data modules here, such as Sick(), not {other!r}.")
            others.append(other)
        return extra_pairs(self, others)

    @property
    def text_columns(self) -> dict[str, str] | None:
        """Return the names of the columns that were detected as `a` and `b`, if the data is such a table."""
        return None

    def training_pairs(self) -> list[Pair]:
        """Return the pairs that a matcher is trained on: the training split, and those of `extra_train`."""
        return self.pairs("train") + self.extra.pairs

    @cached_property
    def trained(self) -> set[int]:
        """Return the hashes of `training_pairs`, and of those that the matcher's ancestors were trained on."""
        return hashes(self.training_pairs()).union(self.inherited)

    @cached_property
    def candidate_lists(self) -> CandidateLists | None:
        """Return the training lists for the ranking loss, or None if `ranking_negatives` is 0."""
        if not self.ranking_negatives:
            return None
        require(
            self.task.ranks_groups,
            f"--data.ranking_negatives needs a ranking task, and {self.name} is {self.task.kind}. "
            "Set it to 0, or read a file of your own with --data.task ranking.",
        )
        return CandidateLists(self.training_pairs(), self.ranking_negatives)

    @property
    def pairs_per_epoch(self) -> int:
        return len(lists) * lists.size if (lists := self.candidate_lists) else len(self.training_pairs())

    @cached_property
    def parser(self) -> Parser:
        """Return the parser that the options `parser`, `parses` and `random_syntax` select."""
        seed = self.seed if self.random_syntax else None
        return build_parser(self.parser_name, self.max_words, parses=self.parses, arcs=self.arcs, random_seed=seed)

    @property
    def schema(self) -> Schema:
        """Return the `Schema` to build a matcher with."""
        task = self.task
        if self.weight_classes:
            task = task.weighted_by([pair.label for pair in self.training_pairs()])
        return Schema(task, self.parser.inventory, self.max_words, self.parser_name, None, self.transformer_input)

    def texts(self) -> list[str]:
        return list(dict.fromkeys(super().texts() + [text for pair in self.extra.pairs for text in (pair.a, pair.b)]))

    def check_parser(self, reads_syntax: bool) -> None:
        """Raise a `UserError` if a matcher that reads syntax would get only words."""
        require(
            not reads_syntax or self.parser.finds_syntax,
            f"This matcher reads syntax, but --data.parser {self.parser_name} finds only words. Name a spaCy pipeline.",
        )

    def parse(self, featurizer: Featurizer, needs_trees: bool = False) -> None:
        """Parse every split, and build `datasets` for one matcher.

        Args:
            featurizer: The matcher's featurizer.
            needs_trees: Whether the matcher requires every parse to be a tree.

        Raises:
            UserError: If `needs_trees` is set, and the CoNLL-U file gives a text a graph that is not a tree, or if
                the encoder cannot read the texts.
        """
        from .batch import ParsedPairs

        texts, schema = self.texts(), self.schema
        require_readable(texts, featurizer)
        parses = with_texts(dict(zip(texts, self.parser.parse(texts), strict=True)), featurizer, schema)
        if needs_trees:
            self.parser.require_trees(parses)
        judge = DEFAULT_PARSER if self.parser_name == ENGLISH_WORDS else self.parser_name  # knows the language's words
        pipeline = None if self.parses else find_pipeline(judge)
        self.language_warnings = language_warnings(list(parses.values()), pipeline, featurizer)
        with no_garbage_collection():
            self.coverage = featurizer.coverage(itertools.chain.from_iterable(map(Parse.packed_words, parses.values())))
            for name in self.split_names:
                pairs = self.training_pairs() if name == "train" else self.pairs(name)
                packed = [(parses[pair.a], parses[pair.b]) for pair in pairs]
                targets = self.task.targets([pair.label for pair in pairs])
                self.datasets[name] = ParsedPairs(packed, featurizer, schema, targets, name, pairs)
        if lists := self.candidate_lists:
            self.datasets["train"].list_size = lists.size

    def prepare_data(self) -> None:
        """Download the data and fill the parse cache. Lightning calls this on one process per node."""
        if not self.datasets:
            self.parser.parse(self.texts())

    def setup(self, stage: str) -> None:
        """Build the datasets for the trainer's matcher, unless they were already built for its featurizer."""
        if stage == "fit":
            self.check_trainable()
        if self.trainer is not None:
            matcher: Any = self.trainer.lightning_module
            if not self.datasets or not self.datasets["train"].featurizer.is_same(matcher.featurizer):
                self.check_parser(matcher.reads_syntax)
                self.parse(matcher.featurizer, matcher.needs_trees)

    def teardown(self, stage: str) -> None:
        """Forget the position that a checkpoint restored, so that a later `fit` does not start there."""
        self._start = (0, 0)

    def train_dataloader(self) -> "DataLoader[PairBatch]":
        rank, ranks = self._place()
        self._check_batch_size(ranks)
        batches = TrainingBatches(self._lengths("train"), self.batch_size, self.seed, rank, ranks, self.candidate_lists)
        batches.start_at(*self._start)
        return self._loader("train", batches)

    def state_dict(self) -> dict[str, Any]:
        """Return the current epoch and batch, and the fingerprints of the pairs and the parser.

        Without the position, Lightning would repeat the first batches of an epoch that it resumes.
        """
        assert self.trainer is not None
        batch = self.trainer.fit_loop.epoch_loop.batch_progress.current.completed
        return {"start": (self.trainer.current_epoch, batch), "inputs": self._inputs()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore the position in training when `fit` resumes. When validating, testing or predicting, do nothing.

        Raises:
            UserError: If the pairs or the parser have changed since the checkpoint was written.
        """
        if self.trainer is not None and self.trainer.state.fn != "fit":
            return  # a checkpoint may be tested on any data
        require(
            state_dict["inputs"] == self._inputs(),
            f"{self.name} or its parser has changed since the run began. Put it back, or train anew.",
        )
        self._start = state_dict["start"]

    def val_dataloader(self) -> "DataLoader[PairBatch]":
        return self.scoring_loader("dev", *self._place())

    def test_dataloader(self) -> "list[DataLoader[PairBatch]]":
        """Return a loader for the test split, and one for each further scored split."""
        return [self.scoring_loader(name, *self._place()) for name in self.scored_splits if name != "dev"]

    def predict_dataloader(self) -> "DataLoader[PairBatch]":
        """Return a loader for the test split that gives each pair to exactly one process."""
        return self._loader("test", ScoringBatches(self._lengths("test"), *self._place(), even=False))

    def scoring_loader(self, name: str, rank: int = 0, ranks: int = 1) -> "DataLoader[PairBatch]":
        """Return a loader for the share of a split that process number `rank` of `ranks` scores.

        Batches are ordered by length. A batch may be repeated, so that all processes get the same number of them.
        """
        return self._loader(name, ScoringBatches(self._lengths(name), rank, ranks))

    def _inputs(self) -> list[str]:
        return [self.fingerprint, self.parser.identity, *filter(None, [self.extra.fingerprint])]

    def _check_batch_size(self, ranks: int) -> None:
        lists = self.candidate_lists
        least = ranks * (lists.size if lists else 1)
        each = f", and each needs {lists.contents}" if lists else ""
        require(
            self.batch_size >= least,
            f"--data.batch_size {self.batch_size} is the total over all devices{each}, so it must be {least} or more.",
        )

    def _lengths(self, name: str) -> np.ndarray:
        return self.datasets[name].lengths

    def _place(self) -> tuple[int, int]:
        """Return the rank of this process and the number of processes."""
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    def _loader(self, name: str, batches: Any) -> "DataLoader[PairBatch]":
        import torch

        return torch.utils.data.DataLoader(
            self.datasets[name],
            sampler=batches,
            batch_size=None,  # the sampler yields whole batches
            num_workers=self.num_workers,
            persistent_workers=self.num_workers > 0,
            pin_memory=bool(self.trainer and self.trainer.strategy.root_device.type == "cuda"),
            worker_init_fn=_shield_worker,
            generator=torch.Generator(),  # so that the loader does not advance the random state that dropout uses
        )


def _shield_worker(worker: int) -> None:
    """Keep Ctrl-C and a job scheduler's signals from stopping a loader's worker process.

    Training needs its workers until it has saved a checkpoint.
    """
    if sys.platform != "win32":
        os.setpgrp()
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
