"""Defines the featurizers that split texts into a transformer's word pieces (subword tokens).

Their `tokenizer` is one of transformers or, in an export, a `StoredTokenizer`.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .featurizer import Featurizer, padded_array
from .parse import Parse

_NO_WORD = -1
_MAYBE_UNKNOWN = re.compile(r"[^ -~]|\S{100}")  # a tokenizer can spell any other word, letter by letter


class Tokenising(Featurizer):
    """The base class of the featurizers that hold a transformer's tokenizer."""

    joins_texts = reads_text = True

    def __init__(self, tokenizer: Any, capacity: int) -> None:
        self.tokenizer, self.capacity = tokenizer, capacity

    def overflows(self, a: Parse, b: Parse) -> bool:
        return len(self.tokenizer(self.texts([a]), self.texts([b]), verbose=False).input_ids[0]) > self.capacity

    def texts(self, parses: Sequence[Parse]) -> list[str]:
        return self.prepared([parse.text for parse in parses])

    def prepared(self, texts: Sequence[str]) -> list[str]:
        """Return the texts as the tokenizer must get them."""
        return list(texts)

    def unknown_share(self, words: Sequence[str]) -> float:
        ids = self.tokenizer(self.prepared([" ".join(words)]), add_special_tokens=False, verbose=False).input_ids[0]
        return ids.count(self.tokenizer.unk_token_id) / max(len(ids), 1)

    def unknown_parts(self, text: str) -> list[str]:
        if not _MAYBE_UNKNOWN.search(text):
            return []
        (text,), unknown = self.prepared([text]), self.tokenizer.unk_token_id
        (pieces,) = self.tokenizer([text], verbose=False).encodings
        places = zip(pieces.ids, pieces.offsets, strict=True)
        return [text[start:end] for piece, (start, end) in places if piece == unknown and start < end]


class TextPieces(Tokenising):
    """A featurizer that tokenises a pair as it was written, and finds each piece's words by their character offsets.

    A piece belongs to the words from `words_a` to `last_words_a` of the first text, and likewise in the second. They
    differ where one piece covers several words, as "cannot" covers "can" and "not". Both are -1 for a piece of no word.
    """

    def arrays(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, np.ndarray]:
        encodings = self.tokenizer(self.texts(a), self.texts(b), truncation=True, max_length=self.capacity).encodings
        tables = []
        for pieces, *parses in zip(encodings, a, b, strict=True):
            columns = [pieces.ids, pieces.type_ids]
            for side, parse in enumerate(parses):
                columns += _covered_words(pieces, side, parse.spans())
            tables.append(np.array(columns, dtype=np.int64).T)
        return _model_inputs(tables, ["words_a", "last_words_a", "words_b", "last_words_b"], self.tokenizer)


def _covered_words(pieces: Any, side: int, spans: np.ndarray) -> list[np.ndarray]:
    """Return the first and the last word that each piece overlaps. A piece of spaces belongs to the next word."""
    starts, ends = np.array(pieces.offsets).T
    first = np.searchsorted(spans[:, 1], starts, side="right")
    last = np.maximum(np.searchsorted(spans[:, 0], ends) - 1, first)
    has_word = (np.array(pieces.sequence_ids) == side) & (first < len(spans))
    return [np.where(has_word, words, _NO_WORD) for words in (first, last)]


def _model_inputs(tables: Sequence[np.ndarray], names: Sequence[str], tokenizer: Any) -> dict[str, np.ndarray]:
    """Pad a table for each pair, whose columns are a piece's id, its segment, and then those in `names`."""
    ids, segments, *others = np.moveaxis(padded_array(tables, fill=_NO_WORD), -1, 0)
    real = ids != _NO_WORD
    return {
        "input_ids": np.where(real, ids, tokenizer.pad_token_id or 0),
        "token_type_ids": segments * real,
        "attention_mask": real,
        **dict(zip(names, others, strict=True)),
    }


class WordPieces(Tokenising):
    """A featurizer that splits each of the parser's words into pieces, as the runs of release 0.1 need."""

    def arrays(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, np.ndarray]:
        tables = [self._fitted(table) for table in self._pieces(a, b)]
        arrays = _model_inputs(tables, ["words_a", "words_b"], self.tokenizer)
        return arrays | {"last_words_a": arrays["words_a"], "last_words_b": arrays["words_b"]}

    def overflows(self, a: Parse, b: Parse) -> bool:
        return len(self._pieces([a], [b])[0]) > self.capacity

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


class JoinedTexts(Tokenising):
    """A featurizer that gives a model the inputs of its own tokenizer for a pair, and truncates the longer text first.

    Args:
        prompt: What the model expects before each text.
        lowers: Whether the model expects lower case, although its tokenizer keeps capitals.
    """

    reads_words = False

    def __init__(self, tokenizer: Any, capacity: int, prompt: str = "", lowers: bool = False) -> None:
        super().__init__(tokenizer, capacity)
        self.prompt, self.lowers = prompt, lowers

    def prepared(self, texts: Sequence[str]) -> list[str]:
        return [(self.prompt + text).lower() if self.lowers else self.prompt + text for text in texts]

    def arrays(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, np.ndarray]:
        return self.tokenised([parse.text for parse in a], [parse.text for parse in b])

    def tokenised(self, *texts: list[str]) -> dict[str, np.ndarray]:
        """Return the model's inputs for one list of texts, or for two lists that form pairs."""
        options = {"truncation": True, "max_length": self.capacity, "padding": True, "return_tensors": "np"}
        return dict(self.tokenizer(*map(self.prepared, texts), **options).items())


class SeparateTexts(JoinedTexts):
    """A featurizer that tokenises each text alone. A text that several pairs share, as a question is, occurs once."""

    joins_texts = False

    def arrays(self, a: Sequence[Parse], b: Sequence[Parse]) -> dict[str, np.ndarray]:
        features = {}
        for side, parses in {"a": a, "b": b}.items():
            texts = [parse.text for parse in parses]
            places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
            features[side] = np.array([places[text] for text in texts])
            features |= {f"{side}.{name}": x for name, x in self.tokenised(list(places)).items()}
        return features

    def overflows(self, a: Parse, b: Parse) -> bool:
        return max(map(len, self.tokenizer(self.texts([a, b]), verbose=False).input_ids)) > self.capacity
