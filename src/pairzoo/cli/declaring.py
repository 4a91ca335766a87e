"""Declares commands and options with click, and lets a command pass on options that it does not know.

Which `--model.*` and `--data.*` options exist depends on the matcher and the data, so jsonargparse checks those later.
"""

import json
import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import click

from ..errors import nearest, require
from ..output.console import note

_OPTION = re.compile(r"--([^\s=]+)(=|\Z)")

Decorator = Callable[[Any], Any]
COUNT = click.IntRange(min=1)


class Command(click.Command):
    """A command whose function gets, as `options`, the undeclared options whose names start with `passes`."""

    ignore_unknown_options = True  # a text may start with a dash; `parse_args` refuses unknown options itself

    def __init__(self, *args: Any, passes: str | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.passes = passes

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), *ctx.meta.get("undeclared", [])]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        words = ["--help" if word == "-h" else word for word in args[:end]]
        declared = [name for parameter in self.get_params(ctx) for name in parameter.opts]
        names = dict.fromkeys(match[1] for word in words if (match := _OPTION.match(word)))
        undeclared = [name for name in names if f"--{name}" not in declared]
        for name in undeclared:
            is_passed = self.passes is not None and name.startswith(self.passes)
            require(is_passed, f"This command has no option --{name}.{nearest(f'--{name}', declared)} See --help.")
        ctx.meta["undeclared"] = [
            click.Option([f"--{name}", f"undeclared_{n}"], hidden=True, **_settings(name, "options"))
            for n, name in enumerate(undeclared)
        ]
        return super().parse_args(ctx, words + args[end:])

    def invoke(self, ctx: click.Context) -> Any:
        """Call the function. It gets each group of options as one dict, and no option that was not given."""
        groups = {x.callback.keywords["into"] for x in self.params if isinstance(x.callback, partial)} - {None}
        groups |= set() if self.passes is None else {"options"}
        ctx.params |= {group: ctx.meta.get(f"group {group}", {}) for group in groups}
        return super().invoke(ctx)


def option(name: str, metavar: str, help: str, into: str | None = None, **settings: Any) -> Decorator:
    """Declare the option `--name`. With `into`, its value goes into the dict of that name, if it is given."""
    aliases = [f"--{name}.name"] if name in ("model", "data") and into == "options" else []
    key = settings.pop("key", name)
    declared = [f"--{name}", *aliases, name.replace(".", "_")]
    return click.option(*declared, metavar=metavar, help=help, **_settings(name, into, key), **settings)


def flag(name: str, help: str, into: str | None = None) -> Decorator:
    """Declare a switch. With `into`, it goes into the dict of that name, if it is on."""
    store = partial(_stored, name=name, into=into, key=name)
    return click.option(f"--{name}", name, is_flag=True, help=help, callback=store, expose_value=into is None)


def together(*decorators: Decorator) -> Decorator:
    """Return one decorator that declares all of these options, in this order."""

    def declare(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return declare


def number(text: str) -> float:
    """Convert an option's text to a finite number."""
    if not math.isfinite(value := float(text)):
        raise ValueError(f"{text} is no finite number.")
    return value


def threshold(text: str) -> float | str:
    """Convert an option's text to a number, unless it is a target such as `precision=0.9`."""
    from ..tasks.thresholds import Target

    try:
        return number(text)
    except ValueError:
        Target.of(text)  # a mistake must not wait until the model is loaded
        return text


def whole_numbers(text: str) -> list[int]:
    """Convert a text such as `0,1,2` to its numbers."""
    if not all(part.strip().isdecimal() for part in text.split(",")):
        raise ValueError(f"it takes numbers, as in 0,1,2, not {text!r}.")
    return list(map(int, text.split(",")))


def chosen_value(name: str, values: Sequence[Any]) -> Any:
    """Return the value that counts, of all those given for one option, or None if there is none.

    A later setting overrides an earlier one, which scripts rely on. Two data sets are meant to be used together.
    """
    if name == "data.extra_train" and len(values) > 1:
        return json.dumps(values)
    if any(value != values[0] for value in values):
        require(
            name != "data",
            f"The data is given more than once: {', '.join(map(str, values))}. A command reads one data set. "
            "Add further training pairs with --data.extra_train, or give a folder of files named train, dev and test.",
        )
        note(f"--{name} is given more than once. The last one counts: {values[-1]}")
    return values[-1] if values else None


def _settings(name: str, into: str | None, key: str | None = None) -> dict[str, Any]:
    callback = partial(_stored, name=name, into=into, key=key or name)
    return {"multiple": True, "expose_value": into is None, "callback": callback}


def _stored(ctx: click.Context, parameter: click.Parameter, given: Any, name: str, into: str | None, key: str) -> Any:
    value = chosen_value(name, given) if parameter.multiple else given
    if into and value is not None and value is not False:
        ctx.meta.setdefault(f"group {into}", {})[key] = value
    return value
