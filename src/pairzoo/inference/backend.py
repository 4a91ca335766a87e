"""Defines what a `Predictor` needs of the engine that does its arithmetic, which is torch or ONNX Runtime."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..errors import UserError
from ..text.featurizer import Featurizer
from ..text.packed import PackedPairs
from ..text.parse import Parse
from ..text.schema import Schema

if TYPE_CHECKING:
    from ..matcher import Matcher


class Backend(ABC):
    """A backend turns parsed pairs into NumPy arrays of probabilities. Several threads can share it."""

    matcher: "Matcher | None" = None
    """The torch module, which an export lacks."""
    embeds = False
    """Whether it has `embed` and `compare`, as a bi-encoder does."""
    runs_beside_parser = False
    """Whether it gains from scoring some pairs while the parser, which uses one core, works on the next."""

    def __init__(self, schema: Schema, featurizer: Featurizer, reads_syntax: bool, needs_trees: bool) -> None:
        self.schema, self.featurizer = schema, featurizer
        self.reads_syntax, self.needs_trees = reads_syntax, needs_trees
        self.tokenizer_lock = threading.Lock()

    @property
    def device(self) -> str:
        return "cpu"

    def packed(self, parses: Sequence[tuple[bytes, bytes]]) -> PackedPairs:
        """Return pairs of packed parses in the form that `probabilities` takes."""
        with self.tokenizer_lock:
            return PackedPairs(parses, self.featurizer, self.schema)

    def text_of(self, packed: bytes) -> str:
        """Return the text that `embed` takes for a packed parse, truncated as it is in a pair."""
        return Parse.packed_text(packed) or " ".join(Parse.packed_words(packed)[: self.schema.max_words])

    def unknown_parts(self, text: str) -> list[str]:
        """Return the parts of a text that become the encoder's unknown token."""
        with self.tokenizer_lock:
            return self.featurizer.unknown_parts(text)

    def unreadable(self, text: str, name: str) -> UserError | None:
        """Return an error that calls the text `name`, if most of it is unknown to the encoder."""
        with self.tokenizer_lock:
            if self.featurizer.cannot_read(text):
                return UserError(f"the encoder does not know most of {name}. Use a model for its language")
        return None

    @abstractmethod
    def probabilities(self, pairs: PackedPairs, batch_size: int | None = None) -> np.ndarray:
        """Return the probabilities [pairs, outputs]. Without `batch_size`, batches depend on the texts' lengths."""

    @abstractmethod
    def embed(self, texts: Sequence[str], batch_size: int | None = None) -> np.ndarray:
        """Return a vector for each text, [texts, width]. It is not scaled to unit length."""

    @abstractmethod
    def compare(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Return the probabilities for pairs of vectors from `embed`."""
