"""Split the lines of CSV and TSV files into fields.

Python's `csv` module is not suitable. Many TSV files use `"` as an ordinary character, and if a field starts with one,
`csv` reads the following rows as part of that field. Here, a quote starts a quoted field only if it is closed properly.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .text_file import MAX_LINE, Line

DELIMITERS = "\t,;|"

_QUOTED = re.compile(r' *"((?:[^"]|"")*+)" *')
_OPEN = re.compile(r' *"(?:[^"]|"")*+')
_MANY_LINES = 10


class Fields(NamedTuple):
    """`Fields` holds the values of one record, and what was found out about its quotes."""

    values: list[str]
    has_bare_quote: bool = False
    """Whether a quote occurs outside a properly quoted field.

    No CSV writer produces that, so it shows that the file uses quotes as ordinary characters.
    """
    is_open: bool = False
    """Whether a field opens a quote that is not closed on this line. A later line may close it."""


def split(line: str, delimiter: str, quotes_are_text: bool = False) -> Fields:
    """Split one line into fields, and unquote those that are properly quoted.

    With `quotes_are_text`, a field is unquoted only if it needed its quotes, that is, if it contains a quote, a line
    break or the delimiter.
    """
    if '"' not in line:
        return Fields(line.split(delimiter))
    values, has_bare_quote, is_open, start = [], False, False, 0
    while start <= len(line):
        quoted = _QUOTED.match(line, start)
        if quoted and line[quoted.end() : quoted.end() + 1] in ("", delimiter):
            end, inside = quoted.end(), quoted[1]
            keep = quotes_are_text and not any(special in inside for special in ('"', "\n", delimiter))
            values.append(quoted[0] if keep else inside.replace('""', '"'))
        else:
            end = len(line) if (found := line.find(delimiter, start)) < 0 else found
            values.append(line[start:end])
            is_open |= not has_bare_quote and bool(_OPEN.fullmatch(line, start))
            has_bare_quote |= '"' in values[-1]
        start = end + 1
    return Fields(values, has_bare_quote, is_open)


def records(
    lines: Iterable[Line], delimiter: str, width: int, quotes_are_text: bool = False
) -> Iterator[tuple[int, Fields]]:
    """Yield the number of each record's first line, and its fields. A quoted field may span several lines.

    `width` is the number of fields that a record must have. It decides between readings when the quotes are ambiguous.
    """
    remaining, ahead = iter(lines), deque[Line]()

    def upcoming() -> Iterator[str]:
        yield from (text for _, text in ahead)
        for line in remaining:
            ahead.append(line)
            yield line[1]

    while current := ahead.popleft() if ahead else next(remaining, None):
        number, line = current
        fields = split(line, delimiter, quotes_are_text)
        if fields.is_open and (joined := _continued(line, upcoming(), delimiter, width)):
            for _ in range(joined.count("\n")):
                ahead.popleft()
            fields = split(joined, delimiter, quotes_are_text)
        elif delimiter == "\t" and len(fields.values) < width <= line.count("\t") + 1:
            fields = Fields(line.split("\t"), has_bare_quote=True)  # a quote opens in one text and closes in the next
        yield number, fields


def _continued(line: str, upcoming: Iterator[str], delimiter: str, width: int) -> str | None:
    """Join a line that has an open quote with the following lines, up to the one that closes the quote.

    Return None if the lines do not form one valid record within `MAX_LINE` characters, or if each of them looks like
    a full TSV row.
    """
    lines, size = [line], len(line)
    for following in upcoming:
        lines.append(following)
        if (size := size + len(following) + 1) > MAX_LINE:
            break
        if '"' not in following.replace('""', ""):
            continue
        joined = "\n".join(lines)
        fields = split(joined, delimiter)
        if fields.is_open:
            continue
        widths = {x.count("\t") + 1 for x in lines if x.strip()}
        are_rows = delimiter == "\t" and min(widths) >= width and (len(widths) == 1 or len(lines) > _MANY_LINES)
        return None if are_rows or fields.has_bare_quote or len(fields.values) < width else joined
    return None
