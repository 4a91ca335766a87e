"""Splits a command line without knowing its valid options, which depend on the matcher and the data that it names."""

import argparse
import json
import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from ..errors import UserError, nearest, require
from ..output.console import note

_OPTION = re.compile(r"--([^\s=]+)(=|\Z)")
_REPEATABLE = ("data.extra_train", "rename")
_ALIASES = {"data.name": "data", "model.name": "model"}


@dataclass
class Arguments:
    """A command line, split into options with values, switches that are on, positional words and `--config` files."""

    options: dict[str, str] = field(default_factory=dict)
    switches: set[str] = field(default_factory=set)
    positional: list[str] = field(default_factory=list)
    config_files: list[Path] = field(default_factory=list)

    def allow(self, known: Collection[str]) -> None:
        """Raise a `UserError` if any option is not in `known`."""
        for key in [*self.options, *(["config"] if self.config_files else [])]:
            hint = nearest(f"--{key}", [f"--{name}" for name in known])
            require(key in known, f"This command has no option --{key}.{hint} See --help.")

    def repeated(self, key: str) -> list[str]:
        """Return all values of an option that may be repeated."""
        value = self.options.get(key)
        return [] if value is None else json.loads(value) if value.startswith('["') else [value]

    def seeds(self) -> list[int] | None:
        """Remove `--seeds 0,1,2` from the options and return its numbers, or return None if it was not given."""
        text = self.options.pop("seeds", None)
        parts = [part.strip() for part in (text or "").split(",")]
        require(text is None or all(map(str.isdecimal, parts)), f"--seeds takes numbers, as in 0,1,2, not {text!r}.")
        return None if text is None else list(map(int, parts))

    def number(self, key: str, kind: Callable[[str], Any]) -> Any:
        """Return an option's value converted by `kind`, or None if the option was not given.

        The value must be finite. An `int` is a count, so it must also be 1 or more.
        """
        if key not in self.options:
            return None
        try:
            value = kind(self.options[key])
        except ValueError:
            raise UserError(
                f"--{key} takes a {'whole ' if kind is int else ''}number, not {self.options[key]!r}."
            ) from None
        require(kind is not int or value >= 1, f"--{key} must be 1 or more, not {value}.")
        require(abs(value) < math.inf, f"--{key} takes a finite number, not {value}.")
        return value


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        option, _, problem = message.removeprefix("argument ").partition(": ")
        raise UserError(f"{option} needs a value, or is no option of this command ({problem}): see --help.")

    def _parse_optional(self, word: str) -> Any:
        return super()._parse_optional(word) if _OPTION.match(word) else None  # "-1e-3" and "-ish" are values


def split_arguments(words: Sequence[str], switches: Collection[str] = (), positional: int = 0) -> Arguments:
    """Split a command line into options, switches and at most `positional` other words.

    Any `--name value` is accepted here, because the matcher and the data decide which names exist. A repeated option
    keeps its last value, with a note, but two different values of `--data` are refused. `--switch false` turns a switch
    off. Every word after `--` is positional, and does not count towards the limit.
    """
    end = words.index("--") if "--" in words else len(words)
    switches, given = {"help", *switches}, ["--help" if word == "-h" else word for word in words[:end]]
    parser = _Parser(add_help=False, allow_abbrev=False, argument_default=argparse.SUPPRESS)
    for name in {match[1] for word in given if (match := _OPTION.match(word))}:
        parser.add_argument(f"--{name}", dest=_ALIASES.get(name, name), action="append")
    for place, word in enumerate(given):  # give a bare switch a value, or it would consume the next word
        if word.startswith("--") and word[2:] in switches:
            given[place] += "" if "".join(given[place + 1 : place + 2]).lower() in ("true", "false") else "=true"
    namespace, texts = parser.parse_known_args(given)
    if surplus := texts[positional:]:
        raise UserError(f"Unexpected {surplus[0]!r}. Options are written --name value: see --help.")
    files = vars(namespace).pop("config", [])
    values = {name: chosen_value(name, repeated) for name, repeated in vars(namespace).items()}
    return Arguments(
        options={name: value for name, value in values.items() if name not in switches},
        switches={name for name in switches if values.get(name, "no").lower() not in ("false", "0", "no")},
        positional=[*texts, *words[end + 1 :]],
        config_files=[Path(file).expanduser() for file in files],
    )


def chosen_value(name: str, values: Sequence[str]) -> str:
    """Return the value that counts, of all those given for one option.

    A later setting overrides an earlier one, which scripts rely on. Two data sets are meant to be used together.
    The values of an option that may be repeated, such as `--data.extra_train`, are returned as a JSON list.
    """
    if name in _REPEATABLE and len(values) > 1:
        return json.dumps(values)
    if len(set(values)) > 1:
        require(
            name != "data",
            f"The data is given more than once: {', '.join(values)}. A command reads one data set. "
            "Add further training pairs with --data.extra_train, or give a folder of files named train, dev and test.",
        )
        note(f"--{name} is given more than once. The last one counts: {values[-1]}")
    return values[-1]
