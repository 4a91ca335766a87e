"""Collects the names, config files and options that the user gave, without importing torch."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import catalog
from ..errors import UserError, nearest, require
from ..io.hub import PREFIX as HUB_PREFIX
from ..recipes import AUTO, AUTO_OTHER, AUTO_RANKING, PRESETS
from ..records import Options
from ..runs import Run
from ..runs.config import flattened, read_config, read_yaml
from ..runs.export import refuse_export
from ..runs.upgrade import added_options
from ..text.pipeline import DEFAULT_PARSER
from ..text.words import ENGLISH_WORDS

_READING_OF_WORDS = ("data.parser", "data.max_words", "data.split_words", "data.random_syntax")
_EARLIER_DEFAULTS: Options = {"data.parser": [DEFAULT_PARSER, ENGLISH_WORDS], "data.max_words": [100]}


@dataclass
class Request:
    """A requested run. Its matcher, data and preset are known to exist, but its other options are not yet checked."""

    model: str
    data: str
    preset: str | None = None
    out: Path | None = None
    file_options: Options = field(default_factory=dict)
    options: Options = field(default_factory=dict)
    """The options that the user gave. They override `file_options`, from the config files."""
    trust_code: bool = False
    """Whether the config files may name any code to import."""
    init: str | None = None
    """The folder of the run to fine-tune, or `hf:NAME`."""

    @classmethod
    def of(cls, options: Mapping[str, Any], config_files: Sequence[Path] = (), trust_code: bool = False) -> "Request":
        """Build a request from the user's options and config files, of which a later one overrides an earlier one.

        `--resume RUN` reads that run's `config.yaml` first, and sets `--out` to its folder. `--init RUN` takes the
        options that describe that run's matcher, unless the config files or the command line give others.
        """
        given = {"wandb.enabled" if key == "wandb" else key: value for key, value in options.items()}
        if resumed := given.pop("resume", None):
            run = Run(Path(resumed).expanduser())
            refuse_export(run.path, "resume training")
            require(run.config_file.is_file(), f"{run.path} has no config.yaml. Give --resume a run's folder.")
            run.check_config()
            require("out" not in given, "--resume goes on in the run's own folder. Leave --out out.")
            config_files, given["out"] = [run.config_file, *config_files], resumed
        stored: Options = {}
        for path in config_files:
            stored |= read_config(path)

        def take(*keys: str) -> str | None:
            values = [source.pop(key, None) for source in (given, stored) for key in keys]
            return next((_as_text(value) for value in values if value is not None), None)

        is_named, is_data_named = (group in given or f"{group}.name" in given for group in ("model", "data"))
        init, model, data = take("init"), take("model", "model.name"), take("data", "data.name")
        data = data and catalog.data_name(data, is_data_named or trust_code)
        if init:
            init = init if init.startswith(HUB_PREFIX) else str(Path(init).expanduser().absolute())
            inherited = inherited_options(init, data)
            parent_model, parent_data = inherited.pop("model.name"), inherited.pop("data.name", None)
            require(
                model is None or catalog.is_outside(parent_model) or catalog.matcher_name(model) == parent_model,
                f"--init {init} holds the weights of {parent_model}, not of {model}. Leave --model out.",
            )
            model, data = model or parent_model, data or (parent_data and catalog.data_name(parent_data, trust_code))
            stored = inherited | stored
        preset, out = take("preset"), take("out")
        if not data:
            raise UserError("Name a data set, a file or a folder, as in --data sick. See `pairzoo list`.")
        model = model or AUTO
        require(
            is_named or trust_code or not catalog.is_file(model),
            f"The config names the code {model}, and a config alone never runs code. "
            f"If you trust that file, add --model {shlex.quote(model)}",
        )
        model = catalog.matcher_name(model)
        if preset is not None and preset not in PRESETS:
            raise UserError(f"There is no preset {preset!r}.{nearest(preset, PRESETS)} Use paper or small.")
        folder = Path(out).expanduser() if out else None
        if folder and Run(folder).config_file.is_file():  # a repeated command means what it meant when it first ran
            earlier = read_config(Run(folder).config_file)
            if model == AUTO and earlier.get("model.name") in (*AUTO_RANKING, *AUTO_OTHER):
                model = earlier["model.name"]
            if (earlier.get("model.name"), earlier.get("data.name")) == (model, data):
                added = added_options(flattened(read_yaml(Run(folder).config_file)))
                defaults = {key: earlier[key] for key, then in _EARLIER_DEFAULTS.items() if earlier.get(key) in then}
                stored = {key: earlier[key] for key in added} | (defaults if added else {}) | stored
                preset = preset or earlier.get("preset")  # the default follows the machine
        return cls(model, data, preset, folder, stored, given, trust_code, init)


def inherited_options(init: str, data: str | None) -> Options:
    """Return the options that a fine-tuned run takes from its parent. On the parent's data, they include the data's."""
    if init.startswith(HUB_PREFIX):
        name = init.removeprefix(HUB_PREFIX)
        return {"model.name": catalog.hub_matcher_name(name), "model.encoder": name}
    parent = Run(Path(init))
    refuse_export(parent.path, "fine-tune")
    require(parent.is_finished, f"{init} is no finished run. Give --init a run's folder, or hf:NAME.")
    require(
        not parent.record.is_outside, f"{init} holds only another system's predictions, and no model to start from."
    )
    parent.check_config()
    options = read_config(parent.config_file)
    options.pop("data.split_rules", None)  # a new run follows today's rules
    is_same_data = data in (None, options["data.name"]) and data != catalog.IN_MEMORY
    of_data = ("data.",) if is_same_data else _READING_OF_WORDS
    return {key: value for key, value in options.items() if key.startswith(("preset", "model.", *of_data))}


def _as_text(value: Any) -> str:
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)
