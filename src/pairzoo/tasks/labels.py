"""Normalise labels, so that different spellings of one label compare equal."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

NO_LABEL = ("", "-", "-1")
"""The values that mark a pair without a label.

SNLI uses `-` for a pair on which the annotators did not agree, and Hugging Face uses -1 for a missing label.
"""

_SYNONYMS = {
    "entails": "entailment",
    "entailed": "entailment",
    "contradicts": "contradiction",
    **dict.fromkeys(["true", "yes", "duplicate", "paraphrase", "equivalent", "label_1"], "1"),
    **dict.fromkeys(["false", "no", "not_duplicate", "not_paraphrase", "not_equivalent", "label_0"], "0"),
}
_NUMBER = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[+-]?[0-9]+)?", re.IGNORECASE)


def as_number(text: str) -> float | None:
    """Return the finite number that a text spells, or None. Both "3.5" and "3,5" give 3.5."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    number = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan
    return number if math.isfinite(number) else None


def standard_names(labels: Sequence[str]) -> list[str]:
    """Return the name by which each label is matched with those of other data, such as "entailment" for "entails".

    Synonyms are left as they are if two labels would otherwise get the same name.
    """
    spelled = [normalised(label) for label in labels]
    names = [_SYNONYMS.get(label, label) for label in spelled]
    return names if len(set(names)) == len(names) else spelled


@lru_cache(maxsize=4096)
def normalised(label: str) -> str:
    """Return a label's standard spelling: lower case, with single spaces, and "1" for "1.0"."""
    number = as_number(label)
    if number is None:
        return " ".join(unicodedata.normalize("NFKC", label).split()).lower()
    return str(int(number) if number.is_integer() else number)
