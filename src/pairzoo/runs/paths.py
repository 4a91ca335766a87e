"""Keeps absolute paths out of the files of a run or an export, which users share.

In memory a path is absolute. In a file it is relative to that file's run, with a hash of both forms, as in
`run:../../pairs.csv#1a2b3c4d`. The cache remembers which path has that hash, so a run that is moved on the same machine
still finds its files. On another machine, the relative path finds them if they were moved together with the run.
"""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..files import cache_folder, cache_root, replacing

_STORED = re.compile(r"run:(.+)#([0-9a-f]{8})", re.DOTALL)
_NEVER_PATHS = {"columns", "labels", "positive", "rename", "sheet"}  # options whose values may start with a slash


def portable(value: Any, folder: Path) -> Any:
    """Return a plain value, such as a dict of options, with each absolute path in the form that `folder` stores."""

    def stored(text: str) -> str:
        if not Path(text).is_absolute():
            return text
        relative = os.path.relpath(text, folder.resolve())
        with suppress(UserError, OSError), replacing(cache_folder("paths") / _hash(text, relative)) as draft:
            draft.write_bytes(os.fsencode(text))
        return f"run:{relative}#{_hash(text, relative)}"

    return _mapped(value, stored)


def located(value: Any, folder: Path) -> Any:
    """Reverse `portable`. The original place is preferred, as long as it exists and nobody has edited the path."""

    def absolute(text: str) -> str:
        if not (match := _STORED.fullmatch(text)):
            return text
        relative, key = match.groups()
        beside = os.path.normpath(folder.resolve() / relative)
        if _hash(beside, relative) != key:
            with suppress(OSError):
                original = os.fsdecode((cache_root() / "paths" / key).read_bytes())
                is_better = os.path.exists(original) or not os.path.exists(beside)  # noqa: PTH110 (which never raises)
                if is_better and _hash(original, relative) == key:
                    return original
        return beside

    return _mapped(value, absolute)


def file_names_only(value: Any) -> Any:
    """Return a plain value with each absolute path cut to its last part, for people to read."""
    return _mapped(value, lambda text: Path(text).name if Path(text).is_absolute() else text)


def checkpoint_with_paths(checkpoint: dict[str, Any], convert: Callable[[Any, Path], Any], file: Any) -> dict[str, Any]:
    """Return a run's checkpoint with `portable` or `located` applied to the matcher's arguments and the parser."""
    run = Path(file).parent.parent if isinstance(file, str | os.PathLike) else Path()
    changed = {key: convert(checkpoint[key], run) for key in ["hyper_parameters"] if key in checkpoint}
    if isinstance(schema := checkpoint.get("schema"), dict):
        changed["schema"] = schema | {"parser": convert(schema.get("parser"), run)}
    return checkpoint | changed


def _mapped(value: Any, convert: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {
            key: x if str(key).rpartition(".")[2] in _NEVER_PATHS else _mapped(x, convert) for key, x in value.items()
        }
    if type(value) in (list, tuple):
        return type(value)(_mapped(x, convert) for x in value)
    return convert(value) if isinstance(value, str) else value


def _hash(absolute: str, relative: str) -> str:
    return hashlib.sha256(os.fsencode(f"{absolute}\0{relative}")).hexdigest()[:8]
