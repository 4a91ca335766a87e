"""Labels as people write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from ..records import Row

NO_LABEL = ("", "-", "-1")
"""`-` is SNLI's mark for a pair on which the annotators split, and -1 is Hugging Face's."""

TWITTER_VOTES = re.compile(r"\(([0-6]), ?6\)")

_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]+)?", re.IGNORECASE)
_POSITIVE = set(
    "1 true t yes y positive pos entailment entails duplicate paraphrase equivalent match same similar "
    "relevant correct right".split()
)
_NEGATIVE = re.compile(r"0|-1|f|false|n|no|neg|negative|different|wrong|(not|non|no)[ _-].*")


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


def positive_label(rarest_first: Iterable[str]) -> str:
    """Of two labels, the one whose name says so, or else the rarer."""
    return max(rarest_first, key=lambda label: (label in _POSITIVE) - bool(_NEGATIVE.fullmatch(label)))


def by_votes(row: Row, yes: int, disputed: int) -> Row:
    """More votes than `disputed` make a paraphrase and fewer do not."""
    return row._replace(label=str(int(yes > disputed)), dropped="disputed" if yes == disputed else None)


def by_twitter_votes(row: Row) -> Row:
    """Twitter-URL's `(n,6)`: four of six annotators make a paraphrase. Any other label stays."""
    votes = TWITTER_VOTES.fullmatch(row.label.strip())
    return by_votes(row, int(votes[1]), disputed=3) if votes else row
