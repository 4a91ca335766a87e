"""Resolves the options of a run, whose names and types come from the constructors' signatures.

A config file overrides the recipe, and what the user gives overrides both.
"""

import inspect
import json
import os
import shlex
from argparse import SUPPRESS
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import yaml
from jsonargparse import ArgumentParser, Namespace
from lightning.pytorch import Trainer

from .. import catalog, recipes
from ..errors import require
from ..optimization import Optimization
from ..options import parsed
from ..records import Options
from ..runs.config import flattened, without_runtime_options
from ..runs.upgrade import CONFIG_FORMAT
from ..text.vectors import is_static
from ..text.words import AT_SPACES, ENGLISH_WORDS
from ..trust import refuse_foreign_code
from . import gpus
from .auto import picked
from .request import Request
from .tracking import Tracking

# The shared trainer decides these itself, so they are not offered as options.
_FIXED_TRAINER_OPTIONS = {
    "barebones",
    "default_root_dir",
    "enable_autolog_hparams",
    "enable_checkpointing",
    "limit_predict_batches",
    "limit_test_batches",
    "model_registry",
    "overfit_batches",
    "use_distributed_sampler",
}
_TRAINER_DEFAULTS = {
    "trainer.devices": None,  # `devices.chosen_devices` decides, again if the run resumes on another machine
    "trainer.num_sanity_val_steps": 0,
    "trainer.enable_model_summary": False,
    "trainer.log_every_n_steps": 10,
}
# The least value of each numeric trainer option is 0, apart from these. Lightning reads -1 as "all" or "no limit".
_TRAINER_MINIMA = {
    **dict.fromkeys(["devices", "max_epochs", "max_steps", "num_sanity_val_steps"], -1),
    **dict.fromkeys(["accumulate_grad_batches", "check_val_every_n_epoch", "num_nodes"], 1),
}

_NO_OPTIONS = {"model": {"schema"}, "data": {"source"}, "trainer": {*_FIXED_TRAINER_OPTIONS, "max_epochs"}}


@dataclass
class Config:
    """All options of a run, resolved and type-checked."""

    model: str
    data: str
    preset: str
    seed: int
    out: Path | None
    model_options: Options
    data_options: Options
    trainer_options: Options
    optimization: Optimization
    tracking: Tracking
    patience: int | None
    checkpoint_minutes: float
    keep_last: bool
    yaml: str
    """Every option as YAML, in the form that `--config` reads."""
    options: Options
    """Every option in a flat dict, with keys such as `trainer.max_epochs`."""
    changes: Options
    """The options that differ from the recipe, apart from runtime options such as the devices."""
    init: str | None = None
    """The folder of the run to fine-tune, or `hf:NAME`."""
    select_by: str | None = None

    @property
    def command(self) -> str:
        """The `pairzoo train` command with this run's matcher, data, preset, seed and `changes`."""
        named = {"model": self.model, "data": self.data, "preset": self.preset, "seed": self.seed} | self.changes
        return train_command(named)

    @property
    def model_name(self) -> str:
        return catalog.short_name(self.model)


def train_command(options: Mapping[str, Any], *more: str) -> str:
    """Return the `pairzoo train` command with these options, and with further words after them."""
    texts = {
        key: os.fspath(x) if isinstance(x, str | os.PathLike) else json.dumps(x, default=str)
        for key, x in options.items()
    }
    return shlex.join(["pairzoo", "train", *(word for key, x in texts.items() for word in (f"--{key}", x)), *more])


def resolve(request: Request, from_file: Collection[str] = (), in_memory: Any = None) -> Config:
    """Merge the request with its recipe, and check each option's name and type.

    `from_file` names those of `request.options` that a sweep file gave. They are trusted as little as a config.
    `in_memory` is the data, if it is an object such as a DataFrame. Only `--model auto` reads the data here.

    Raises:
        UserError: If an option is unknown or has an invalid value, or if a file names code that is not trusted.
    """
    request, preset = picked(request, in_memory), request.preset or _default_preset()
    parser = option_parser(request, preset)
    if not request.trust_code:
        refuse_foreign_code(_classes(request), request.file_options)
        refuse_foreign_code(_classes(request), {key: x for key, x in request.options.items() if key in from_file})
    values = parsed(parser, request.file_options, request.options)
    values.update(request.model, "model.name").update(request.data, "data.name").update(preset, "preset")
    values.init, extra = request.init, values.data.extra_train
    values.data.extra_train = extra and [
        catalog.data_name(str(x)) for x in ([extra] if isinstance(extra, str) else extra)
    ]
    require(0 <= values.seed < 2**32, f"--seed must be from 0 to {2**32 - 1}, not {values.seed}.")
    dumped = parser.dump(values, skip_unset=False)
    options, recipe = flattened(yaml.safe_load(dumped)), _defaults(parser)
    _check_numbers(options)
    named = ("model.name", "data.name", "preset", "seed")
    groups = {
        group: dict(vars(value))
        for group, value in vars(parser.instantiate(values)).items()
        if isinstance(value, Namespace)
    }
    return Config(
        model=groups["model"].pop("name"),
        data=groups["data"].pop("name"),
        preset=preset,
        seed=values.seed,
        out=request.out,
        patience=groups["trainer"].pop("patience"),
        checkpoint_minutes=groups["trainer"].pop("checkpoint_minutes"),
        keep_last=groups["trainer"].pop("keep_last"),
        model_options=groups["model"],
        data_options=groups["data"],
        trainer_options=groups["trainer"],
        optimization=Optimization(**groups["optimizer"]),
        tracking=Tracking(**groups["wandb"]),
        init=request.init,
        select_by=values.select_by,
        yaml=f"config_format: {CONFIG_FORMAT}\n{dumped}",
        options=options,
        changes={
            key: x for key, x in without_runtime_options(options).items() if key not in named and x != recipe.get(key)
        },
    )


