"""Reads config files, such as a run's `config.yaml`, as flat options, and compares the options of runs."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import yaml

from ..errors import UserError, require
from ..records import Options
from .paths import located
from .upgrade import CONFIG_FORMAT, upgraded_options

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
    stored = flattened(read_yaml(path))
    is_known = stored.get("config_format", CONFIG_FORMAT) == CONFIG_FORMAT
    require(is_known, f"The config {path} is from a newer pairzoo. Upgrade pairzoo.")
    return upgraded_options(stored)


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
