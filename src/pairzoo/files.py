"""Locates pairzoo's data and cache folders, and writes files atomically."""

import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import UserError

PathLike = str | os.PathLike[str]


def data_folder() -> Path:
    """Return the folder that holds a subfolder for each benchmark. PAIRZOO_DATA overrides it. It may be read-only."""
    return _from_environment("PAIRZOO_DATA", "data")


def cache_root() -> Path:
    """Return the folder of the things that can be computed again. PAIRZOO_CACHE overrides it. It may not exist."""
    return _from_environment("PAIRZOO_CACHE", "cache")


def cache_folder(name: str) -> Path:
    """Return a subfolder of the cache, and create it if necessary."""
    folder = cache_root() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot make the cache folder {folder}: {error.strerror}. Set PAIRZOO_CACHE to a writable folder."
        ) from error
    return folder


def _from_environment(variable: str, default_name: str) -> Path:
    if chosen := os.environ.get(variable):
        return Path(chosen).expanduser()
    from platformdirs import user_cache_path  # imported late, so that the GPU check runs without it

    return user_cache_path("pairzoo") / default_name


def nearest_existing(folder: Path) -> Path:
    """Return the folder if it exists, or else its nearest existing ancestor."""
    return next(path for path in [folder, *folder.absolute().parents] if os.path.exists(path))  # noqa: PTH110


def is_writable(folder: Path) -> bool:
    """Return whether the folder can be written to or created.

    A folder without any write permission bit counts as read-only, even for root, which could ignore the bits.
    """
    existing = nearest_existing(folder)
    return existing.is_dir() and os.access(existing, os.W_OK) and bool(existing.stat().st_mode & 0o222)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` atomically if the block succeeds."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.part")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror}. What was saved before is kept. "
            "Make room, or check the folder, and run the command again."
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False) + "\n")


def write_json_lines(path: Path, rows: Iterable[Any]) -> None:
    write_text(path, "".join(json.dumps(row) + "\n" for row in rows))
