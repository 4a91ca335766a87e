"""This module saves most of a transformer's last layer when only the first piece's vector is read.

After attention, a layer treats each piece alone. In the last layer that work is needed only for the first piece, which
saves an eighth of the arithmetic of a model with six layers.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from torch import Tensor, nn

_BUILT_LIKE_BERT = ("bert", "roberta", "xlm-roberta", "electra", "deberta-v2")
_WANTED = ContextVar("only_first_piece", default=False)  # threads that share a model each have their own value


def allow_first_piece_only(model: Any) -> None:
    """Make `first_piece_only` affect this model, if its layers are known to allow that."""
    config = model.config
    needs_all_pieces = any(getattr(config, key, 0) for key in ("chunk_size_feed_forward", "conv_kernel_size"))
    if config.model_type in _BUILT_LIKE_BERT and not needs_all_pieces:
        model.encoder.layer[-1].attention.output.register_forward_pre_hook(_narrowed)


@contextmanager
def first_piece_only() -> Iterator[None]:
    """Within the block, let a model's output hold only the first piece, [B, 1, width]."""
    token = _WANTED.set(True)
    try:
        yield
    finally:
        _WANTED.reset(token)


def _narrowed(layer: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...] | None:
    return tuple(x[:, :1] for x in inputs) if _WANTED.get() else None
