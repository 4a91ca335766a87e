"""The interface of a word encoder, which lets any matcher use any encoder."""

from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor, nn

from .data.batch import PairBatch
from .text.featurizer import Featurizer


class Encoded(NamedTuple):
    """The output of a word encoder: a vector for each word of the two texts, and one for the whole pair.

    B is the batch size, and Ta and Tb are the padded lengths of the texts in words. Word vectors are zero on padding.
    """

    a: Tensor  # [B, Ta, width]
    b: Tensor  # [B, Tb, width]
    pair: Tensor  # [B, pair_width]


class WordEncoder(nn.Module):
    """The base class of word encoders. Its `forward` takes a `PairBatch` and returns `Encoded`.

    Its parameters train with the learning rate `--optimizer.encoder_lr`.
    """

    name: str
    width: int
    pair_width: int
    featurizer: Featurizer
    is_contextual = False
    """Whether a word's vector depends on the words around it, as a transformer's does."""
    caveats: tuple[str, ...] = ()
    """Sentences that must be shown with a run's scores, such as that some pretrained weights are left out."""

    def pair_vector(self, batch: PairBatch) -> Tensor:
        """Return `Encoded.pair` alone. An encoder may skip the work that only the words need."""
        return self(batch).pair

    def without_context(self, batch: PairBatch) -> tuple[Tensor, Tensor]:
        """Return vectors that depend on each word alone, [B, Ta, any width] and [B, Tb, any width]."""
        encoded = self(batch)
        return encoded.a, encoded.b

    def freeze_word_pieces(self) -> None:
        """Freeze the input embeddings. By default this does nothing, for encoders that train none."""

    def disable_dropout(self) -> None:
        """Disable dropout by forcing eval mode before each forward pass.

        Eval mode also covers models whose dropout is a function call and not a layer. It is set before each pass
        because Lightning switches modes itself.
        """
        for module in (self, *self.children()):  # a matcher may call the model inside by itself
            module.register_forward_pre_hook(_to_eval_mode)

    @property
    def fingerprint(self) -> str | None:
        """A hash of what the encoder reads from outside the run's folder, such as word vectors, or None if nothing."""
        return None

    def save(self, folder: Path) -> dict[str, str | None]:
        """Write into `folder` any files that the encoder needs besides its weights, such as a tokenizer.

        Returns:
            The encoder's name and fingerprint, which identify whatever is not stored in the run.
        """
        return {"name": self.name, "fingerprint": self.fingerprint}


def _to_eval_mode(encoder: nn.Module, _: object) -> None:
    encoder.eval()


def output_layer(classifier: Any) -> tuple[str, nn.Linear]:
    """Return the linear layer that gives a transformers classifier's logits, with its name.

    It need not be the model's last, because some models, such as XLM-RoBERTa, list their head before their body.
    """
    body = set(classifier.base_model.modules())
    return [(name, x) for name, x in classifier.named_modules() if isinstance(x, nn.Linear) and x not in body][-1]
