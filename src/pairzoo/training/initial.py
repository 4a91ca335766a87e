"""Builds the matcher of a run that starts from another run or from a Hub model, as `--init` asks."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from .. import catalog
from ..data.module import PairDataModule
from ..errors import UserError, require
from ..inference.run_data import trained_hashes
from ..inference.stored_run import StoredRun
from ..io import hub
from ..matcher import Matcher
from ..output.console import note
from ..runs import Run
from ..runs.config import read_config
from ..runs.run import read_checkpoint
from ..tasks import Classification, Task
from ..text.parsers import Relabelled
from ..text.schema import Schema
from .config import Config
from .folder import encoder_fingerprint

Parent = dict[str, Any]
"""What a run records of the model that it started from. `head` is `kept` or `new`."""


def fine_tuned(config: Config, data: PairDataModule, schema: Schema) -> tuple[Matcher, Parent]:
    """Return a matcher with its parent's weights, and a new head unless the two tasks have the same outputs.

    Raises:
        UserError: If the parent is damaged, or if the options describe a matcher that its weights do not fit.
    """
    cls, source = catalog.matcher_class(config.model), str(config.init)
    if source.startswith(hub.PREFIX):  # the matcher itself loads the model that --model.encoder names
        require(
            config.model_options["encoder"] == source.removeprefix(hub.PREFIX), f"{source} needs no --model.encoder."
        )
        matcher = cls(schema, **config.model_options)
        head = "kept" if getattr(matcher, "keeps_head", False) else "new"
        return matcher, {"source": source, "model": config.model, "data": None, "fingerprint": None, "head": head}

    stored = StoredRun.of(run := Run(Path(source)), allow_changed=False)
    record, encoder = stored.record, stored.encoder or {}
    if encoder and encoder["fingerprint"] is None:  # a transformer, whose files are inside the run
        require(
            config.options.get("model.encoder") == stored.options.get("model.encoder"),
            f"{source} holds the weights of {record.encoder}. Leave --model.encoder out.",
        )
        schema = replace(schema, saved_encoder=str(run.encoder_folder))
    if schema.inventory != stored.schema.inventory:  # the weights hold a row for each of the parent's tags
        note("The parser's tags and relations are matched by name to those that the run was trained with.")
        data.parser = Relabelled(data.parser, stored.schema.inventory)
        schema = replace(schema, inventory=stored.schema.inventory)
    matcher = cls(schema, **config.model_options)
    require(
        encoder_fingerprint(matcher) == encoder.get("fingerprint"),
        f"{source} was trained with other word vectors, {record.encoder}. Name them with --model.encoder.",
    )
    if schema.saved_encoder and matcher.word_encoder:
        matcher.word_encoder.name = record.encoder or ""

    keeps_head = _outputs(schema.task) == _outputs(stored.schema.task)
    weights, own = read_checkpoint(run.best_checkpoint)["state_dict"], matcher.state_dict()
    body = (
        own.keys() - (set() if keeps_head else _head(matcher, config)) - {x for x in own if x.endswith("_extra_state")}
    )
    if unfit := sorted(name for name in body if name not in weights or weights[name].shape != own[name].shape):
        raise UserError(
            f"The weights in {source} do not fit {unfit[0]}. Keep its --model options and --data.max_words."
        )
    extra_state = {name: x for name, x in weights.items() if name.endswith("_extra_state")}
    matcher.load_state_dict({name: weights[name] for name in body} | extra_state, strict=False)
    matcher.has_trained_scores |= keeps_head
    if not keeps_head:
        note(f"  The task is now {schema.task.described()}, so the matcher gets a new head.")
    parent = {"source": source, "model": record.model, "data": record.data, "fingerprint": run.weights_fingerprint}
    return matcher, parent | {"head": "kept" if keeps_head else "new"}


def parents_hashes(config: Config) -> set[int]:
    """Return the hashes of the pairs that the run of `--init` and its ancestors were trained on.

    Raises:
        UserError: If an older run, which stores none, was trained on an earlier state of this run's own files.
    """
    if not config.init or config.init.startswith(hub.PREFIX) or config.data_options.get("split_rules") == 1:
        return set()
    run = Run(Path(config.init))
    options = read_config(run.config_file)
    if (found := trained_hashes(options, run.record, run)) is None and catalog.is_table(config.data):
        require(
            options["data.name"] != config.data or config.data == catalog.IN_MEMORY,
            f"--init {run.path} does not record its training pairs, and {config.data} no longer tells them, so they "
            "could be scored. Put its data back as it was, and give the new data under another name.",
        )
    return found or set()


def _outputs(task: Task) -> tuple[object, ...]:
    """Return what decides the meaning of each of a matcher's outputs."""
    return task.kind, task.outputs, task.classes, task.score_range


def _head(matcher: Matcher, config: Config) -> set[str]:
    """Return the names of the weights that depend on the task, found by building the matcher for one more output."""
    wider = Classification(tuple(f"output {n}" for n in range(matcher.schema.task.outputs + 1)))
    with torch.random.fork_rng(devices=[]):
        other = type(matcher)(replace(matcher.schema, task=wider), **config.model_options).state_dict()
    return {name for name, x in matcher.state_dict().items() if name not in other or other[name].shape != x.shape}
