"""The base of every published benchmark."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from importlib import resources
from pathlib import Path, PurePosixPath

from ..errors import UserError
from ..fetching import BenchmarkStore, Download
from ..output.console import is_hidden, note
from ..reading.rows import file_rows
from ..reading.split_files import split_files
from ..reading.splits import to_split
from ..records import Row, Split
from ..system.folders import cache_folder
from .holdout import hold_out
from .module import PairDataModule


class Benchmark(PairDataModule):
    """A subclass gives `name`, `task`, the attributes below and `read_rows`."""

    is_public = True
    terms: str
    """Whom to cite, and the terms of use."""
    files: Mapping[str, Sequence[str]]
    """The publisher's files for each split. Without a dev split, one is held out of train."""
    sizes: Mapping[str, Sequence[int]]
    """The pairs in each published split, after the protocol. Any other number marks a run as partial."""
    downloads: Sequence[Download] = ()
    """The publisher's addresses, then copies of its archive. Those of single files are in `datamodules/mirrors.tsv`."""
    mirrors_first: bool = False
    """Whether the mirrors are tried before `downloads`, because only they have checksums."""
    how_to_get: str | None = None

    def read_rows(self, file: str) -> Iterable[Row]:
        """The rows of one of `files`. `self.store.file(file)` gives its path, and fetches it if need be."""
        raise NotImplementedError

    def apply_protocol(self, rows: Iterable[Row], split: str) -> Iterable[Row]:
        """Marks the rows that the protocol drops, be they the publisher's or from `splits/`."""
        return rows

    def identify(self, path: PurePosixPath) -> str | None:
        """Which of `files` a path in the benchmark's folder, or in an archive, stands for."""
        return path.name if any(path.name in names for names in self.files.values()) else None

    def read_split(self, name: str) -> Split:
        if name == "test" or "dev" in self.files or "dev" in self._replacements:
            return self._read(name)
        return self._train_and_dev[name]

    def full_size(self, name: str) -> int | None:
        size = self.size_before_limit(name)
        if name == "train" and "dev" not in self.files:
            size += self.size_before_limit("dev")
            if "dev" in self._replacements and self.size_before_limit(name) in self.sizes[name]:
                size = self.size_before_limit(name)
        return super().full_size(name) if size in self.sizes.get(name, [size]) else self.sizes[name][0]

    @cached_property
    def store(self) -> BenchmarkStore:
        first, second = (self.mirrors(), self.downloads) if self.mirrors_first else (self.downloads, self.mirrors())
        downloads = [*first, *second] if self.may_download else []
        return BenchmarkStore(self.name, self.identify, downloads, self.how_to_get)

    def mirrors(self) -> list[Download]:
        """The benchmark's rows of `mirrors.tsv`. A file in several parts has a further column for each."""
        table = (resources.files("pairzoo.datamodules") / "mirrors.tsv").read_text(encoding="utf-8")
        rows = (line.split("\t") for line in table.splitlines()[1:])
        return [
            Download(url, None, [file], f"sha256:{sha256}" if sha256 != "-" else None, tuple(more_parts))
            for benchmark, file, sha256, url, *more_parts in rows
            if benchmark == self.name
        ]

    @cached_property
    def _replacements(self) -> dict[str, list[Path]]:
        folder = self.store.folder / "splits"
        return split_files(folder) if folder.is_dir() else {}

    @cached_property
    def _train_and_dev(self) -> dict[str, Split]:
        return hold_out(self._read("train"), ["dev"], self.task, keep_groups=False)

    def _read(self, name: str) -> Split:
        self._show_terms()
        if name in self._replacements:
            rows = (row for path in self._replacements[name] for row in file_rows(path))
        else:
            rows = (row for file in self.files[name] for row in self.read_rows(file))
        return to_split(self.apply_protocol(rows, name), self.task)

    def _show_terms(self) -> None:
        """Once per cache folder, or every time if that cannot be written."""
        if is_hidden():  # or they would count as shown, though nobody saw them
            return
        with contextlib.suppress(UserError, OSError):
            marker = cache_folder("terms") / self.name
            if marker.exists():
                return
            marker.touch()
        note(f"{self.name}: {self.terms}")
