"""This module turns a Hugging Face model into a word encoder.

The model reads both texts as one sequence of word pieces (subword tokens), which are then averaged into words. In
shapes, B is the number of pairs and T is the padded length of a text in words.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pairzoo.data.batch import Featurizer, PairBatch, padded
from pairzoo.encoder import Encoded
from pairzoo.errors import require
from pairzoo.parsing import Parse

from .pretrained import PretrainedEncoder, unknown_piece_share

_NO_WORD = -1


class WordPieces(Featurizer):
    """A featurizer that splits the parser's words into pieces, and records which word each piece belongs to."""

    joins_texts = True

    def __init__(self, tokenizer: Any, capacity: int) -> None:
        self.tokenizer, self.capacity = tokenizer, capacity

    def __call__(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, Tensor]:
        pieces = [self._fitted(table) for table in self._pieces(a, b)]
        ids, segments, words_a, words_b = padded(pieces, fill=_NO_WORD).unbind(-1)
        real = ids != _NO_WORD
        return {
            "input_ids": ids.masked_fill(~real, self.tokenizer.pad_token_id or 0),
            "token_type_ids": segments * real,
            "attention_mask": real,
            "words_a": words_a,
            "words_b": words_b,
        }

    def overflows(self, a: Parse, b: Parse) -> bool:
        return len(self._pieces([a], [b])[0]) > self.capacity

    def unknown_share(self, words: Sequence[str]) -> float:
        return unknown_piece_share(self.tokenizer, words)

    def _pieces(self, a: Sequence[Parse], b: Sequence[Parse]) -> list[np.ndarray]:
        """Return a table [pieces, 4] for each pair.

        Its columns are the piece's id, its segment, its word's index in `a`, and its word's index in `b`. An index is
        `_NO_WORD` if the piece is not part of that text.
        """
        words_a, words_b = [parse.words for parse in a], [parse.words for parse in b]
        tables = []
        for encoding in self.tokenizer(words_a, words_b, is_split_into_words=True, verbose=False).encodings:
            origins = list(zip(encoding.sequence_ids, encoding.word_ids, strict=True))
            words = [[word if text == side else _NO_WORD for text, word in origins] for side in (0, 1)]
            tables.append(np.array([encoding.ids, encoding.type_ids, *words], dtype=np.int64).T)
        return tables

    def _fitted(self, pieces: np.ndarray) -> np.ndarray:
        """Truncate a pair's table of pieces to the capacity, by dropping the last pieces of the longest words.

        Unlike truncation at the end of the sequence, this leaves every word at least its first piece.
        """
        if len(pieces) <= self.capacity:
            return pieces
        place = np.arange(len(pieces))
        words = pieces[:, 2:]
        continues = np.r_[False, (words[1:] == words[:-1]).all(1)] & (words != _NO_WORD).any(1)
        depth = place - np.maximum.accumulate(np.where(continues, 0, place))
        return pieces[np.sort(np.argsort(depth, kind="stable")[: int(self.capacity)])]


class TransformerEncoder(PretrainedEncoder):
    """A word encoder that runs a transformer over both texts together.

    A word's vector is the mean of its pieces' vectors. The pair's vector is that of the first piece, which is [CLS] in
    BERT.
    """

    is_contextual = True

    def __init__(self, name: str, max_words: int, pretrained: bool = True) -> None:
        super().__init__(name, pretrained)
        self.reads_segments = getattr(self.model.config, "type_vocab_size", 0) > 1
        longest = (self.capacity - self.tokenizer.num_special_tokens_to_add(pair=True)) // 2
        require(
            max_words <= longest or not pretrained,  # a finished run's max_words can no longer be changed
            f"{name} reads {self.capacity} word pieces at most. Set --data.max_words to {longest} or less.",
        )
        self.featurizer = WordPieces(self.tokenizer, self.capacity)

    def forward(self, batch: PairBatch) -> Encoded:
        inputs = ["input_ids", "attention_mask", *(["token_type_ids"] if self.reads_segments else [])]
        pieces = self.model(**{name: batch.features[name] for name in inputs}).last_hidden_state
        return Encoded(*_as_words(pieces, batch), pair=pieces[:, 0])

    def without_context(self, batch: PairBatch) -> tuple[Tensor, Tensor]:
        """Return the mean input embedding of each word's pieces, before positions are added."""
        return _as_words(self.model.get_input_embeddings()(batch.features["input_ids"]), batch)


def _as_words(pieces: Tensor, batch: PairBatch) -> tuple[Tensor, Tensor]:
    return (
        _mean_by_word(pieces, batch.features["words_a"], batch.a.mask.shape[1]),
        _mean_by_word(pieces, batch.features["words_b"], batch.b.mask.shape[1]),
    )


def _mean_by_word(pieces: Tensor, word_of_piece: Tensor, words: int) -> Tensor:
    members = word_of_piece[:, None] == torch.arange(words, device=pieces.device)[:, None]  # [B, T, pieces]
    return (members.to(pieces.dtype) / members.sum(-1, keepdim=True).clamp(min=1)) @ pieces
