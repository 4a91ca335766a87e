"""Labels as people write them."""

import re
from collections.abc import Iterable

from ..records import Row

TWITTER_VOTES = re.compile(r"\(([0-6]), ?6\)")

_POSITIVE = set(
    "1 true t yes y positive pos entailment entails duplicate paraphrase equivalent match same similar "
    "relevant correct right".split()
)
_NEGATIVE = re.compile(r"0|-1|f|false|n|no|neg|negative|different|wrong|(not|non|no)[ _-].*")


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
