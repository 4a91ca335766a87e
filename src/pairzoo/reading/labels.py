"""Interpret labels as people write them: find the positive class, and turn annotators' votes into labels."""

import re
from collections.abc import Iterable, Sequence

from ..records import Row
from ..tasks.labels import standard_names

TWITTER_VOTES = re.compile(r"\(([0-6]), ?6\)")

_POSITIVE = set(
    "1 true t yes y positive pos entailment entails duplicate paraphrase equivalent match same similar "
    "relevant correct right".split()
)
_NEGATIVE = re.compile(r"0|-1|f|false|n|no|neg|negative|different|wrong|(not|non|no)[ _-].*")


def positive_label(rarest_first: Iterable[str]) -> str:
    """Return the positive one of two labels, which are given with the rarer one first.

    Their names decide if possible: "yes" is positive, and "not_duplicate" is not. Otherwise, the rarer one is positive.
    """
    return max(rarest_first, key=lambda label: (label in _POSITIVE) - bool(_NEGATIVE.fullmatch(label)))


def matching_label(labels: Sequence[str]) -> str:
    """Return the one of a model's two labels that says the texts match. If the names do not tell, it is the second."""
    by_name = dict(zip(standard_names(labels), labels, strict=True))
    return by_name[positive_label(reversed(by_name))]


def by_votes(row: Row, yes: int, disputed: int) -> Row:
    """Label a row by its number of `yes` votes.

    With more votes than `disputed`, the row is a paraphrase ("1"), and with fewer it is not ("0"). With exactly that
    many, it is marked as dropped.
    """
    return row._replace(label=str(int(yes > disputed)), dropped="disputed" if yes == disputed else None)


def by_twitter_votes(row: Row) -> Row:
    """Convert a Twitter-URL label such as `(4,6)`, meaning four of six annotators, to "1" or "0".

    Four or more votes make a paraphrase, and a row with three is dropped. A label of any other form is left unchanged.
    """
    votes = TWITTER_VOTES.fullmatch(row.label.strip())
    return by_votes(row, int(votes[1]), disputed=3) if votes else row
