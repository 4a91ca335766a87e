"""Turns a full disk or a lack of memory into a `UserError` that gives the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import NO_ROOM, UserError

_NO_MEMORY = ("out of memory", "can't allocate memory", "not enough memory")


@contextmanager
def explained_failures() -> Iterator[None]:
    """Raise a `UserError` if the block runs out of disk space or memory. Other errors pass through unchanged."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise UserError(
            f"Cannot write the run: {error.strerror}. The last good checkpoint is kept. "
            "Make room, and go on with --resume."
        ) from error
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and not any(sign in str(error) for sign in _NO_MEMORY):
            raise
        raise UserError(
            "Out of memory. Halve --data.batch_size and keep the recipe with --trainer.accumulate_grad_batches 2, "
            "cut texts shorter with --data.max_words, or on a GPU use --trainer.precision bf16-mixed or 16-mixed."
        ) from error
