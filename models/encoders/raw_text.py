"""This module holds the encoders that give a Hugging Face model its texts as they were written.

The model's own tokenizer then sees the same text as in transformers, and the scores are the same too. These encoders
return no vectors for single words, so they need no parser.
"""

from torch import Tensor

from pairzoo.errors import require
from pairzoo.io.hub import model_file
from pairzoo.text.word_pieces import JoinedTexts, SeparateTexts

from ..layers.pooling import masked_max, masked_mean
from .pretrained import PretrainedEncoder

_POOLING = "pairzoo_pooling"  # the key in a saved configuration, which stands in for sentence-transformers' files
_OLD_POOLING_NAMES = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}


class SentenceEncoder(PretrainedEncoder):
    """An encoder that pools a transformer's outputs into one vector for each text.

    A sentence-transformers model keeps its own pooling and its own limit on length. Any other model is mean-pooled.
    """

    featurizer: SeparateTexts

    def __init__(self, name: str, pretrained: bool = True) -> None:
        super().__init__(name, pretrained, raw_text=True)
        if pretrained:
            setattr(self.model.config, _POOLING, _pooling(name))
            if longest := (model_file(name, "sentence_bert_config.json") or {}).get("max_seq_length"):
                self.tokenizer.model_max_length = longest
        self.featurizer = SeparateTexts(self.tokenizer, self.capacity)

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        """Return the vectors [texts, width] for the result of `featurizer.tokenised`."""
        return self.pooled(self.model(**inputs).last_hidden_state, inputs)

    @property
    def pooling(self) -> str:
        """How the pieces' vectors become one: `cls`, `mean` or `max`."""
        return getattr(self.model.config, _POOLING)

    def pooled(self, pieces: Tensor, inputs: dict[str, Tensor]) -> Tensor:
        mask, pooling = inputs["attention_mask"].bool(), self.pooling
        return pieces[:, 0] if pooling == "cls" else (masked_mean if pooling == "mean" else masked_max)(pieces, mask)


class ClassifyingEncoder(PretrainedEncoder):
    """A sequence-classification model, whose head turns a pair into logits."""

    def __init__(self, name: str, pretrained: bool = True) -> None:
        super().__init__(name, pretrained, raw_text=True, with_head=True)
        self.featurizer = JoinedTexts(self.tokenizer, self.capacity)

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        return self.model(**inputs).logits


def _pooling(name: str) -> str:
    """Return the pooling that a model's sentence-transformers files name, or `mean` if it has no such files."""
    modules = {x["type"].rpartition(".")[2]: x["path"] for x in model_file(name, "modules.json") or []}
    stored = model_file(name, f"{modules['Pooling']}/config.json") if "Pooling" in modules else {"pooling_mode": "mean"}
    old = [key.removeprefix("pooling_mode_") for key, x in (stored or {}).items() if "pooling_mode_" in key and x]
    pooling = str((stored or {}).get("pooling_mode") or "+".join(_OLD_POOLING_NAMES.get(key, key) for key in old))
    others = sorted(modules.keys() - {"Transformer", "Pooling", "Normalize"})
    require(
        not others and pooling in _OLD_POOLING_NAMES.values(),
        f"{name} uses {', '.join(others) or f'the pooling {pooling!r}'}, which pairzoo lacks. "
        "Choose a model that only pools its transformer, by cls, mean or max.",
    )
    return pooling
