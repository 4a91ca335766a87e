"""Write a featurizer into an export's folder, and read it back without transformers."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError
from .featurizer import Featurizer, padded_array
from .vectors import ConvertedVectors, SpacyVectors, Vectors
from .word_features import VectorLookup, WordOverlap
from .word_pieces import JoinedTexts, SeparateTexts, TextPieces, Tokenising, WordPieces

PIPELINE = "parser"
"""The subfolder of an export that holds its spaCy pipeline, if it needs one."""

_TOKENIZER, _MATRIX = "tokenizer.json", "vectors.npy"
_READING = ("reads_words", "prompt", "lowers")
_KINDS: dict[str, Any] = {
    "none": Featurizer,
    "word-overlap": WordOverlap,
    "vectors": VectorLookup,
    "text-pieces": TextPieces,
    "word-pieces": WordPieces,
    "joined-texts": JoinedTexts,
    "separate-texts": SeparateTexts,
}


def save_featurizer(featurizer: Featurizer, folder: Path) -> dict[str, Any]:
    """Write the featurizer's files, except a spaCy pipeline, and return the settings that `load_featurizer` needs.

    Raises:
        UserError: The featurizer is not one of pairzoo's own, or its tokenizer cannot be stored as data.
    """
    kind = next((name for name, cls in _KINDS.items() if type(featurizer) is cls), None)
    if kind is None:
        raise UserError(f"its featurizer {type(featurizer).__name__} is Python code, and an export holds no code")
    if isinstance(featurizer, VectorLookup):
        return {"kind": kind, **_save_vectors(featurizer.vectors, folder)}
    if not isinstance(featurizer, Tokenising):
        return {"kind": kind}
    tokenizer = featurizer.tokenizer
    if not hasattr(tokenizer, "backend_tokenizer") or tokenizer.padding_side != "right":
        raise UserError(f"its {type(tokenizer).__name__} has no tokenizer.json, or pads on the left")
    tokenizer.backend_tokenizer.save(str(folder / _TOKENIZER), pretty=False)
    settings = {name: getattr(tokenizer, name) for name in ("pad_token_id", "truncation_side")}
    reading = {name: getattr(featurizer, name) for name in _READING if hasattr(featurizer, name)}
    return {"kind": kind, "capacity": featurizer.capacity, "tokenizer": settings, **reading}


def load_featurizer(settings: dict[str, Any], folder: Path) -> Featurizer:
    cls = _KINDS[settings["kind"]]
    if "tokenizer" in settings:
        featurizer = cls(StoredTokenizer(folder / _TOKENIZER, **settings["tokenizer"]), settings["capacity"])
        vars(featurizer).update({name: settings[name] for name in _READING if name in settings})
        return featurizer
    if cls is not VectorLookup:
        return cls()
    vectors = (
        SpacyVectors(str(folder / PIPELINE)) if settings["in_pipeline"] else ConvertedVectors("", folder / _MATRIX)
    )
    vectors.finds_symbols = settings["finds_symbols"]
    return VectorLookup(vectors)


def _save_vectors(vectors: Vectors, folder: Path) -> dict[str, bool]:
    if isinstance(vectors, ConvertedVectors):
        np.save(folder / _MATRIX, vectors.matrix)
        (folder / _MATRIX).with_suffix(".words").write_bytes("\n".join(vectors.index).encode())
    elif not isinstance(vectors, SpacyVectors):
        raise UserError(f"its {type(vectors).__name__} is Python code, and an export holds no code")
    return {"in_pipeline": isinstance(vectors, SpacyVectors), "finds_symbols": vectors.finds_symbols}


class StoredTokenizer:
    """A `tokenizer.json` that answers the featurizers' calls as a tokenizer of transformers would.

    It stands in for that library, which takes seconds to import and loads torch.
    """

    def __init__(self, file: Path, pad_token_id: int | None, truncation_side: str) -> None:
        from tokenizers import Tokenizer

        self.backend: Any = Tokenizer.from_file(str(file))
        self.backend.no_padding()
        self.backend.encode_special_tokens = True  # a "[SEP]" in a user's text stays text
        self.pad_token_id, self.truncation_side = pad_token_id or 0, truncation_side

    @cached_property
    def unk_token_id(self) -> int | None:
        model = json.loads(self.backend.to_str())["model"]
        return self.backend.token_to_id(model["unk_token"]) if model.get("unk_token") else model.get("unk_id")

    def __call__(
        self, *texts: Any, is_split_into_words: bool = False, max_length: int | None = None, **_: Any
    ) -> "_Tokenised":
        if max_length is None:
            self.backend.no_truncation()
        else:
            self.backend.enable_truncation(max_length, direction=self.truncation_side)
        encodings = [self.backend.encode(*x, is_pretokenized=is_split_into_words) for x in zip(*texts, strict=True)]
        return _Tokenised(encodings, self.pad_token_id)


class _Tokenised:
    def __init__(self, encodings: Sequence[Any], pad_token_id: int) -> None:
        self.encodings, self.pad_token_id = encodings, pad_token_id

    @property
    def input_ids(self) -> list[list[int]]:
        return [encoding.ids for encoding in self.encodings]

    def items(self) -> list[tuple[str, np.ndarray]]:
        """Return the model's inputs by name, padded to a common length."""
        fields = [("input_ids", "ids", self.pad_token_id), ("token_type_ids", "type_ids", 0)]
        return [
            (name, padded_array([np.array(getattr(x, field), np.int64) for x in self.encodings], fill))
            for name, field, fill in [*fields, ("attention_mask", "attention_mask", 0)]
        ]
