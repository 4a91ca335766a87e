"""The options shared by the commands that read lists of texts: rank and dedupe."""

from typing import Any

from . import loading
from .arguments import Arguments


def list_options(arguments: Arguments, names: list[str], **numbers: type) -> dict[str, Any]:
    """Return the given options as keyword arguments. `names` and `numbers` are the command's own, beside the shared."""
    names = [*names, "label", "embedder", "data.sheet", "data.encoding"]
    numbers |= {"shortlist": int, "batch_size": int}
    arguments.allow([*names, *numbers, *loading.OPTIONS])
    values = {name.removeprefix("data."): arguments.options.get(name) for name in names}
    values |= {name: arguments.number(name, kind) for name, kind in numbers.items()}
    return {name: value for name, value in values.items() if value is not None}
