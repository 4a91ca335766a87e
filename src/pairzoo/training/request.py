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

GROUPS = ("model", "data", "optimizer", "trainer")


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
        stored: Options = {}
        for path in config_files:
            stored |= _read_config(path)
        given = dict(options)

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


def _read_config(path: Path) -> Options:
    try:
        with path.open("rb") as file:
            content = yaml.safe_load(file)
    except OSError as error:
        raise UserError(f"Cannot read the config {path}: {error.strerror}. Check its path.") from error
    except yaml.YAMLError as error:
        raise UserError(f"The config {path} is not valid YAML. Mend it:\n{error}") from error
    require(isinstance(content, dict), f"The config {path} must map options to values, as --print_config does.")
    return flattened(content)
