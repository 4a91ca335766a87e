"""Holds tables of static word vectors: spaCy's, those of a GloVe, word2vec or fastText file, and torchtext's.

The tables are memory-mapped, so the data loader's workers share them. A file or a download is converted once into a
binary file in the cache. A run does not store a copy of them.
"""

import hashlib
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from filelock import FileLock

from ..errors import UserError, nearest, python_command, require
from ..files import cache_folder, replacing
from ..io.text_file import TextFile
from ..output.console import progress
from .pipeline import pipeline_folder, vector_rows

TORCHTEXT_NAME = re.compile(r"(glove|fasttext)\.[\w.]+\.\d+d")

_Entries = Iterable[tuple[str, np.ndarray]]
_DECIMAL = re.compile(r"[+-]?\d*\.\d+(e[+-]?\d+)?", re.IGNORECASE)
_REMEDY = "Give a text file with a word and its numbers on each line."


class Vectors:
    """The base class of a table of word vectors, which is a `.npy` matrix and a way to find each word's row.

    `name` is the value of `--model.encoder` that selects the table.
    """

    finds_symbols = True
    """Whether words that are also spaCy symbols, such as "number", are found. Older weights were trained without."""

    def __init__(self, name: str, matrix_file: Path) -> None:
        self.name, self.matrix_file = name, matrix_file

    @cached_property
    def matrix(self) -> np.ndarray:
        return np.asarray(np.load(self.matrix_file, mmap_mode="r"))  # an ndarray indexes faster than a memmap

    @property
    def fingerprint(self) -> str:
        """A hash of the vectors, with which `pairzoo.load` detects that they have changed since training."""
        raise NotImplementedError

    def row(self, word: str) -> int | None:
        """Return the word's row in `matrix`, or None if the word has no vector."""
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        # A worker opens the files itself.
        return {"name": self.name, "matrix_file": self.matrix_file, "finds_symbols": self.finds_symbols}


class SpacyVectors(Vectors):
    """The word vectors of a spaCy pipeline, which are read from its files without loading the pipeline."""

    def __init__(self, pipeline: str) -> None:
        super().__init__("spacy", pipeline_folder(pipeline).absolute() / "vocab" / "vectors")
        require(
            self.matrix_file.exists() and self.matrix.size > 0 and bool(self._rows),
            f"The spaCy pipeline {pipeline!r} has no table of word vectors. "
            "Choose a larger one with --data.parser, or other vectors with --model.encoder.",
        )

    @property
    def fingerprint(self) -> str:
        return _digest(self.matrix_file, self.matrix_file.stat().st_mtime_ns)

    @cached_property
    def _rows(self) -> dict[int, int]:
        return vector_rows(self.matrix_file.parents[1])

    @cached_property
    def _strings(self) -> Any:
        import spacy.strings

        return spacy.strings

    def row(self, word: str) -> int | None:
        key = self._strings.get_string_id if self.finds_symbols else self._strings.hash_string
        return self._rows.get(key(word))


