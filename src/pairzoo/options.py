"""Checks the names and the types of options against the constructors that take them, with jsonargparse."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jsonargparse import ArgumentError, ArgumentParser, Namespace

from . import catalog
from .errors import UserError, nearest, require
from .records import Options
from .runs.config import options_of, read_config
from .trust import refuse_foreign_code

if TYPE_CHECKING:
    from .data.module import PairDataModule


def configured_data(
    name: str, options: Options, stored: Options | None = None, in_memory: Any = None
) -> "PairDataModule":
    """Build a data module for a command that does not train. See `typed_options` for `options` and `stored`."""
    return catalog.data_module(name, typed_options(catalog.data_class(name), "data", options, stored or {}), in_memory)


def data_source(options: Options, config_files: Sequence[Path]) -> tuple[str, Options]:
    """Return the name and the checked arguments of the data that `data`, the `data.*` options and config files give."""
    stored: Options = {}
    for file in config_files:
        stored |= read_config(file)
    given = dict(options)
    typed = given.pop("data", None)
    name = typed or stored.get("data") or stored.get("data.name")
    require(bool(name), "Name a data set, a file or a folder, as in --data sick.")
    name = catalog.data_name(str(name), is_typed=bool(typed))
    return name, typed_options(catalog.data_class(name), "data", given, options_of("data", stored))


def typed_options(cls: type, group: str, options: Options, stored: Options, trust_code: bool = False) -> Options:
    """Return the type-checked keyword arguments for `cls`.

    Args:
        cls: A matcher class or a data module class.
        group: The prefix of its options: `model` or `data`.
        options: The values that the user gave, which override `stored`.
        stored: Values from a config file.
        trust_code: Whether `stored` may name any code to import.
    """
    if not trust_code:
        refuse_foreign_code({group: cls}, stored)
    parser = ArgumentParser(exit_on_error=False, add_help=False, usage="")
    parser.add_class_arguments(cls, group, skip={"source", "schema"}, instantiate=False)
    return dict(vars(parsed(parser, stored, options).get(group, Namespace())))


def parsed(parser: ArgumentParser, stored: Options, given: Options) -> Namespace:
    """Return the parser's values for the options of config files, overridden by those that the user gave.

    A given string is read as on a command line, so "0.1" serves for a number. Any other value is a Python value.

    Raises:
        UserError: If an option is unknown, or its value has the wrong type.
    """
    _check_known([*stored, *given], parser)
    values = {key: _plain(key, value) for key, value in given.items()}
    texts = {key: values.pop(key) for key, value in given.items() if isinstance(value, str)}
    try:
        found = parser.parse_object(_nested(stored))
        # A number may be meant as a name, as in {"data.positive": 1}. Given its digits, the option's type decides.
        digits = {key: str(value) for key, value in values.items() if type(value) is int}
        found = parser.parse_object(_nested(values | digits), namespace=found) if values else found
        words = [
            f"--{key}={'null' if text == 'None' else text}" for key, text in texts.items()
        ]  # as from `wandb agent`
        return parser.parse_args(words, namespace=found)
    except ArgumentError as error:
        raise UserError(f"Bad option. {error}\nAdd --help to see the type of each option.") from error


def _plain(key: str, value: Any) -> Any:
    """Return a value in the types that `config.yaml` can store, or raise a `UserError`."""
    if isinstance(value, Mapping):
        return {_plain(key, name): _plain(key, part) for name, part in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(key, part) for part in value]
    if isinstance(value, np.generic):  # `item` would turn float32's 0.1 into 0.10000000149
        return float(str(value)) if isinstance(value, np.floating) else value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or isinstance(value, str | int | float):
        return value
    raise UserError(
        f"The option {key} holds a {type(value).__name__}, which config.yaml cannot store. Give numbers, strings, "
        'lists or dicts, and an object as {"class_path": "package.Class", "init_args": {...}}.'
    )


def _check_known(keys: Sequence[str], parser: ArgumentParser) -> None:
    known = [f"--{key}" for key in parser.get_defaults().keys()]  # noqa: SIM118 (a Namespace, not a dict)
    for key in keys:
        if f"--{'.'.join(key.split('.')[:2])}".rstrip("+") not in known:
            same_name = [option for option in known if option.rpartition(".")[2] == key.rpartition(".")[2]]
            hint = f" Did you mean {same_name[0]}?" if same_name else nearest(f"--{key}", known)
            raise UserError(f"There is no option --{key}.{hint} Add --help to list this run's options.")


def _nested(options: Options) -> dict[str, Any]:
    namespace = Namespace()
    for key, value in options.items():
        namespace[key] = value
    return namespace.as_dict()
