"""Find the training, validation and test files in a folder by their names."""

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
    """Return the split that a name refers to, or None if it names no split or several.

    For example, `qqp_train.tsv` gives "train", `myTest.csv` gives "test", and `validation` gives "dev".
    """
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    found = [split for split, names in _WORDS.items() if names & words]
    return found[0] if len(found) == 1 else None


def data_files(folder: Path) -> list[Path]:
    """Return the files and Castor folders in `folder` that could hold pairs, sorted by name."""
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
    """Return the files of each split that a folder holds.

    A split can be one file, a set of numbered shards, or a subfolder that is named after the split.

    Raises:
        UserError: If several files are named after one split, and are not shards of it.
    """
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
