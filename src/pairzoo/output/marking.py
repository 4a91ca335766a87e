"""Finds the words in which two texts differ, so that a page can mark them."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from .console import printable
from .markup import Rows

_ALONE = r"!-/:-@\[-`{-~\u2010-\u2027\u3001-\u9fff"  # punctuation, and the scripts that are written without spaces
_WORD = re.compile(rf"[{_ALONE}]|[^\s{_ALONE}]+")


@dataclass
class MarkedText:
    """A text in parts that are in turn plain and marked. The first is plain, and may be empty."""

    parts: list[str]


def marked(a: str, b: str) -> list[MarkedText]:
    """Mark the words of each text that the other lacks or has in another place. Case is ignored."""
    texts = printable(a), printable(b)
    words = [list(_WORD.finditer(text)) for text in texts]
    first, second = ([word[0].casefold() for word in side] for side in words)
    changes = [(x[1:3], x[3:]) for x in SequenceMatcher(None, first, second).get_opcodes() if x[0] != "equal"]
    found = []
    for side, (text, own) in enumerate(zip(texts, words, strict=True)):
        runs = (own[slice(*change[side])] for change in changes)
        cuts = [place for run in runs if run for place in (run[0].start(), run[-1].end())]
        found.append(MarkedText([text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]))
    return found


def with_marked_texts(rows: Rows, column: int) -> list[list[Any]]:
    """Return a table's rows with marks in a pair's texts, which are in this column and the next."""
    return [[*row[:column], *marked(str(row[column]), str(row[column + 1])), *row[column + 2 :]] for row in rows]
