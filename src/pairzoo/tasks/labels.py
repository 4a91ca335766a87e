"""Gives each label one spelling, however people write it."""

import math
import re
import unicodedata
from functools import lru_cache

NO_LABEL = ("", "-", "-1")
"""`-` is SNLI's mark for a pair on which the annotators split, and -1 is Hugging Face's."""

_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]+)?", re.IGNORECASE)


def as_number(text: str) -> float | None:
    """With a decimal point or a decimal comma."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    number = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan
    return number if math.isfinite(number) else None


@lru_cache(maxsize=4096)
def normalised(label: str) -> str:
    """One spelling for each label: lower case, single spaces, and `1` for `1.0`."""
    number = as_number(label)
    if number is None:
        return " ".join(unicodedata.normalize("NFKC", label).split()).lower()
    return str(int(number) if number.is_integer() else number)
