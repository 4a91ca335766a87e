"""Checks every file or folder that the user asks pairzoo to write, so that it replaces nothing of theirs.

A command calls the check before its work, and a `save` method calls it again.
"""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from ..errors import UserError, checked_suffix, require
from ..files import PathLike, data_folder, is_empty, is_writable, real
from ..io.hub import PREFIX
from ..io.split_files import split_files
from ..records import Options
from .config import read_config
from .export import Export
from .run import Run

# These count even before they exist: a `metrics.json` would make an unfinished run pass for finished.
_IN_A_RUN = (
    "config.yaml metrics.json schema.json gold.json README.md predictions.jsonl predictions-*.jsonl "
    "trained.npz checkpoints encoder challenges logs wandb .lock"
).split()
_NAMING_FILES = ("data.name", "data.extra_train", "data.parses", "data.parser", "model.name", "model.encoder")


def output_file(path: PathLike, formats: Collection[str], inputs: Iterable[PathLike] = ()) -> Path:
    """Return the path of a file that may be written.

    Args:
        path: The file, which may exist.
        formats: The suffixes that it may have.
        inputs: What the content is made from: files, folders, `hf:FOLDER`, and runs or exports with their data.

    Raises:
        UserError: The file has another suffix or cannot be written, is one of the inputs, or belongs to any run or
            export.
    """
    file = Path(path).expanduser()
    checked_suffix(file, formats)
    target = real(file)
    require(not target.is_dir(), f"{file} is a folder. Name a file.")
    require(
        target.parent.is_dir() and (is_writable(target.parent) or target.exists()),
        f"Cannot write {file}. Choose a writable folder that exists.",
    )
    _refuse_stored(file)
    if target.exists():
        require(os.access(target, os.W_OK) and bool(target.stat().st_mode & 0o222), f"{file} is read-only.")
        require(
            not any(_holds(source, target) for given in inputs for source in _read_for(given)),
            f"{file} is the input or a run's data, which is never replaced. Choose another name.",
        )
    return file


def output_folder(path: PathLike) -> Path:
    """Return the path of a folder that may be filled.

    Raises:
        UserError: The folder holds files or cannot be written, or belongs to a run or an export.
    """
    folder = Path(path).expanduser()
    require(
        not folder.exists() or is_empty(folder),
        f"{folder} exists and is not empty, and pairzoo overwrites nothing in it. Choose another --out.",
    )
    require(is_writable(real(folder)), f"Cannot write {folder}. Choose a writable folder with --out.")
    _refuse_stored(folder)
    return folder


def files_named_in(options: Options) -> Iterator[Path]:
    """Yield the files and folders that a run with these options reads. Some may not exist."""
    for key in _NAMING_FILES:
        value = options.get(key) or []
        for path in (Path(str(name)) for name in (value if isinstance(value, list) else [value])):
            splits: list[Path] = []
            with suppress(UserError):  # the user may keep results beside the splits
                splits = [file for files in split_files(path).values() for file in files]
            yield from map(Path.absolute, splits)
            if not path.is_absolute():
                yield data_folder() / path  # a benchmark
            # A folder that merely has the name of a matcher or a benchmark is not read.
            if not splits and (path.is_absolute() or key == "model.encoder" or not os.path.isdir(path)):  # noqa: PTH112
                yield path.absolute()


def _read_for(given: PathLike) -> Iterable[Path]:
    """Return what is read for an input. Of a run or an export, whose own files are always spared, that is its data."""
    path = Path(os.fspath(given).removeprefix(PREFIX)).expanduser()
    with suppress(UserError, OSError):  # damage is reported by the code that opens it
        if _is_run(path):
            return list(files_named_in(read_config(Run(path).config_file)))
        if Export(path).exists:
            return list(files_named_in(Export(path).manifest()["options"]))
    return [path]


def _holds(source: Path, file: Path) -> bool:
    """Return whether `source` is this file under any name, or a folder with it."""
    try:
        return any(map(source.samefile, [file, *file.parents])) or file in map(real, source.glob("*"))
    except OSError:
        return False


def _refuse_stored(path: Path) -> None:
    for place in (real(path), real(path.parent) / path.name):  # a run's file may itself be a link
        for part in [place, *place.parents]:
            require(
                not any(fnmatch(part.name.casefold(), name.casefold()) for name in _own_names(part.parent)),
                f"{path} belongs to {part.parent}, whose files are never replaced. Choose another name.",
            )


def _own_names(folder: Path) -> list[str]:
    """Return the patterns of the names that a run or an export in this folder uses."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        if _is_run(folder):
            return _IN_A_RUN
        listed = json.loads(Export(folder).manifest_file.read_bytes())["checksums"]
        return ["export.json", "README.md", *(name.partition("/")[0] for name in listed)]
    return []


def _is_run(folder: Path) -> bool:
    """Return whether the folder is a run's. The user's own project may have a `config.yaml` too."""
    run = Run(folder)
    signs = run.gold_file, run.best_checkpoint, run.last_checkpoint, folder / ".lock"
    return run.config_file.is_file() and any(sign.exists() for sign in signs)
