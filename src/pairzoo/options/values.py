"""Converts options that were given as Python values to the strings of a command line."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import UserError


def as_arguments(options: Mapping[str, Any]) -> dict[str, str]:
    """Return each option's value as it would be typed, or raise a `UserError` if it is no plain value."""
    return {key: _as_argument(key, value) for key, value in options.items()}


def _as_argument(key: str, value: Any) -> str:
    def plain(part: Any) -> Any:
        if isinstance(part, np.floating):
            return float(str(part))  # `item` would turn float32's 0.1 into 0.10000000149
        if isinstance(part, np.generic | np.ndarray):
            return part.tolist()
        if isinstance(part, os.PathLike):
            return os.fspath(part)
        raise UserError(
            f"The option {key} holds a {type(part).__name__}, which config.yaml cannot store. Give numbers, strings, "
            'lists or dicts, and an object as {"class_path": "package.Class", "init_args": {...}}.'
        )

    return os.fspath(value) if isinstance(value, str | os.PathLike) else json.dumps(value, default=plain)
