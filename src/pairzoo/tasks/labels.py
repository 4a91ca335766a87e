"""Normalises labels, so that different spellings of one label compare equal, and finds the positive one of two."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

NO_LABEL = ("", "-", "-1")
"""The values that mark a pair without a label.

SNLI uses `-` for a pair on which the annotators did not agree, and Hugging Face uses -1 for a missing label.
"""

TWITTER_VOTES = re.compile(r"\(([0-6]), ?6\)")
"""The form of a label of Twitter-URL, in which `(4,6)` means that four of six annotators voted yes."""

ENTAILED = ("entailment", "entails", "entailed")
NOT_ENTAILED = ("contradiction", "neutral", "non-entailment", "non_entailment", "not_entailment", "not-entailment")

_SYNONYMS = {
    "entails": "entailment",
    "entailed": "entailment",
    "contradicts": "contradiction",
    **dict.fromkeys(["true", "yes", "duplicate", "paraphrase", "equivalent", "label_1"], "1"),
    **dict.fromkeys(["false", "no", "not_duplicate", "not_paraphrase", "not_equivalent", "label_0"], "0"),
}
_POSITIVE = set(
    "1 true t yes y positive pos entailment entails duplicate paraphrase equivalent match same similar "
    "relevant correct right".split()
)
_NEGATIVE = re.compile(r"0|-1|f|false|n|no|neg|negative|different|wrong|(not|non|no)[ _-].*")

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


def positive_label(rarest_first: Iterable[str]) -> str:
    """Return the positive one of two labels, which are given with the rarer one first.

    Their names decide if possible: "yes" is positive, and "not_duplicate" is not. Otherwise, the rarer one is positive.
    """
    return max(rarest_first, key=lambda label: (label in _POSITIVE) - bool(_NEGATIVE.fullmatch(label)))


def matching_label(labels: Sequence[str]) -> str:
    """Return the one of a model's two labels that says the texts match. If the names do not tell, it is the second."""
    by_name = dict(zip(standard_names(labels), labels, strict=True))
    return by_name[positive_label(reversed(by_name))]