def _check_numbers(options: Options) -> None:
    """Refuse NaN anywhere, and a trainer option below its minimum. The other groups check their own ranges."""
    for key, value in options.items():
        require(value == value, f"--{key} takes a number, not {value}.")
        if key.startswith("trainer.") and isinstance(value, int | float):
            least = _TRAINER_MINIMA.get(key.removeprefix("trainer."), 0)
            require(value >= least, f"--{key} must be {least} or more, not {value}.")
    require(options["trainer.val_check_interval"] != 0, "--trainer.val_check_interval must be above 0.")


def option_parser(request: Request, preset: str | None = None) -> ArgumentParser:
    """Return a parser for the options of this matcher on this data, with the recipe's values as the defaults.

    Equal requests share one parser, because building it is slow and a sweep checks many trials. Do not change it.
    """
    classes = _classes(request)
    preset, chosen = preset or request.preset or _default_preset(), request.file_options | request.options
    recipe = recipes.options(request.model, request.data, preset, chosen.get("model.encoder"))
    given = recipe | chosen
    argument = inspect.signature(classes["model"]).parameters.get("encoder")
    encoder = given.get("model.encoder") or (argument.default if argument else None)
    defaults = _TRAINER_DEFAULTS | _lightest_parser(request.model, encoder) | recipe
    return _parser(tuple(classes.items()), json.dumps(defaults))


@lru_cache(maxsize=32)
def _parser(classes: tuple[tuple[str, type], ...], defaults: str) -> ArgumentParser:
    parser = ArgumentParser(exit_on_error=False, add_help=False, usage=SUPPRESS)
    parser.add_argument("--preset", type=str, help="paper or small.")
    parser.add_argument("--seed", type=int, default=0, help="Of the weights, the batches and dropout.")
    parser.add_argument("--init", type=str | None, help="The run, or hf:NAME, to fine-tune.")
    parser.add_argument("--select_by", type=str | None, help="The dev metric that chooses the checkpoint.")
    for group, cls in classes:
        if group in ("model", "data"):
            parser.add_argument(f"--{group}.name", type=str, help=f"The same as --{group}.")
        parser.add_class_arguments(cls, group, skip=set(_NO_OPTIONS.get(group, ())), as_group=False, instantiate=False)
    parser.add_argument(
        "--trainer.max_epochs",
        type=int | Literal["auto"] | None,
        default=10,
        help="Stop after this many epochs, or with auto after more epochs the fewer the pairs are.",
    )
    parser.add_argument(
        "--trainer.patience", type=int | None, default=3, help="Stop after this many dev scores without gain."
    )
    parser.add_argument("--trainer.checkpoint_minutes", type=float, default=5.0, help="Between saves for --resume.")
    parser.add_argument("--trainer.keep_last", type=bool, default=False, help="Keep last.ckpt in a finished run.")
    parser.set_defaults(json.loads(defaults))
    return parser


@lru_cache(maxsize=32)
def _defaults(parser: ArgumentParser) -> Options:
    return flattened(yaml.safe_load(parser.dump(parser.get_defaults(), skip_unset=False)))


def _lightest_parser(model: str, encoder: str | None) -> Options:
    """Return the default of `--data.parser` for a matcher that needs less than the whole spaCy pipeline."""
    # A user's own matcher may take the pipeline's vectors in a way that its options do not show.
    if catalog.is_outside(model) or encoder == "spacy" or (cls := catalog.matcher_class(model)).reads_syntax:
        return {}
    return {"data.parser": ENGLISH_WORDS if cls.needs_words or is_static(str(encoder)) else AT_SPACES}


def _classes(request: Request) -> dict[str, type]:
    """Return the class whose arguments each group of options gives."""
    named = {"model": catalog.matcher_class(request.model), "data": catalog.data_class(request.data)}
    return named | {"optimizer": Optimization, "trainer": Trainer, "wandb": Tracking}


def _default_preset() -> str:
    return "paper" if gpus.uses_cuda("auto") else "small"
