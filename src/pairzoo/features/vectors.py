"""This module holds tables of static word vectors.

The tables are memory-mapped, so the data loader's workers share them. A run does not store a copy of them.
"""

import hashlib
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import require
from ..parsing.pipeline import pipeline_folder
from ..parsing.vocabulary import vector_rows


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
