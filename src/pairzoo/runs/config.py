"""Reads config files, such as a run's `config.yaml`, as flat options, and compares the options of runs."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import yaml

from ..errors import UserError, require
from ..system.paths import located

Options = dict[str, Any]
"""A flat dict of options, with the command line's names as keys: `model.alpha`, `trainer.max_epochs`."""

CONFIG_FORMAT = 2
"""The value of `config_format` in a config that pairzoo writes. Format 1 lacks that key."""

GROUPS = ("model", "data", "optimizer", "trainer", "wandb")

# Options that say where and how a run is carried out, not what it computes. A resumed run may change them.
_RUNTIME_OPTIONS = (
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

# A config written by a run lists every option, so any that it lacks was added to pairzoo later. Such a run behaved as
# if the option had the value given here, whatever the recipe says now. A hand-written config lists only a few
# options, and takes the rest from the recipe. The keys in `_WRITTEN_BY_A_RUN` tell the two kinds apart.
_ADDED_OPTIONS: dict[str, Options] = {
    "isg": {"model.diagonal": True},
    "decatt": {"model.weight_spread": None, "model.xavier_attention": False},
    "infersent": {"model.linear_classifier": False},
    "re2": {"model.project": True, "model.prediction": "full"},
}
_ADDED_FOR_ALL: Options = {
    "optimizer.momentum": 0.05,
    "optimizer.decay": 0.3,
    "optimizer.decay_epochs": 2,
    "optimizer.decay_steps": None,
    "optimizer.warmup_steps": 0,
    "optimizer.min_lr": 0.0,
}
_WRITTEN_BY_A_RUN = {"model.name", "preset", "seed", "trainer.checkpoint_minutes", "wandb.upload_text"}


def flattened(options: Mapping[str, Any]) -> Options:
    """Flatten the option groups: `{"model": {"alpha": 1}}` becomes `{"model.alpha": 1}`."""
    flat: Options = {}
    for key, value in options.items():
        if key in GROUPS and isinstance(value, Mapping):
            flat |= {f"{key}.{option}": setting for option, setting in value.items()}
        else:
            flat[str(key)] = value
    return flat


def without_runtime_options(options: Options) -> Options:
    """Drop the options that say only where and how a run is carried out, such as `trainer.devices`."""
    return {key: value for key, value in options.items() if not key.startswith(_RUNTIME_OPTIONS)}


def differing_options(first: Options, second: Options, changed: Collection[str]) -> list[str]:
    """Return the names of the options in which two runs differ, ignoring runtime options.

    If only one run has an option, it was added in a later version of pairzoo. It then counts as a difference only if
    it is in `changed`, the options that either run set to something other than its recipe's value.
    """
    keys = without_runtime_options(first | second)
    return [key for key in keys if (first[key] != second[key] if key in first and key in second else key in changed)]


def options_of(group: str, options: Options) -> Options:
    """Return the options of one group, such as all `model.*` keys, except its `name`. The keys keep their prefix."""
    return {key: value for key, value in options.items() if key.startswith(f"{group}.") and key != f"{group}.name"}


def read_config(path: Path) -> Options:
    """Read a config file as flat options. An older run's config is brought up to date."""
    options = flattened(read_yaml(path))
    options.pop("data.legacy_reading", None)
    version = options.pop("config_format", 1)
    require(version in (1, CONFIG_FORMAT), f"The config {path} is from a newer pairzoo. Upgrade pairzoo.")
    options = implied_options(options) | options
    return options | _former_defaults(options) if version == 1 and options.keys() >= _WRITTEN_BY_A_RUN else options


def _former_defaults(stored: Options) -> Options:
    """Return today's form of the defaults that format 1 stored as if the user had chosen them."""
    changed: Options = {}
    if stored.get("trainer.accelerator") == "cuda":
        changed["trainer.accelerator"] = "auto"
        if stored.get("trainer.precision") == "bf16-mixed":
            changed["trainer.precision"] = None
    if str(stored["model.name"]).startswith("isg") and stored.get("model.loops") is False:
        changed["model.diagonal"] = False  # without loops, both values give the same model
    return changed


def implied_options(stored: Options) -> Options:
    """Return the options that were added after a run wrote these, with the values that the run behaved as having."""
    if not stored.keys() >= _WRITTEN_BY_A_RUN:
        return {}
    added = _ADDED_FOR_ALL | _ADDED_OPTIONS.get(str(stored["model.name"]), {})
    return {key: value for key, value in added.items() if key not in stored}


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a YAML file that holds a mapping, and raise a `UserError` if it is unreadable or holds anything else."""
    try:
        with path.open("rb") as file:
            content = yaml.safe_load(file)
    except OSError as error:
        raise UserError(f"Cannot read the config {path}: {error.strerror}. Check its path.") from error
    except (yaml.YAMLError, ValueError) as error:  # an impossible date is a ValueError
        raise UserError(f"The config {path} is not valid YAML. Mend it:\n{error}") from error
    require(isinstance(content, dict), f"The config {path} must map names to values, as in `seed: 1`.")
    return located(content, path.parent)
