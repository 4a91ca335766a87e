"""Keeps a file of options from importing code, other than Lightning's and pairzoo's, unless the user allows it.

jsonargparse has an allowlist of its own, but that binds the whole process for good. So a file's values are searched
for import paths before jsonargparse sees them.
"""

import importlib.util
import json
import pkgutil
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import yaml

from .errors import require

_KNOWN_PACKAGES = ("lightning", "pairzoo")
_IMPORT_PATH = re.compile(r"\w+(?:\s*\.\s*\w+)+")


def refuse_foreign_code(classes: Mapping[str, type], options: Mapping[str, Any]) -> None:
    """Raise a `UserError` if one of these options names code of another package. That code is not imported.

    Args:
        classes: The class whose arguments each group of options gives, as in `{"trainer": Trainer}`.
        options: Values from a file, with keys such as `trainer.callbacks`.
    """
    for key, value in options.items():
        group, _, name = key.partition(".")
        paths = list(_import_paths(value)) if group in classes else []
        if paths and not _is_plain(_annotation(classes[group], name.rstrip("+"))):
            for path in paths:
                require(
                    not _is_foreign(path),
                    f"The config names the code {path}, and a config alone never runs code. "
                    "If you trust that code, add --trust_code, or in Python trust_code=True.",
                )


def _import_paths(value: Any) -> Iterator[str]:
    """Yield each dotted name in a value, also in the JSON or YAML that its strings hold. A file's path has none."""
    if isinstance(value, Mapping | list | tuple | set):
        for part in [*value, *value.values()] if isinstance(value, Mapping) else value:
            yield from _import_paths(part)
    elif isinstance(value, str):
        if not value.startswith("/"):
            yield from ("".join(path.split()) for path in _IMPORT_PATH.findall(value))
        for load in (json.loads, yaml.safe_load):
            with suppress(ValueError, yaml.YAMLError):
                if (inner := load(value)) != value:
                    yield from _import_paths(inner)


def _annotation(cls: type, name: str) -> Any:
    """Return the type of a constructor's argument, or `Any` if it is not known."""
    with suppress(NameError, TypeError):
        for base in cls.__mro__:
            if name in (hints := get_type_hints(vars(base).get("__init__", object.__init__))):
                return hints[name]
    return Any


def _is_plain(annotation: Any) -> bool:
    """Return whether a type holds only numbers and texts, so that no value of it is ever imported."""
    origin = get_origin(annotation)
    if origin in (Union, UnionType, list, tuple, dict):
        return all(map(_is_plain, get_args(annotation)[-1:] if origin is dict else get_args(annotation)))
    return origin is Literal or annotation in (str, int, float, bool, type(None))


def _is_foreign(path: str) -> bool:
    package = path.partition(".")[0]
    if package not in _KNOWN_PACKAGES:
        return package in sys.modules or importlib.util.find_spec(package) is not None
    try:
        found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError):
        return False  # jsonargparse reports it
    return str(getattr(found, "__module__", "")).partition(".")[0] not in _KNOWN_PACKAGES  # as in lightning.x.os.system
