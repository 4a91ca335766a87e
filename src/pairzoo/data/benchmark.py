"""Defines the base classes of the published benchmarks and of the challenge sets."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from importlib import resources
from pathlib import Path, PurePosixPath

from ..errors import UserError
from ..files import cache_folder
from ..io.download import Download
from ..io.formats import json_value
from ..io.rows import file_rows, to_split
from ..io.split_files import split_files
from ..io.store import BenchmarkStore
from ..io.text_file import TextFile
from ..output.console import is_hidden, note
from ..records import Row, Split
from .holdout import hold_out
from .module import PairDataModule


class Benchmark(PairDataModule):
    """A `Benchmark` is a data module for a published data set.

    It downloads the files, holds out a validation split if there is none, and reports a split of an unexpected size as
    partial. A subclass sets `name`, `task` and the attributes below, and implements `read_rows`.
    `datamodules/scitail.py` is an example.

    A user can replace any split by putting a file such as `train.jsonl` into `splits/` in the benchmark's folder.
    """

    is_public = True
    terms: str
    """The terms of use, and whom to cite."""
    files: Mapping[str, Sequence[str]]
    """The names of the publisher's files for each split. Without `dev`, a validation split is held out of `train`."""
    sizes: Mapping[str, Sequence[int]]
    """The accepted numbers of pairs in each published split, counted after the protocol has dropped its rows.

    Any other number marks a run as partial.
    """
    downloads: Sequence[Download] = ()
    """The sources to try, in order: the publisher's addresses, then copies of the publisher's archive.

    Mirrors of single files are listed in `datamodules/mirrors.tsv` instead.
    """
    mirrors_first: bool = False
    """Whether to try the mirrors before `downloads`. Set it if only the mirrors have checksums."""
    how_to_get: str | None = None
    """Instructions for getting the files by hand, which are shown if no source provides them."""

    def read_rows(self, file: str) -> Iterable[Row]:
        """Yield a `Row` for each pair in one of the publisher's files.

        Args:
            file: A name from `files`. `self.store.file(file)` returns its path, and downloads the file if necessary.
        """
        raise NotImplementedError

    def named_fields(self, file: str, names: Sequence[str]) -> Iterator[tuple[str, int, list[str]]]:
        """Yield `(source, line, fields)` for each row of a publisher's file, with the fields that have these names.

        The file is JSON Lines if its name ends with `.jsonl`. Any other is TSV with a header, in which `"` is an
        ordinary character. `source` and `line` are the first two arguments of a `Row`.

        Raises:
            UserError: If a row lacks one of the fields.
        """
        path = self.store.file(file)
        lines = ((number, line) for number, line in TextFile(path).lines() if line.strip())
        header = None if path.suffix == ".jsonl" else next(lines, (0, ""))[1].split("\t")
        for number, line in lines:
            try:
                row = dict(zip(header, line.split("\t"), strict=True)) if header else json_value(line, path, number)
                fields = [str(row[name]) for name in names]
            except (KeyError, TypeError, ValueError):
                raise UserError(
                    f"{path}, line {number}: this is no row of {self.name}, which has the fields {', '.join(names)}. "
                    "Put the publisher's file back, or delete this one to have it fetched again."
                ) from None
            yield f"{path}, line", number, fields

    def apply_protocol(self, rows: Iterable[Row], split: str) -> Iterable[Row]:
        """Mark the rows that the benchmark's protocol leaves out. By default, every row is kept.

        Args:
            rows: The rows of one split, either from the publisher's files or from a replacement in `splits/`.
            split: The name of that split.

        Returns:
            All the rows, with a reason in `Row.dropped` for those that are left out.
        """
        return rows

    def identify(self, path: PurePosixPath) -> str | None:
        """Return the name in `files` that a path corresponds to, or None if the file is not needed.

        The path lies in the benchmark's folder or inside an archive. By default, only its last part is compared.
        """
        return path.name if any(path.name in names for names in self.files.values()) else None

    def read_split(self, name: str) -> Split:
        if name not in ("train", "dev") or "dev" in self.files or "dev" in self._replacements:
            return self._read(name)
        return self._train_and_dev[name]

    def full_size(self, name: str) -> int | None:
        """Return the expected size of a partial split, or None if the split is complete.

        A split is partial if its size is not among `sizes`, or if `limit` reduced it. A validation split that was held
        out counts towards the size of the training split, and so does a fold that is used as the test split.
        """
        if self.folds and name == "test":
            return super().full_size(name)
        size = self.size_before_limit(name) + (self.size_before_limit("test") if self.folds and name == "train" else 0)
        if name == "train" and "dev" not in self.files:
            size += self.size_before_limit("dev")
            if "dev" in self._replacements and self.size_before_limit(name) in self.sizes[name]:
                size = self.size_before_limit(name)
        return super().full_size(name) if size in self.sizes.get(name, [size]) else self.sizes[name][0]

    @cached_property
    def store(self) -> BenchmarkStore:
        """Return the store that finds the benchmark's files, and downloads those that are missing."""
        first, second = (self.mirrors(), self.downloads) if self.mirrors_first else (self.downloads, self.mirrors())
        downloads = [*first, *second] if self.may_download else []
        return BenchmarkStore(self.name, self.identify, downloads, self.how_to_get)

    def mirrors(self) -> list[Download]:
        """Return the downloads that `mirrors.tsv` lists for this benchmark.

        If a file is served in several parts, its row has an extra column with the address of each further part.
        """
        table = (resources.files("pairzoo.datamodules") / "mirrors.tsv").read_text(encoding="utf-8")
        rows = (line.split("\t") for line in table.splitlines()[1:])
        return [
            Download(url, None, [file], f"sha256:{sha256}" if sha256 != "-" else None, tuple(more_parts))
            for benchmark, file, sha256, url, *more_parts in rows
            if benchmark == self.name
        ]

    @cached_property
    def _replacements(self) -> dict[str, list[Path]]:
        """Return the user's files in `splits/`, by the split that they replace."""
        folder = self.store.folder / "splits"
        return split_files(folder) if folder.is_dir() else {}

    @cached_property
    def _train_and_dev(self) -> dict[str, Split]:
        return hold_out(self._read("train"), ["dev"], self.task, keep_groups=False, share=self.holdout, exact=True)

    def _read(self, name: str) -> Split:
        self._show_terms()
        if name in self._replacements:
            rows = (row for path in self._replacements[name] for row in file_rows(path))
        else:
            rows = (row for file in self.files[name] for row in self.read_rows(file))
        return to_split(self.apply_protocol(rows, name), self.task)

    def _show_terms(self) -> None:
        """Print the terms of use once per cache folder, or every time if that folder is not writable."""
        if is_hidden():  # do not record the terms as shown when nobody can see them
            return
        with contextlib.suppress(UserError, OSError):
            marker = cache_folder("terms") / self.name
            if marker.exists():
                return
            marker.touch()
        note(f"{self.name}: {self.terms}")


class ChallengeSet(Benchmark):
    """A `ChallengeSet` is a benchmark that has only a test split, and scores runs that were trained on other data.

    Its task is `Entailment`, and each row's `group` names the published slices that the row belongs to.
    """

    split_names = ("test",)
    group_name = "slice"

    def check_trainable(self, ranks: int = 1) -> None:
        raise UserError(
            f"{self.name} is a challenge set, which has only test pairs. Train on entailment data such as snli, and "
            f"then run `pairzoo evaluate RUN --data {self.name}`."
        )

    def setup(self, stage: str) -> None:
        """Refuse a Lightning trainer, which would score a matcher without mapping its labels to this set's."""
        self.check_trainable()
