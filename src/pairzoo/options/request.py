"""Collects the names, config files and option strings that the user gave, without importing torch."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import UserError, nearest, require
from ..parsing import DEFAULT_PARSER
from ..runs import Run
from ..runs.config import Options, flattened, implied_options, read_config, read_yaml
from . import catalog
from .recipes import PRESETS


@dataclass
class Request:
    """A requested run. Its matcher, data and preset are known to exist, but its other options are not yet checked."""

    model: str
    data: str
    preset: str | None = None
    out: Path | None = None
    file_options: Options = field(default_factory=dict)
    options: dict[str, str] = field(default_factory=dict)
    """The options from the command line, still as strings. They override `file_options`, from the config files."""
    trust_code: bool = False
    """Whether the config files may name any code to import."""

    @classmethod
    def of(cls, options: Mapping[str, str], config_files: Sequence[Path] = (), trust_code: bool = False) -> "Request":
        """Build a request from command-line options and config files, of which a later one overrides an earlier one.

        `--resume RUN` reads that run's `config.yaml` first, and sets `--out` to its folder.
        """
        given = {"wandb.enabled" if key == "wandb" else key: value for key, value in options.items()}
        if resumed := given.pop("resume", None):
            run = Run(Path(resumed).expanduser())
            require(run.config_file.is_file(), f"{resumed} has no config.yaml. Give --resume a run's folder.")
            run.check_config()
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
            is_named or trust_code or not catalog.is_file(model),
            f"The config names the code {model}, and a config alone never runs code. "
            f"If you trust that file, add --model {shlex.quote(model)}",
        )
        model, data = catalog.matcher_name(model), catalog.data_name(data)
        if preset is not None and preset not in PRESETS:
            raise UserError(f"There is no preset {preset!r}.{nearest(preset, PRESETS)} Use paper or small.")
        folder = Path(out).expanduser() if out else None
        if folder and Run(folder).config_file.is_file():  # a repeated command means what it meant when it first ran
            earlier = flattened(read_yaml(Run(folder).config_file))
            if (earlier.get("model.name"), earlier.get("data.name")) == (model, data):
                parser = {"data.parser": DEFAULT_PARSER} if earlier.get("data.parser") == DEFAULT_PARSER else {}
                stored = implied_options(earlier) | parser | stored
        return cls(model, data, preset, folder, stored, given, trust_code)
