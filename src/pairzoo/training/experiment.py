"""Runs one experiment: fits a matcher, selects its checkpoint on the validation split, and scores the test split."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import torch

from .. import catalog
from ..errors import NO_ROOM, UserError, nearest, require
from ..matcher import Matcher
from ..output.console import note, other_rank
from ..runs import Run
from ..runs.fingerprint import scoring_fingerprint
from ..text.schema import Schema
from . import devices, preflight, ranks, results
from .config import Config
from .fitting import bare_trainer, fit, quiet_lightning
from .folder import ROOT, check_finished, check_resumable, claimed, earlier_run, encoder_fingerprint
from .initial import Parent, fine_tuned, parents_hashes
from .results import caveats
from .tracking import Tracker, tracked

_NO_MEMORY = ("out of memory", "can't allocate memory", "not enough memory")


class Experiment:
    """One training run, from its resolved options to its finished folder."""

    matcher: Matcher
    parent: Parent | None = None

    def __init__(self, config: Config, in_memory: Any = None, every_gpu: bool = False) -> None:
        """Build the data module and choose the devices.

        Args:
            config: The run's options.
            in_memory: The data, if it is an object such as a DataFrame and not a name or a path.
            every_gpu: Whether to use all visible GPUs when neither the options nor a launcher gives a number. It
                never takes more GPUs than a batch has examples.
        """
        self.config, self.started = config, time.monotonic()
        self.earlier = earlier_run(config)
        self.data = catalog.data_module(config.data, config.data_options, in_memory)
        self.data.seed, self.data.inherited = config.seed, parents_hashes(config)
        examples_per_batch = self.data.batch_size // (1 + self.data.ranking_negatives)
        self.launch_trainer = bare_trainer(config, examples_per_batch if every_gpu else 1)

    @property
    def is_first_rank(self) -> bool:
        return self.launch_trainer.is_global_zero

    def prepare(self) -> None:
        """Do everything that may need the network: download the data and the encoder, and parse the texts."""
        self._announce()
        self._build_matcher()
        self._parse()

    def inputs(self) -> dict[str, str | None]:
        """Return the fingerprint of everything besides the options that decides the result. It builds the matcher."""
        self._build_matcher()
        return {
            "data": self.data.fingerprint,
            "parser": self.data.parser.identity,
            "file of word vectors": encoder_fingerprint(self.matcher),
            "matcher's code": self.code,
            "extra training data": self.data.extra.fingerprint,
            "run that it started from": self.parent["fingerprint"] if self.parent else None,
        }

    def _announce(self) -> None:
        config, kind = self.config, " (synthetic)" if self.data.synthetic else ""
        note(f"{config.model_name} on {self.data.name}{kind}, preset {config.preset}, seed {config.seed}")

    def _checked_preparation(self) -> None:
        """Prepare as `prepare` does, but check the GPUs and the run's disk first, so that a fault shows early."""
        folder = self.config.out or ROOT
        self._announce()
        preflight.check_gpus(self.launch_trainer)
        note(f"  Devices: {devices.described(self.launch_trainer)}; {self.data.batch_size} pairs a step in all")
        preflight.check_run_folder(folder)
        self._build_matcher()
        if self.is_first_rank:
            preflight.check_run_folder(folder, self.matcher)
        self._parse()

    def _build_matcher(self) -> None:
        config, data = self.config, self.data
        preflight.check_disks(data)
        data.check_trainable(self.launch_trainer.world_size)  # report bad data before downloading any model
        torch.manual_seed(config.seed)
        if config.init:
            self.matcher, self.parent = fine_tuned(config, data, self._schema())
        else:
            self.matcher = catalog.matcher_class(config.model)(self._schema(), **config.model_options)
        # Hash the code now, because its files may be edited while the run trains.
        self.code = scoring_fingerprint(self.matcher)
        self.matcher.optimization = config.optimization
        self.matcher.seed, self.matcher.select_by = config.seed, config.select_by

    def _schema(self) -> Schema:
        """Return the data's schema, with a task whose threshold serves `--select_by`."""
        schema, metric = self.data.schema, self.config.select_by
        if metric is None:
            return schema
        task, pairs = schema.task, self.data.pairs("dev")[:2]
        known = task.metrics(pairs, task.decode(torch.full([len(pairs), task.outputs], 1 / task.outputs)))
        require(metric in known, f"--select_by must be one of {', '.join(known)}.{nearest(metric, known)}")
        return replace(schema, task=task.tuned_for(metric))

    def _parse(self) -> None:
        self.data.check_parser(self.matcher.reads_syntax)
        self.data.parse(self.matcher.featurizer, self.matcher.needs_trees)
        self._describe_data()

    def run(self) -> Run:
        """Train, score and return the run. An unfinished run in `--out` is resumed, and a finished one is skipped."""
        with ExitStack() as stack:
            stack.enter_context(nullcontext() if self.is_first_rank else other_rank())
            stack.enter_context(explained_failures())
            if self.earlier and self.earlier.is_finished:
                return self._skipped(self.earlier)
            self._checked_preparation()  # before the processes connect, because it may outlast their timeout
            with quiet_lightning():
                stack.enter_context(ranks.launch_and_connect(self.launch_trainer))
            name = f"{self.config.model_name}-{self.data.name}"
            run = ranks.on_first_rank(self.launch_trainer, lambda: stack.enter_context(claimed(name, self.config)))
            if self.launch_trainer.strategy.broadcast(run.is_finished):  # another job may have finished it meanwhile
                return self._skipped(run)
            steps = ranks.on_first_rank(self.launch_trainer, lambda: check_resumable(run, self.matcher, self.data))
            verb = "Resuming" if run.last_checkpoint.exists() else "Training"
            note(f"{verb} {results.parameters(self.matcher):,} parameters in {run.path}")
            self._fit_and_score(run, self._tracker(run, steps, stack))
            return run

    def _tracker(self, run: Run, steps: int, stack: ExitStack) -> Tracker:
        if not self.is_first_rank:
            return Tracker([])
        return stack.enter_context(tracked(run, self.config, self.data.name, steps))

    def _fit_and_score(self, run: Run, tracker: Tracker) -> None:
        fit_started = time.monotonic()
        fitted = fit(self.matcher, self.data, self.config, run, tracker.loggers, self.code)
        fit_seconds = fitted.earlier_seconds + time.monotonic() - fit_started

        def finish() -> None:
            self.matcher.to(fitted.trainer.strategy.root_device)
            record = results.save(run, self.matcher, self.data, self.config, fitted, self.parent)
            record.scoring_fingerprint = self.code
            record.seconds = round(fitted.earlier_seconds + time.monotonic() - self.started, 1)
            record.fit_seconds = round(fit_seconds, 1)
            run.finish(record)
            if not self.config.keep_last:
                for checkpoint in [run.last_checkpoint, *run.path.glob("hpc_ckpt_*.ckpt")]:
                    checkpoint.unlink(missing_ok=True)
            tracker.log_results(record, self.data, run.predictions("dev"))

        ranks.on_first_rank(self.launch_trainer, finish)

    def _skipped(self, run: Run) -> Run:
        check_finished(run, self.inputs())
        note(f"{run.path} is finished already.")
        return run

    def _describe_data(self) -> None:
        for name, split in self.data.splits().items():
            cut = self.data.datasets[name].is_cut
            parts = [f"{len(cut):,} pairs", f"{cut.sum():,} cut ({cut.mean():.1%})"]
            parts += [f"{count:,} dropped ({reason})" for reason, count in split.dropped.items()]
            note(f"  {name}: {', '.join(parts)}")
        if lists := self.data.candidate_lists:
            note(f"  An epoch is {len(lists):,} lists of {lists.contents}, drawn anew.")
        if any(dataset.is_cut.any() for dataset in self.data.datasets.values()):
            note(f"  Texts are cut at the encoder's limit, and words at {self.data.max_words} (--data.max_words).")
        if coverage := self.data.coverage:
            note(
                f"  The vectors cover {coverage['all_words']:.1%} of all words and "
                f"{coverage['distinct_words']:.1%} of the distinct ones. The others get hashed vectors."
            )
        for caveat in caveats(self.data, self.matcher, self.config, self.parent):
            note(f"  {caveat}")


@contextmanager
def explained_failures() -> Iterator[None]:
    """Raise a `UserError` if the block runs out of disk space or memory. Other errors pass through unchanged."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise UserError(
            f"Cannot write the run: {error.strerror}. The last good checkpoint is kept. "
            "Make room, and go on with --resume."
        ) from error
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and not any(sign in str(error) for sign in _NO_MEMORY):
            raise
        raise UserError(
            "Out of memory. Halve --data.batch_size and keep the recipe with --trainer.accumulate_grad_batches 2, "
            "cut texts shorter with --data.max_words, or on a GPU use --trainer.precision bf16-mixed or 16-mixed."
        ) from error
