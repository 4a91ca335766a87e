"""A Hugging Face model as a word encoder: it reads the pair jointly, and its pieces are pooled to words."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pairzoo.data.batch import Featurizer, PairBatch, padded
from pairzoo.encoder import Encoded, WordEncoder
from pairzoo.errors import UserError, python_command, require
from pairzoo.parsing import Parse

from .cpu_layers import speed_up

_NO_WORD = -1


class WordPieces(Featurizer):
    """Tokenises the parser's words, and notes which word each piece belongs to."""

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

    def _pieces(self, a: Sequence[Parse], b: Sequence[Parse]) -> list[np.ndarray]:
        """For each pair, [pieces, 4]: the piece's id, its segment, and its word in a or in b."""
        words_a, words_b = [parse.words for parse in a], [parse.words for parse in b]
        tables = []
        for encoding in self.tokenizer(words_a, words_b, is_split_into_words=True, verbose=False).encodings:
            origins = list(zip(encoding.sequence_ids, encoding.word_ids, strict=True))
            words = [[word if text == side else _NO_WORD for text, word in origins] for side in (0, 1)]
            tables.append(np.array([encoding.ids, encoding.type_ids, *words], dtype=np.int64).T)
        return tables

    def _fitted(self, pieces: np.ndarray) -> np.ndarray:
        """Makes room by dropping the deepest pieces of the longest words, so that every word keeps its place."""
        if len(pieces) <= self.capacity:
            return pieces
        place = np.arange(len(pieces))
        words = pieces[:, 2:]
        continues = np.r_[False, (words[1:] == words[:-1]).all(1)] & (words != _NO_WORD).any(1)
        depth = place - np.maximum.accumulate(np.where(continues, 0, place))
        return pieces[np.sort(np.argsort(depth, kind="stable")[: int(self.capacity)])]


class TransformerEncoder(WordEncoder):
    """A word's vector is the mean of its pieces'; the pair's is the first piece's, BERT's [CLS]."""

    def __init__(self, name: str, max_words: int, pretrained: bool = True) -> None:
        super().__init__()
        self.name = name
        self.tokenizer, self.model = tokenizer, _ = _load(name, pretrained)
        if getattr(self.model, "pooler", None) is not None:
            self.model.pooler = None  # unused parameters break DDP
        speed_up(self.model)
        self.model.train()  # from_pretrained returns eval mode, and Lightning would keep it: no dropout
        self.reads_segments = getattr(self.model.config, "type_vocab_size", 0) > 1
        self.width = self.pair_width = self.model.config.hidden_size

        capacity = min(tokenizer.model_max_length, getattr(self.model.config, "max_position_embeddings", 512))
        longest = (capacity - tokenizer.num_special_tokens_to_add(pair=True)) // 2
        require(
            max_words <= longest,
            f"{name} reads {capacity} word pieces at most. Set --data.max_words to {longest} or less.",
        )
        self.featurizer = WordPieces(tokenizer, capacity)

    def freeze_word_pieces(self) -> None:
        self.model.get_input_embeddings().requires_grad_(False)

    def save(self, folder: Path) -> dict[str, str | None]:
        self.model.config.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        return super().save(folder)

    def forward(self, batch: PairBatch) -> Encoded:
        inputs = ["input_ids", "attention_mask", *(["token_type_ids"] if self.reads_segments else [])]
        pieces = self.model(**{name: batch.features[name] for name in inputs}).last_hidden_state
        return Encoded(
            a=_mean_by_word(pieces, batch.features["words_a"], batch.a.mask.shape[1]),
            b=_mean_by_word(pieces, batch.features["words_b"], batch.b.mask.shape[1]),
            pair=pieces[:, 0],
        )


def _mean_by_word(pieces: Tensor, word_of_piece: Tensor, words: int) -> Tensor:
    members = word_of_piece[:, None] == torch.arange(words, device=pieces.device)[:, None]  # [B, T, pieces]
    return (members.to(pieces.dtype) / members.sum(-1, keepdim=True).clamp(min=1)) @ pieces


def _load(name: str, pretrained: bool) -> tuple[Any, Any]:
    """From the disk if it is there, so that a prepared run needs no network."""
    from transformers import AutoConfig, AutoModel, AutoTokenizer
    from transformers.utils import logging

    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # its threads would compete with torch's
    logging.set_verbosity_error()
    logging.disable_progress_bar()

    def load(**where: bool) -> tuple[Any, Any]:
        safely: dict[str, Any] = {"dtype": torch.float32, "trust_remote_code": False}
        if pretrained:
            model = AutoModel.from_pretrained(name, **safely, **where)
        else:  # a run's checkpoint brings the weights
            model = AutoModel.from_config(AutoConfig.from_pretrained(name, **safely, **where), **safely)
        # RoBERTa needs a space before each split word. A "[SEP]" in a user's text stays text.
        options = {"add_prefix_space": True, "split_special_tokens": True, "trust_remote_code": False}
        tokenizer = AutoTokenizer.from_pretrained(name, **options, **where)
        if len(tokenizer) <= len(tokenizer.all_special_ids):  # what transformers builds from no files
            raise OSError("it has no tokenizer files")
        return tokenizer, model

    try:
        return load(local_files_only=True)
    except (OSError, ValueError):
        if not pretrained:
            raise
    try:
        return load()
    except (OSError, ValueError) as error:
        prepare = ["pairzoo", "prepare", "--model", "isg", "--data", "probe", "--model.encoder", name]
        raise UserError(
            f"Cannot load the encoder {name!r}: {str(error).splitlines()[0]}\n"
            "Check the name on huggingface.co, or give a model's folder with --model.encoder. "
            "For an offline run, fetch it first, with a network:\n"
            f"  {python_command(*prepare)}"
        ) from error
