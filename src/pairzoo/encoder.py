"""What every word encoder offers, so that any matcher can read from any of them."""

from pathlib import Path
from typing import NamedTuple

from torch import Tensor, nn

from .data.batch import Featurizer


class Encoded(NamedTuple):
    """Word vectors are zero on padding."""

    a: Tensor  # [B, Ta, width]
    b: Tensor  # [B, Tb, width]
    pair: Tensor  # [B, pair_width]


class WordEncoder(nn.Module):
    """Its `forward` turns a `PairBatch` into `Encoded`. Its parameters train at the encoder's rate."""

    name: str
    width: int
    pair_width: int
    featurizer: Featurizer

    def freeze_word_pieces(self) -> None:
        """Stops training the input embeddings, if it trains any."""

    def disable_dropout(self) -> None:
        """Through eval mode, since some models' dropout is no layer, and at each call, since Lightning sets modes."""
        self.register_forward_pre_hook(_to_eval_mode)

    @property
    def fingerprint(self) -> str | None:
        """Of what it reads from outside the run, if anything."""
        return None

    def save(self, folder: Path) -> dict[str, str | None]:
        """Writes what a run must carry beside the weights. Returns what names the rest."""
        return {"name": self.name, "fingerprint": self.fingerprint}


def _to_eval_mode(encoder: nn.Module, _: object) -> None:
    encoder.eval()
