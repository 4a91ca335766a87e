"""Where pairzoo keeps things on disk, and how it writes them."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from .errors import UserError


def data_folder() -> Path:
    """Holds one folder per benchmark. It may be read-only."""
    return _from_environment("PAIRZOO_DATA", "data")


def cache_folder(name: str) -> Path:
    """A folder, made if need be, for things that can be computed again."""
    folder = _from_environment("PAIRZOO_CACHE", "cache") / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot make the cache folder {folder}: {error.strerror}. Set PAIRZOO_CACHE to a writable folder."
        ) from error
    return folder


def _from_environment(variable: str, default_name: str) -> Path:
    chosen = os.environ.get(variable)
    return Path(chosen).expanduser() if chosen else user_cache_path("pairzoo") / default_name


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a file to write, which takes the place of `path` only once it is complete."""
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
