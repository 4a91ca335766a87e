"""One experiment from start to end: fit, choose the checkpoint on dev, score test once."""

import json
import os
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Trainer

from .. import catalog
from ..console import note, progress
from ..matcher import Matcher
from ..runs import FORMAT, Run, check_free, write_json, write_json_lines
from . import provenance
from .config import Config, resolve
from .fitting import check_trainer_options, fit
from .request import Request, flattened
from .scoring import score


def train(
    model: str | None = None,
    data: Any = None,
    *,
    preset: str | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    config: str | os.PathLike[str] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Run:
    """What `pairzoo train` does. `options` holds any others, as in `{"trainer.max_epochs": 2}`.

    `data` is a name or a path; a DataFrame, a Hugging Face Dataset or a list of dicts; or a dict of those by split.
    """
    in_memory = None if isinstance(data, str | os.PathLike) else data
    data = data if in_memory is None else catalog.IN_MEMORY
    named = {"model": model, "data": data, "preset": preset, "seed": seed, "out": out}
    given = flattened(options or {}) | {key: value for key, value in named.items() if value is not None}
    request = Request.of({key: _as_argument(value) for key, value in given.items()}, [Path(config)] if config else [])
    return Experiment(resolve(request), in_memory).run()


def _as_argument(value: Any) -> str:
    return os.fspath(value) if isinstance(value, str | os.PathLike) else json.dumps(value)


class Experiment:
    """Building one does all that may need the network: it fetches the data and the encoder, and parses."""

    def __init__(self, config: Config, in_memory: Any = None) -> None:
        self.config, self.started = config, time.monotonic()
        check_free(config.out)
        check_trainer_options(config)
        self.data = catalog.data_module(config.data, config.data_options, in_memory)
        self.data.seed = config.seed
        kind = " (synthetic)" if self.data.synthetic else ""
        note(f"{config.model_name} on {self.data.name}{kind}, preset {config.preset}, seed {config.seed}")
        self.data.check_trainable()  # a fault in the data shows before any model is fetched
        torch.manual_seed(config.seed)
        self.matcher: Matcher = catalog.matcher_class(config.model)(self.data.schema, **config.model_options)
        self.matcher.optimization = config.optimization
        self.matcher.seed = config.seed
        self.data.parse(self.matcher.featurizer, self.matcher.needs_trees)
        self._describe_data()

    def run(self) -> Run:
        config = self.config
        run = Run.create(f"{config.model_name}-{self.data.name}", config.yaml, config.out)
        note(f"Training {self._parameters():,} parameters in {run.path}")
        fit_started = time.monotonic()
        trainer = fit(self.matcher, self.data, config, run)
        fit_seconds = time.monotonic() - fit_started
        if trainer.is_global_zero:
            self.matcher.to(trainer.strategy.root_device)
            results = self._score_and_save(run)
            write_json(run.metrics_file, self._record(run, trainer, results, fit_seconds))
        return run

    def _describe_data(self) -> None:
        for name, split in self.data.splits().items():
            cut = self.data.datasets[name].is_cut
            parts = [f"{len(split.pairs):,} pairs", f"{cut.sum():,} cut ({cut.mean():.1%})"]
            parts += [f"{count:,} dropped ({reason})" for reason, count in split.dropped.items()]
            note(f"  {name}: {', '.join(parts)}")
        if any(dataset.is_cut.any() for dataset in self.data.datasets.values()):
            note(f"  Texts are cut at {self.data.max_words} words (--data.max_words) and at the encoder's limit.")
        if coverage := self.data.coverage:
            note(
                f"  The vectors cover {coverage['all_words']:.1%} of all words and "
                f"{coverage['distinct_words']:.1%} of the distinct ones. The others get hashed vectors."
            )
        for caveat in provenance.caveats(self.data, self._encoder()):
            note(f"  {caveat}")

    def _score_and_save(self, run: Run) -> dict[str, Any]:
        """Scores dev first, because dev may set the threshold with which the other splits are decoded."""
        data, task = self.data, self.data.task
        results: dict[str, Any] = {}
        by_group, statistics = {}, {}
        for name in data.split_names[1:]:
            pairs = data.pairs(name)
            scored = score(self.matcher, progress(data.scoring_loader(name), desc=f"Scoring {name}"))
            if name == "dev":
                task = task.calibrated(pairs, scored.probabilities)
            predictions = task.decode(scored.probabilities)
            rows = ({"id": pair.id, **row} for pair, row in zip(pairs, predictions, strict=True))
            write_json_lines(run.predictions_file(name), rows)
            results[name] = task.metrics(pairs, predictions)
            statistics[name] = scored.statistics
            if data.group_name:
                by_group[name] = task.metrics_by_group(pairs, predictions)
        self.matcher.schema = replace(self.matcher.schema, task=task)
        write_json(run.schema_file, {"format": FORMAT, **self.matcher.schema.to_json()})
        return results | {"by_group": by_group, "statistics": statistics}

    def _record(self, run: Run, trainer: Trainer, results: dict[str, Any], fit_seconds: float) -> dict[str, Any]:
        config, data = self.config, self.data
        encoder = self._encoder()
        checkpoint = torch.load(run.best_checkpoint, "cpu", weights_only=True, mmap=True)
        return {
            "format": FORMAT,
            "model": config.model_name,
            "data": data.name,
            "preset": config.preset,
            "seed": config.seed,
            "encoder": encoder,
            "pairs": {name: len(split.pairs) for name, split in data.splits().items()},
            **results,
            "partial": bool(data.partial_splits()),
            "synthetic": data.synthetic,
            "caveats": provenance.caveats(data, encoder),
            "protocol": {
                "task": self.matcher.schema.task.to_json(),
                "selected_on": f"dev {data.task.main_metric}",
                "best_epoch": checkpoint["epoch"] + 1,
                "epochs": trainer.current_epoch,
                "group_name": data.group_name,
                "parser": data.parser.identity,
                "vector_coverage": data.coverage,
                "matcher_fingerprint": provenance.matcher_fingerprint(self.matcher),
                "data_fingerprint": provenance.data_fingerprint(data),
                "full_sizes": data.partial_splits(),
                "dropped": {name: dict(split.dropped) for name, split in data.splits().items()},
                "cut": {name: int(dataset.is_cut.sum()) for name, dataset in data.datasets.items()},
            },
            "parameters": self._parameters(),
            "seconds": round(time.monotonic() - self.started, 1),
            "fit_seconds": round(fit_seconds, 1),
            "versions": provenance.versions(),
            "hardware": provenance.hardware(trainer),
        }

    def _encoder(self) -> str | None:
        return self.config.model_options.get("encoder") if self.matcher.word_encoder else None

    def _parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.matcher.parameters())
