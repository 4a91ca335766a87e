"""Locates pairzoo's data and cache folders, and writes files atomically."""

import errno
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .errors import UserError, require

PathLike = str | os.PathLike[str]

_DRAFT = ".pairzoo-draft-"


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


def real(path: Path) -> Path:
    """Return the absolute path with its symbolic links followed. Unlike `resolve`, it does not raise on a loop."""
    return Path(os.path.realpath(path))


def is_empty(folder: Path) -> bool:
    """Return whether this is a folder with only hidden files, or the `lost+found` of a new disk."""
    return folder.is_dir() and all(x.name.startswith(".") or x.name == "lost+found" for x in folder.iterdir())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` atomically if the block succeeds.

    A symbolic link is followed, and an existing file keeps its mode and, where that is allowed, its owner.
    """
    target = real(path)
    try:
        # A pipe, a device, or a file in a read-only folder can only be written in place.
        in_place = target.exists() and not (target.is_file() and is_writable(target.parent))
        with _draft_in(Path(tempfile.gettempdir()) if in_place else target.parent) as draft:
            draft.touch()
            yield draft
            if in_place or not _renamed(draft, target):
                with draft.open("rb") as content, target.open("wb") as file:
                    shutil.copyfileobj(content, file)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror}. What was saved before is kept. "
            "Make room, or check the folder, and run the command again."
        ) from error


def _renamed(draft: Path, target: Path) -> bool:
    """Give the draft the target's mode, owner and place. Return False if the target is a mount point."""
    with suppress(OSError, AttributeError):  # it may be new, and some file systems have no modes or owners
        status = target.stat()
        draft.chmod(status.st_mode)
        os.chown(draft, -1, status.st_gid)
        os.chown(draft, status.st_uid, -1)
    try:
        draft.replace(target)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        return False
    return True


@contextmanager
def filling(path: Path, last: str) -> Iterator[Path]:
    """Yield an empty temporary folder, whose content moves to the new or empty folder `path` if the block succeeds.

    An existing folder stays, because it may be a mount point or someone's working directory. The file named `last`,
    which marks the content as whole, is then moved last.
    """
    folder = real(path)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _draft_in(folder if folder.exists() else folder.parent) as draft:
        draft.mkdir()
        yield draft
        if not folder.exists():
            draft.rename(folder)
            return
        require(is_empty(folder), f"{path} is no longer empty, so nothing was written. Choose another --out.")
        for entry in sorted(draft.iterdir(), key=lambda entry: entry.name == last):
            entry.rename(folder / entry.name)


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    """Yield a free path in a new private subfolder, and first delete those that killed processes left.

    A draft's writer holds a lock, which the system releases when that process dies.
    """
    from filelock import FileLock  # imported late, because it is slow to import

    for left in folder.glob(f"{_DRAFT}*"):
        with suppress(OSError, NotImplementedError):  # such as the timeout for a lock that is held
            if (left / "draft").exists():  # until then, its writer may not have the lock yet
                with FileLock(left / "lock", timeout=0):
                    shutil.rmtree(left, ignore_errors=True)
    home = Path(tempfile.mkdtemp(prefix=_DRAFT, dir=folder))
    lock = FileLock(home / "lock", timeout=0)
    try:
        with suppress(OSError, NotImplementedError):  # some network file systems have no locks
            lock.acquire()
        yield home / "draft"
    finally:
        lock.release()
        shutil.rmtree(home, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False) + "\n")


def write_json_lines(path: Path, rows: Iterable[Any]) -> None:
    write_text(path, "".join(json.dumps(row) + "\n" for row in rows))
