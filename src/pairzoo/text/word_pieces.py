"""Define the featurizers that split texts into a transformer's word pieces (subword tokens).

Their `tokenizer` is one of transformers or, in an export, a `StoredTokenizer`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .featurizer import Featurizer, padded_array
from .parse import Parse

_NO_WORD = -1


class WordPieces(Featurizer):
    """A featurizer that splits the parser's words into pieces, and records which word each piece belongs to."""

    joins_texts = True

    def __init__(self, tokenizer: Any, capacity: int) -> None:
        self.tokenizer, self.capacity = tokenizer, capacity

    def arrays(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, np.ndarray]:
        pieces = [self._fitted(table) for table in self._pieces(a, b)]
        ids, segments, words_a, words_b = np.moveaxis(padded_array(pieces, fill=_NO_WORD), -1, 0)
        real = ids != _NO_WORD
        return {
            "input_ids": np.where(real, ids, self.tokenizer.pad_token_id or 0),
            "token_type_ids": segments * real,
            "attention_mask": real,
            "words_a": words_a,
            "words_b": words_b,
        }

    def overflows(self, a: Parse, b: Parse) -> bool:
        return len(self._pieces([a], [b])[0]) > self.capacity

    def unknown_share(self, words: Sequence[str]) -> float:
        return _unknown_piece_share(self.tokenizer, words)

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


class JoinedTexts(Featurizer):
    """A featurizer that tokenises the two texts of a pair as one sequence, and truncates the longer one first."""

    joins_texts = True

    def __init__(self, tokenizer: Any, capacity: int) -> None:
        self.tokenizer, self.capacity = tokenizer, capacity

    def arrays(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, np.ndarray]:
        return self.tokenised(_texts(a), _texts(b))

    def tokenised(self, *texts: list[str]) -> dict[str, np.ndarray]:
        """Return the model's inputs for one list of texts, or for two lists that form pairs."""
        options = {"truncation": True, "max_length": self.capacity, "padding": True, "return_tensors": "np"}
        return dict(self.tokenizer(*texts, **options).items())

    def overflows(self, a: Parse, b: Parse) -> bool:
        return len(self.tokenizer(_texts([a]), _texts([b]), verbose=False).input_ids[0]) > self.capacity

    def unknown_share(self, words: Sequence[str]) -> float:
        return _unknown_piece_share(self.tokenizer, words)


class SeparateTexts(JoinedTexts):
    """A featurizer that tokenises each text alone. A text that several pairs share, as a question is, occurs once."""

    joins_texts = False

    def arrays(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, np.ndarray]:
        features = {}
        for side, texts in {"a": _texts(a), "b": _texts(b)}.items():
            places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
            features[side] = np.array([places[text] for text in texts])
            features |= {f"{side}.{name}": x for name, x in self.tokenised(list(places)).items()}
        return features

    def overflows(self, a: Parse, b: Parse) -> bool:
        return max(map(len, self.tokenizer(_texts([a, b]), verbose=False).input_ids)) > self.capacity


def _unknown_piece_share(tokenizer: Any, words: Sequence[str]) -> float:
    """Return the share of the words' pieces that are the tokenizer's unknown token."""
    ids = tokenizer(list(words), is_split_into_words=True, add_special_tokens=False, verbose=False).input_ids
    return ids.count(tokenizer.unk_token_id) / max(len(ids), 1)


def _texts(parses: Sequence[Parse]) -> list[str]:
    return [" ".join(parse.words) for parse in parses]
