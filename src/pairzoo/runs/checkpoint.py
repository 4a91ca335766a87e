"""Reads a run's checkpoint without running any code from it."""

import zipfile
from pathlib import Path
from typing import Any

import torch

from .run import Run


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Load a checkpoint onto the CPU, accepting only tensors and plain values.

    The archive's checksums are verified first, because torch skips them.

    Raises:
        UserError: If the file is missing or damaged, or holds other objects.
    """
    run = Run(path.parent.parent)
    try:
        with zipfile.ZipFile(path) as archive:
            is_whole = archive.testzip() is None
        checkpoint = torch.load(path, "cpu", weights_only=True) if is_whole else None
    except MemoryError:
        raise
    except Exception as error:  # a damaged pickle can fail in any way
        raise run.damaged(path, error if isinstance(error, OSError) else "it is no file of plain weights") from error
    if not isinstance(checkpoint, dict) or "state_dict" not in checkpoint:
        raise run.damaged(path, "its content has changed")
    return checkpoint
