"""Finds a folder's train, dev and test files by their names."""

import re
from pathlib import Path

from ..errors import UserError
from .formats import SUFFIXES, is_castor

_WORDS = {
    "train": {"train", "training"},
    "dev": {"dev", "development", "val", "valid", "validation", "trial"},
    "test": {"test", "testing"},
}
_SHARD = re.compile(r"\d+-of-\d+|part-?\d+")


def split_of(name: str) -> str | None:
    """The split that a name such as `qqp_train.tsv`, `myTest.csv` or `validation` stands for."""
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    found = [split for split, names in _WORDS.items() if names & words]
    return found[0] if len(found) == 1 else None


def data_files(folder: Path) -> list[Path]:
    """The files and Castor folders in `folder` that could hold pairs."""
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    except OSError as error:
        raise UserError(f"Cannot read the folder {folder}: {error.strerror}. Check the path.") from error
    return [
        path
        for path in paths
        if is_castor(path) or (path.is_file() and Path(path.name.lower().removesuffix(".gz")).suffix in SUFFIXES)
    ]


def split_files(folder: Path) -> dict[str, list[Path]]:
    """A split is one file, numbered shards, or a folder of its name with files in it."""
    found: dict[str, list[Path]] = {}
    for path in data_files(folder):
        if split := split_of(path.name):
            found.setdefault(split, []).append(path)
    for split, paths in found.items():
        if len({_SHARD.split(path.name)[0] for path in paths}) > 1:
            raise UserError(
                f"{folder} has several {split} files: {', '.join(path.name for path in paths)}. "
                "Keep one, and move or rename the others."
            )
    for inner in sorted(folder.iterdir()):
        if inner.is_dir() and (split := split_of(inner.name)) and split not in found and data_files(inner):
            found[split] = data_files(inner)
    return {split: found[split] for split in _WORDS if split in found}
