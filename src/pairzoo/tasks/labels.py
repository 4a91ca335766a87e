"""Normalise labels, so that different spellings of one label compare equal."""

import math
import re
import unicodedata
from functools import lru_cache

NO_LABEL = ("", "-", "-1")
"""The values that mark a pair without a label.

SNLI uses `-` for a pair on which the annotators did not agree, and Hugging Face uses -1 for a missing label.
"""

_NUMBER = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[+-]?[0-9]+)?", re.IGNORECASE)


def as_number(text: str) -> float | None:
    """Return the finite number that a text spells, or None. Both "3.5" and "3,5" give 3.5."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    number = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan
    return number if math.isfinite(number) else None


@lru_cache(maxsize=4096)
def normalised(label: str) -> str:
    """Return a label's standard spelling: lower case, with single spaces, and "1" for "1.0"."""
    number = as_number(label)
    if number is None:
        return " ".join(unicodedata.normalize("NFKC", label).split()).lower()
    return str(int(number) if number.is_integer() else number)
