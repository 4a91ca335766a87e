"""Extract the files that a benchmark needs from zip, tar and gzip archives, including nested ones."""

import gzip
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from .download import BadSource

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz")
_MAX_DEPTH = 3

Identify = Callable[[PurePosixPath], str | None]
"""A function that returns the name of the benchmark file that a path corresponds to, or None.

For a member of an archive, the path starts with the archive's name.
"""


def unpack(archive: Path, identify: Identify, scratch: Path) -> dict[str, Path]:
    """Extract the members that `identify` recognises into `scratch`, and return their paths by benchmark file name.

    Each member is written under a temporary name, so a name inside the archive never decides where a file goes.

    Raises:
        BadSource: If the archive is damaged, encrypted or compressed by an unsupported method, or if a member's path
            points outside it.
    """
    try:
        return dict(_wanted(archive, PurePosixPath(archive.name), identify, scratch, _MAX_DEPTH))
    except (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        raise BadSource("the archive is damaged or incomplete") from error
    except (NotImplementedError, RuntimeError) as error:
        raise BadSource("the archive is locked, or packed by a method that Python lacks") from error


def _wanted(
    archive: Path, path: PurePosixPath, identify: Identify, scratch: Path, depth: int
) -> Iterator[tuple[str, Path]]:
    for name, content in _members(archive, path.name):
        member = path / name
        wanted = identify(member)
        if wanted or (depth and member.suffix in ARCHIVE_SUFFIXES and not member.name.startswith(".")):
            copy = Path(tempfile.mkdtemp(dir=scratch), "member")
            with copy.open("wb") as file:
                shutil.copyfileobj(content, file)
            yield from [(wanted, copy)] if wanted else _wanted(copy, member, identify, scratch, depth - 1)


def _members(archive: Path, name: str) -> Iterator[tuple[str, IO[bytes] | gzip.GzipFile]]:
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            for member in tar:
                _check_inside(member.name)
                _check_inside(member.linkname)
                if member.isfile() and (content := tar.extractfile(member)):
                    yield member.name, content
    elif name.endswith(".gz"):
        with gzip.open(archive) as unzipped:
            yield name.removesuffix(".gz"), unzipped
    else:
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                _check_inside(entry.filename)
                if not entry.is_dir():
                    with zipped.open(entry) as file:
                        yield entry.filename, file


def _check_inside(name: str) -> None:
    path = PureWindowsPath(name)  # this class understands both kinds of slash, and drive letters
    if path.anchor or ".." in path.parts:
        raise BadSource(f"its member {name!r} points outside the folder")
