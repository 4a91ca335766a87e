"""This module turns a Hugging Face model into a word encoder.

The model reads both texts as one sequence of word pieces (subword tokens), which are then averaged into words. In
shapes, B is the number of pairs and T is the padded length of a text in words.
"""

from contextlib import nullcontext

import torch
from torch import Tensor

from pairzoo.data.batch import PairBatch
from pairzoo.encoder import Encoded
from pairzoo.text.schema import Schema
from pairzoo.text.word_pieces import TextPieces, WordPieces

from .first_piece import allow_first_piece_only, first_piece_only
from .pretrained import PretrainedEncoder


class TransformerEncoder(PretrainedEncoder):
    """A word encoder that runs a transformer over both texts together.

    A word's vector is the mean of the vectors of the pieces that overlap it. The pair's vector is that of the first
    piece, which is [CLS] in BERT.
    """

    is_contextual = True

    def __init__(self, name: str, schema: Schema) -> None:
        splits_words = schema.transformer_input == "words"
        super().__init__(name, not schema.saved_encoder, raw_text=not splits_words)
        self.reads_segments = getattr(self.model.config, "type_vocab_size", 0) > 1
        self.featurizer = (WordPieces if splits_words else TextPieces)(self.tokenizer, self.capacity)
        allow_first_piece_only(self.model)

    def forward(self, batch: PairBatch) -> Encoded:
        pieces = self.pieces(batch)
        return Encoded(*_as_words(pieces, batch), pair=pieces[:, 0])

    def pair_vector(self, batch: PairBatch) -> Tensor:
        with nullcontext() if self.training else first_piece_only():
            return self.pieces(batch)[:, 0]

    def pieces(self, batch: PairBatch) -> Tensor:
        """Return the last layer's vector of each word piece, [B, pieces, width]."""
        inputs = ["input_ids", "attention_mask", *(["token_type_ids"] if self.reads_segments else [])]
        return self.model(**{name: batch.features[name] for name in inputs}).last_hidden_state

    def without_context(self, batch: PairBatch) -> tuple[Tensor, Tensor]:
        """Return the mean input embedding of each word's pieces, before positions are added."""
        return _as_words(self.model.get_input_embeddings()(batch.features["input_ids"]), batch)


def _as_words(pieces: Tensor, batch: PairBatch) -> tuple[Tensor, Tensor]:
    return (
        _mean_by_word(pieces, batch.features["words_a"], batch.features["last_words_a"], batch.a.mask.shape[1]),
        _mean_by_word(pieces, batch.features["words_b"], batch.features["last_words_b"], batch.b.mask.shape[1]),
    )


def _mean_by_word(pieces: Tensor, first_word: Tensor, last_word: Tensor, words: int) -> Tensor:
    word = torch.arange(words, device=pieces.device)[:, None]
    members = (first_word[:, None] <= word) & (word <= last_word[:, None])  # [B, T, pieces]
    return (members.to(pieces.dtype) / members.sum(-1, keepdim=True).clamp(min=1)) @ pieces