@lru_cache
def _digest(path: Path, modified: int) -> str:
    """Return a hash of the file. `modified` is only part of the cache key, so that a changed file is hashed again."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


class ConvertedVectors(Vectors):
    """Word vectors that were converted into a `.npy` matrix and a `.words` file beside it.

    If a word occurs twice, its first vector is used.
    """

    @cached_property
    def index(self) -> list[str]:
        """The lines of the `.words` file, which are the fingerprint and then the word of each row."""
        return self.matrix_file.with_suffix(".words").read_bytes().decode().split("\n")

    @property
    def fingerprint(self) -> str:
        return self.index[0]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(self.index[:0:-1], reversed(range(len(self.matrix))), strict=True))

    def row(self, word: str) -> int | None:
        return self._rows.get(word)

    def is_whole(self) -> bool:
        """Return whether both files can be read, and have as many words as rows."""
        try:
            return len(self.matrix) == len(self.index) - 1
        except (OSError, ValueError, EOFError):
            return False

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() if self.matrix_file.name else vars(self)  # vectors in memory have no file


def file_vectors(path: Path) -> Vectors:
    """Return the vectors in a text file. It is converted again only if its path, size or modification time changes."""
    require(path.is_file(), f"There is no vector file {path}. Check --model.encoder.")
    require(path.suffix not in (".bin", ".zip"), f"{path} is binary or zipped. {_REMEDY}")
    state = path.stat()
    identity = f"{path.resolve()} {state.st_size} {state.st_mtime_ns}"
    return _converted(str(path.absolute()), identity, lambda: _read(path))


def torchtext_vectors(name: str) -> Vectors:
    """Return the vectors with a torchtext name such as `glove.840B.300d`, and download them if necessary."""
    return _converted(name, f"torchtext {name}", lambda: _from_torchtext(name))


def _converted(name: str, identity: str, entries: Callable[[], _Entries]) -> Vectors:
    """Return the cached vectors with this `identity`, and convert `entries()` first if they are missing or damaged.

    If the cache is not writable, the vectors are converted in memory.
    """
    file_name = f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.npy"
    try:
        vectors = ConvertedVectors(name, cache_folder("vectors") / file_name)
        if vectors.is_whole():
            return vectors
        path = vectors.matrix_file
        lock = FileLock(path.with_suffix(".lock")).acquire()
    except (UserError, OSError):  # a service may have no writable disk
        vectors, content = ConvertedVectors(name, Path()), io.BytesIO()
        vectors.index = _write(entries(), content)
        vectors.matrix = np.load(io.BytesIO(content.getvalue()))
        return vectors
    with lock:
        if not ConvertedVectors(name, path).is_whole():
            with replacing(path) as draft, draft.open("wb") as file:  # the matrix must appear last
                index = _write(progress(entries(), desc=f"Reading {Path(name).name}", unit=" words"), file)
                path.with_suffix(".words").write_bytes("\n".join(index).encode())
    return ConvertedVectors(name, path)


def _write(entries: _Entries, file: IO[bytes]) -> list[str]:
    """Write the vectors to `file` as a `.npy` matrix, and return a list of their fingerprint and their words.

    The rows are written one at a time, so that GloVe's 2.6 GB are never held in memory.
    """
    words: list[str] = []
    digest, header = hashlib.sha256(), {"descr": "<f4", "fortran_order": False}
    for word, vector in entries:
        if not words:  # NumPy pads the header, so that the row count can grow in place
            np.lib.format.write_array_header_1_0(file, header | {"shape": (0, len(vector))})
        words.append(word)
        file.write(row := vector.astype("<f4").tobytes())
        digest.update(word.encode() + row)
    file.seek(0)
    np.lib.format.write_array_header_1_0(file, header | {"shape": (len(words), len(vector))})
    return [digest.hexdigest()[:16], *words]


def _read(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each word of a vector file with its vector.

    Each line is split from its end, because a word may contain spaces.
    """
    lines = ((number, line.replace("\t", " ").rstrip(" ")) for number, line in TextFile(path).lines() if line.strip())
    head = list(itertools.islice(lines, 20))
    header = re.fullmatch(r"(\d+) (\d+)", head[0][1]) if head else None
    head = head[1:] if header else head
    require(bool(head), f"{path} holds no vectors. {_REMEDY}")
    widths = [_trailing_numbers(line) for _, line in head]
    width = int(header[2]) if header else max(sorted(set(widths)), key=widths.count)
    count = 0
    for count, (number, line) in enumerate(itertools.chain(head, lines), 1):  # noqa: B007 (used below)
        word, *numbers = line.rsplit(" ", width)
        try:
            vector = np.array(numbers, dtype=np.float32)
        except ValueError:
            vector = np.empty(0, np.float32)
        has_too_many = " " in word and _DECIMAL.fullmatch(word.rpartition(" ")[2])
        if not width or len(vector) != width or has_too_many or not np.isfinite(vector).all():
            raise UserError(f"{path}, line {number}: expected a word and {width or 'its'} numbers. {_REMEDY}")
        yield word, vector
    if header and count != int(header[1]):
        raise UserError(f"{path}, line 1: it announces {header[1]} words, but has {count}. Mend or delete that line.")


def _trailing_numbers(line: str) -> int:
    fields = reversed(line.split(" ")[1:])
    return sum(1 for _ in itertools.takewhile(re.compile(r"[+-]?[\d.]+(e[+-]?\d+)?", re.I).fullmatch, fields))


def _from_torchtext(name: str) -> _Entries:
    try:
        from torchtext.vocab import pretrained_aliases
    except (ImportError, OSError) as error:
        raise UserError(
            f"{name} needs torchtext 0.6.0, the last that loads on current torch. Install it with:\n"
            f"  {python_command('pip', 'install', 'torchtext==0.6.0', 'six')}\nor give the vectors' text file."
        ) from error
    require(name in pretrained_aliases, f"torchtext has no vectors {name!r}.{nearest(name, pretrained_aliases)}")
    own = Path(".vector_cache")  # torchtext's default, which may hold a download already
    folder = own if own.is_dir() else cache_folder("torchtext")
    try:
        vectors = pretrained_aliases[name](cache=str(folder))
    except (OSError, RuntimeError, ValueError) as error:
        raise UserError(
            f"torchtext cannot fetch {name}: {error}. Put its text file in {folder}, or give that file's path."
        ) from error
    return zip(vectors.itos, vectors.vectors.numpy(), strict=True)


def is_vector_file(path: Path) -> bool:
    return path.is_file() or path.suffix in (".txt", ".vec", ".gz")


def is_static(encoder: str) -> bool:
    """Return whether a value of `--model.encoder` names static vectors, and not a transformer."""
    return encoder == "spacy" or is_vector_file(Path(encoder).expanduser()) or bool(TORCHTEXT_NAME.fullmatch(encoder))
