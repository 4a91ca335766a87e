"""This module holds the encoders that give a Hugging Face model its texts as they were written.

The model's own tokenizer then sees the same text as in transformers, and the scores are the same too. These encoders
return no vectors for single words, so they need no parser.
"""

from contextlib import nullcontext

from torch import Tensor

from pairzoo.errors import require
from pairzoo.io.hub import model_file
from pairzoo.text.schema import Schema
from pairzoo.text.word_pieces import JoinedTexts, SeparateTexts

from ..layers.pooling import masked_max, masked_mean
from .first_piece import allow_first_piece_only, first_piece_only
from .pretrained import PretrainedEncoder
from .sentence_settings import SentenceSettings, published_pooling

_POOLING = "pairzoo_pooling"  # the key in a saved configuration, which stands in for sentence-transformers' files


class SentenceEncoder(PretrainedEncoder):
    """An encoder that pools a transformer's outputs into one vector for each text.

    A sentence-transformers model keeps its own settings, such as its pooling and its limit on length.
    Any other model is mean-pooled.
    """

    featurizer: SeparateTexts

    def __init__(self, name: str, schema: Schema) -> None:
        is_new = not schema.saved_encoder
        super().__init__(name, is_new, raw_text=True)
        self.settings = _settings(self, schema, {"Transformer", "Pooling", "Dense", "Normalize"})
        if is_new:
            setattr(self.model.config, _POOLING, published_pooling(name, bool(self.settings.prompt)))
        self.layers = self.settings.built_layers(name if is_new else None)
        *_, width = self.width, *(x["out_features"] for x in self.settings.layers if x["kind"] == "Dense")
        self.width = self.pair_width = min(width, self.settings.width or width)
        self.featurizer = SeparateTexts(self.tokenizer, self.capacity, self.settings.prompt, self.settings.lowers)

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        """Return the vectors [texts, width] for the result of `featurizer.tokenised`."""
        return self.layers(self.pooled(self.model(**inputs).last_hidden_state, inputs))[:, : self.width]

    @property
    def pooling(self) -> str:
        """How the pieces' vectors become one: `cls`, `mean` or `max`."""
        return getattr(self.model.config, _POOLING)

    def pooled(self, pieces: Tensor, inputs: dict[str, Tensor]) -> Tensor:
        mask, pooling = inputs["attention_mask"].bool(), self.pooling
        return pieces[:, 0] if pooling == "cls" else (masked_mean if pooling == "mean" else masked_max)(pieces, mask)


class ClassifyingEncoder(PretrainedEncoder):
    """A sequence-classification model, whose head turns a pair into logits."""

    def __init__(self, name: str, schema: Schema) -> None:
        super().__init__(name, not schema.saved_encoder, raw_text=True, with_head=True)
        settings = _settings(self, schema, {"Transformer"})
        require(not settings.prompt, f"{name} puts a prompt before a pair, which pairzoo lacks. Choose another model.")
        self.featurizer = JoinedTexts(self.tokenizer, self.capacity, lowers=settings.lowers)
        allow_first_piece_only(self.model.base_model)

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        with nullcontext() if self.training else first_piece_only():
            return self.model(**inputs).logits


def _settings(encoder: PretrainedEncoder, schema: Schema, modules: set[str]) -> SentenceSettings:
    """Return the settings of a published model, which are then saved with it, or those that a run has saved."""
    if not schema.saved_encoder:
        if longest := (model_file(encoder.name, "sentence_bert_config.json") or {}).get("max_seq_length"):
            encoder.tokenizer.model_max_length = longest
        if schema.transformer_input != "words":  # an unfinished run of release 0.1 began without them
            SentenceSettings.published(encoder.name, modules).store_in(encoder.model.config)
    return SentenceSettings.stored_in(encoder.model.config)
