"""This module scores many pairs that are drawn from one list of texts, without repeating the work for a text."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..output.console import note, progress
from ..records import Prediction
from .predictor import Predictor
from .shortlists import unit_length

_TEXTS_PER_BLOCK = 2000


class ListScorer:
    """A `ListScorer` scores pairs of cleaned texts, given by their rows. It parses and embeds each text only once.

    If the matcher has `embed` and `compare`, as a bi-encoder does, a pair is scored from its two embeddings.
    """

    def __init__(self, predictor: Predictor, texts: Sequence[str], batch_size: int | None = None) -> None:
        self.predictor, self.texts, self.batch_size = predictor, texts, batch_size
        self.scored = self.cut = 0
        self._parses: dict[str, bytes] = {}

    @cached_property
    def embeddings(self) -> np.ndarray:
        """The unit-length embedding of each text, [texts, width]."""
        vectors, is_cut = self._embedded
        if is_cut.any():
            note(f"{is_cut.sum():,} of {len(is_cut):,} texts were cut for embedding.")
        return unit_length(vectors)

    def predictions(self, pairs: np.ndarray) -> list[Prediction]:
        """Return what `Predictor.predict` does for each of these pairs of rows, [pairs, 2]."""
        if hasattr(self.predictor.matcher, "compare") and len(pairs):
            vectors, cut_texts = self._embedded
            probabilities = self.predictor.compared(vectors[pairs[:, 0]], vectors[pairs[:, 1]])
            is_cut = cut_texts[pairs].any(1)
        else:
            texts = [(self.texts[a], self.texts[b]) for a, b in pairs.tolist()]
            probabilities, is_cut = self.predictor.probabilities(texts, self.batch_size, parses=self._parses)
        self.scored, self.cut = self.scored + len(pairs), self.cut + int(is_cut.sum())
        rows = zip(self.predictor.task.decode(probabilities), is_cut, strict=True)
        return [row | {"cut": True} if cut else row for row, cut in rows]

    @cached_property
    def _embedded(self) -> tuple[np.ndarray, np.ndarray]:
        blocks = []
        with progress(total=len(self.texts), desc="Embedding", unit=" texts") as bar:
            for start in range(0, len(self.texts), _TEXTS_PER_BLOCK):
                texts = self.texts[start : start + _TEXTS_PER_BLOCK]
                blocks.append(self.predictor.vectors(texts, self.batch_size, self._parses))
                bar.update(len(texts))
        return np.concatenate([vectors for vectors, _ in blocks]), np.concatenate([is_cut for _, is_cut in blocks])
