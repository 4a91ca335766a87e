"""Locate a benchmark's files, which may be in its folder, inside an archive there, or not yet downloaded."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from filelock import FileLock

from ..errors import UserError
from ..files import cache_folder, cache_root, data_folder, is_writable
from ..output.console import note, shown_on_any_rank
from .archives import ARCHIVE_SUFFIXES, Identify, unpack
from .download import BadSource, Download, Unavailable, check


@dataclass
class BenchmarkStore:
    """This class provides the files of one benchmark, and unpacks or downloads them when they are first needed."""

    name: str
    identify: Identify
    downloads: Sequence[Download]
    """The sources, in the order in which they are tried."""
    how_to_get: str | None = None
    """Instructions for getting the files by hand, if naming the first address is not enough."""
    _failed: set[str] = field(default_factory=set, init=False, repr=False, compare=False)
    """The hosts that were unavailable and the addresses that failed. They are retried only if all others fail."""

    @property
    def folder(self) -> Path:
        return data_folder() / self.name

    def file(self, wanted: str) -> Path:
        """Return the path of one of the benchmark's files.

        A missing file is extracted from an archive in the benchmark's folder, or else downloaded. It is stored in that
        folder, or in the cache folder if the benchmark's folder is not writable.

        Raises:
            UserError: If no source provides the file. The message lists each failure, and says how to get the file.
        """
        if found := self._find(self.folder, wanted):
            return found
        home = self.folder if is_writable(self.folder) else cache_folder("data") / self.name
        # The first process to get the lock fetches the file, and the others then find it.
        lock = cache_folder("locks") / f"{self.name}.lock" if is_writable(cache_root()) else home / ".lock"
        with FileLock(lock), shown_on_any_rank():
            return self._find(home, wanted) or self._obtain(wanted, home)

    def _find(self, folder: Path, wanted: str) -> Path | None:
        paths = (path for path in _files(folder) if self.identify(PurePosixPath(path.relative_to(folder))) == wanted)
        return next(paths, None)

    def _obtain(self, wanted: str, home: Path) -> Path:
        archives = [path for path in _files(self.folder) if path.suffix in ARCHIVE_SUFFIXES]
        downloads = [download for download in self.downloads if wanted in (download.holds or [wanted])]
        sources: list[Path | Download] = [*archives, *downloads]
        failures = []
        while sources:
            source = min(sources, key=self._has_failed)
            sources.remove(source)
            try:
                self._take(source, wanted, home)
                return home / wanted
            except (BadSource, OSError) as error:
                reason = getattr(error, "strerror", None) or error
                failures.append(f"  {source if isinstance(source, Path) else source.url}: {reason}")
                if isinstance(source, Download):
                    self._failed.add(source.host if isinstance(error, Unavailable) else source.url)
                    if sources:
                        note(f"{source.host}: {reason}. Trying another address.")
        downloads.sort(key=lambda download: bool(download.holds))  # one full archive is easiest to fetch by hand
        how = self.how_to_get or (f"Fetch {downloads[0].url}" if downloads else f"Get {wanted}")
        remedy = f"{how}\nand put it, packed or unpacked, in {self.folder} (or set PAIRZOO_DATA)."
        raise UserError("\n".join([f"{self.name} lacks its file {wanted}.", *failures, remedy]))

    def _has_failed(self, source: Path | Download) -> bool:
        return isinstance(source, Download) and not self._failed.isdisjoint([source.host, source.url])

    def _take(self, source: Path | Download, wanted: str, home: Path) -> None:
        """Download or unpack one source, and move its files to `home` only after it has passed every check."""
        home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home, prefix=".fetching-") as scratch:
            if isinstance(source, Path):
                files = unpack(source, self.identify, Path(scratch))
            else:
                note(f"Downloading {source.url}")
                fetched = source.fetch(Path(scratch))
                is_plain = fetched.suffix not in ARCHIVE_SUFFIXES and len(source.holds or []) == 1
                files = {wanted: fetched} if is_plain else unpack(fetched, self.identify, Path(scratch))
                if wanted in files:
                    check(files[wanted], source.unpacked_checksum)
            if wanted not in files:
                raise BadSource(f"it does not hold {wanted}")
            for name, path in files.items():
                if not self._find(self.folder, name):  # never replace a copy that is already there
                    (home / name).parent.mkdir(parents=True, exist_ok=True)
                    path.chmod(0o644)  # pooch's files are private, but a data folder is often shared
                    path.replace(home / name)


def _files(folder: Path) -> list[Path]:
    """Return the files under a folder, shallowest first, skipping hidden files and the `splits/` folder."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__")) and name != "splits"]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found, key=lambda path: (len(path.parts), path))
