"""What the user asked for, before any heavy import: names, files and option strings."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from .. import catalog
from ..errors import UserError, nearest, require
from ..recipes import PRESETS, Options
from ..runs import Run

GROUPS = ("model", "data", "optimizer", "trainer", "wandb")

# Options that say where and how a run is carried out, not what it computes. A resumed run may change them.
_CIRCUMSTANCES = (
    "data.num_workers",
    "trainer.accelerator",
    "trainer.checkpoint_minutes",
    "trainer.devices",
    "trainer.enable_progress_bar",
    "trainer.keep_last",
    "trainer.log_every_n_steps",
    "trainer.num_nodes",
    "trainer.strategy",
    "wandb.",
)

# A run's config lists every option, so one that it lacks was added later. Such a run had the value given here,
# whatever today's recipe says. A hand-written config lists only a few options, and follows the recipe.
_ADDED_OPTIONS: dict[str, Options] = {"isg": {"model.diagonal": True}}
_WRITTEN_BY_A_RUN = {"model.name", "preset", "seed", "trainer.checkpoint_minutes", "wandb.upload_text"}


@dataclass
class Request:
    model: str
    data: str
    preset: str | None = None
    out: Path | None = None
    file_options: Options = field(default_factory=dict)
    options: dict[str, str] = field(default_factory=dict)
    """From the command line, still as text. They win over the files'."""

    @classmethod
    def of(cls, options: Mapping[str, str], config_files: Sequence[Path] = ()) -> "Request":
        given = {"wandb.enabled" if key == "wandb" else key: value for key, value in options.items()}
        if resumed := given.pop("resume", None):
            run = Run(Path(resumed).expanduser())
            require(run.config_file.is_file(), f"{resumed} has no config.yaml. Give --resume a run's folder.")
            require("out" not in given, "--resume goes on in the run's own folder. Leave --out out.")
            config_files, given["out"] = [run.config_file, *config_files], resumed
        stored: Options = {}
        for path in config_files:
            stored |= read_config(path)

        def take(*keys: str) -> str | None:
            values = [source.pop(key, None) for source in (given, stored) for key in keys]
            return next((str(value) for value in values if value is not None), None)

        is_named = "model" in given or "model.name" in given
        model, data = take("model", "model.name"), take("data", "data.name")
        preset, out = take("preset"), take("out")
        if not model or not data:
            raise UserError("Name a matcher and a data set, as in --model isg --data probe. See `pairzoo list`.")
        require(
            is_named or not catalog.is_file(model),
            f"The config names the code {model}, and a config alone never runs code. "
            f"If you trust that file, add --model {shlex.quote(model)}",
        )
        model, data = catalog.matcher_name(model), catalog.data_name(data)
        if preset is not None and preset not in PRESETS:
            raise UserError(f"There is no preset {preset!r}.{nearest(preset, PRESETS)} Use paper or small.")
        return cls(model, data, preset, Path(out).expanduser() if out else None, stored, given)


def flattened(options: Mapping[str, Any]) -> Options:
    """`{"model": {"alpha": 1}}` as `{"model.alpha": 1}`."""
    flat: Options = {}
    for key, value in options.items():
        if key in GROUPS and isinstance(value, Mapping):
            flat |= {f"{key}.{option}": setting for option, setting in value.items()}
        else:
            flat[str(key)] = value
    return flat


def recipe_of(options: Options) -> Options:
    return {key: value for key, value in options.items() if not key.startswith(_CIRCUMSTANCES)}


def options_of(group: str, options: Options) -> Options:
    return {key: value for key, value in options.items() if key.startswith(f"{group}.") and key != f"{group}.name"}


def read_config(path: Path) -> Options:
    """Read a config file as flat options. A run's config from an earlier release keeps its meaning."""
    options = flattened(read_yaml(path))
    if options.keys() >= _WRITTEN_BY_A_RUN:
        return _ADDED_OPTIONS.get(str(options["model.name"]), {}) | options
    return options


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = yaml.safe_load(file)
    except OSError as error:
        raise UserError(f"Cannot read the config {path}: {error.strerror}. Check its path.") from error
    except yaml.YAMLError as error:
        raise UserError(f"The config {path} is not valid YAML. Mend it:\n{error}") from error
    require(isinstance(content, dict), f"The config {path} must map names to values, as in `seed: 1`.")
    return content
