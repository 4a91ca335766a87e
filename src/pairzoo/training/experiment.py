"""Runs one experiment: fits a matcher, selects its checkpoint on the validation split, and scores the test split."""

import json
import os
import time
from collections.abc import Mapping
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Trainer

from ..errors import UserError
from ..matcher import Matcher
from ..options import catalog
from ..options.config import Config, resolve
from ..options.request import Request
from ..output.console import note, other_rank
from ..runs import Run, identity
from ..runs.caveats import caveats
from ..runs.config import flattened
from . import devices, preflight, ranks, results
from .claiming import ROOT, claimed, earlier_run
from .earlier import check_finished, check_resumable, encoder_fingerprint
from .failures import explained_failures
from .fitting import bare_trainer, fit, quiet_lightning
from .tracking import Tracker, tracked


def train(
    model: str | os.PathLike[str] | type[Matcher] | None = None,
    data: Any = None,
    *,
    preset: str | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    config: str | os.PathLike[str] | None = None,
    resume: str | os.PathLike[str] | None = None,
    options: Mapping[str, Any] | None = None,
    trust_code: bool = False,
) -> Run:
    """Train and score a matcher, as the command `pairzoo train` does.

    Unlike the command, this function uses at most one GPU unless `trainer.devices` or a launcher asks for more. The
    reason is that Lightning starts further processes by running the calling script again.

    Args:
        model: The name of a matcher, the path of a `.py` file that defines one, or a subclass of `Matcher`.
        data: The name of a benchmark, or the path of your own file or folder. It can also be a DataFrame, a Hugging
            Face Dataset, a list of dicts, or a dict of those by split.
        preset: `paper` or `small`. The default is `paper` if there is a CUDA GPU, and `small` otherwise.
        seed: The seed of the weights, the batch order and dropout. The default is 0.
        out: The run's folder, instead of `lightning_logs/<model>-<data>/version_N`. An unfinished run in that folder
            is resumed, and a finished one is returned as it is.
        config: A YAML file of options, such as a run's `config.yaml`. The other arguments override it.
        resume: The folder of an interrupted run to continue.
        options: Any other options, as in `{"trainer.max_epochs": 2}`.
        trust_code: Whether `config` or the resumed run may import code other than Lightning's and pairzoo's.

    Returns:
        The finished run.

    Raises:
        UserError: If an option or the data is invalid, if this machine cannot train, or if training diverges.
    """
    in_memory = None if isinstance(data, str | os.PathLike) else data
    data = data if in_memory is None else catalog.IN_MEMORY
    model = model if model is None else catalog.matcher_name(model)
    named = {"model": model, "data": data, "preset": preset, "seed": seed, "out": out, "resume": resume}
    given = flattened(options or {}) | {key: value for key, value in named.items() if value is not None}
    arguments = {key: _as_argument(key, value) for key, value in given.items()}
    request = Request.of(arguments, [Path(config)] if config else [], trust_code)
    return Experiment(resolve(request), in_memory).run()


def _as_argument(key: str, value: Any) -> str:
    def plain(part: Any) -> Any:
        if isinstance(part, np.floating):
            return float(str(part))  # `item` would turn float32's 0.1 into 0.10000000149
        if isinstance(part, np.generic | np.ndarray):
            return part.tolist()
        if isinstance(part, os.PathLike):
            return os.fspath(part)
        raise UserError(
            f"The option {key} holds a {type(part).__name__}, which config.yaml cannot store. Give numbers, strings, "
            'lists or dicts, and an object as {"class_path": "package.Class", "init_args": {...}}.'
        )

    return os.fspath(value) if isinstance(value, str | os.PathLike) else json.dumps(value, default=plain)


class Experiment:
    """One training run, from its resolved options to its finished folder."""

    matcher: Matcher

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
        self.data.seed = config.seed
        examples_per_batch = self.data.batch_size // (1 + self.data.ranking_negatives)
        self.launch_trainer = bare_trainer(config, examples_per_batch if every_gpu else 1)

    @property
    def is_first_rank(self) -> bool:
        return self.launch_trainer.is_global_zero

    @property
    def group(self) -> Trainer:
        """An alias of `launch_trainer`, kept for programs that use the earlier name."""
        return self.launch_trainer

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
            "matcher's code": self.code_fingerprint,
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
        self.matcher = catalog.matcher_class(config.model)(data.schema, **config.model_options)
        # Hash the code now, because its files may be edited while the run trains.
        self.matcher_fingerprint = identity.matcher_fingerprint(self.matcher)
        self.code_fingerprint = identity.code_fingerprint(self.matcher)
        self.matcher.optimization = config.optimization
        self.matcher.seed = config.seed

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
            note(f"{verb} {identity.parameters(self.matcher):,} parameters in {run.path}")
            self._fit_and_score(run, self._tracker(run, steps, stack))
            return run

    def _tracker(self, run: Run, steps: int, stack: ExitStack) -> Tracker:
        config = self.config
        if not self.is_first_rank:
            return Tracker([])
        names = config.model_name, self.data.name
        return stack.enter_context(tracked(run, config.tracking, config.options, *names, steps))

    def _fit_and_score(self, run: Run, tracker: Tracker) -> None:
        fit_started = time.monotonic()
        fitted = fit(self.matcher, self.data, self.config, run, tracker.loggers)
        fit_seconds = fitted.earlier_seconds + time.monotonic() - fit_started

        def finish() -> None:
            self.matcher.to(fitted.trainer.strategy.root_device)
            record = results.save(run, self.matcher, self.data, self.config, fitted)
            record.matcher_fingerprint, record.code_fingerprint = self.matcher_fingerprint, self.code_fingerprint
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
            parts = [f"{len(split.pairs):,} pairs", f"{cut.sum():,} cut ({cut.mean():.1%})"]
            parts += [f"{count:,} dropped ({reason})" for reason, count in split.dropped.items()]
            note(f"  {name}: {', '.join(parts)}")
        if lists := self.data.candidate_lists:
            note(f"  An epoch is {len(lists):,} lists of {lists.contents}, drawn anew.")
        if any(dataset.is_cut.any() for dataset in self.data.datasets.values()):
            note(f"  Texts are cut at {self.data.max_words} words (--data.max_words) and at the encoder's limit.")
        if coverage := self.data.coverage:
            note(
                f"  The vectors cover {coverage['all_words']:.1%} of all words and "
                f"{coverage['distinct_words']:.1%} of the distinct ones. The others get hashed vectors."
            )
        for caveat in caveats(self.data, self.matcher):
            note(f"  {caveat}")
