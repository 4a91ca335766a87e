"""Find the table in a text file or a worksheet: detect its delimiter and header, and skip any title above it."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..errors import UserError, require
from ..output.console import note
from ..tasks.labels import NO_LABEL, as_number, normalised
from . import delimited
from .column_guess import is_wordy
from .columns import ColumnChoice
from .table import Record, Table, cell_text, is_blank
from .text_file import Line, TextFile

_SAMPLE = 100
_COMMA_LAST = "\t;|,"  # the first wins a tie, and texts and numbers hold commas more often than the others
_NO_DELIMITER = "\0"  # no line holds it
_IF_RAGGED = " If the last fields are optional, end --data.columns with three dots, as in a=1,b=2,label=3,..."
_ID = re.compile(r"(?=.*\d)\S+")
_ANNOTATOR = re.compile(r"label\d")


class _Layout(NamedTuple):
    first: int
    """The line number of the header, or of the first row if there is no header."""
    columns: list[str]
    has_header: bool


def delimited_table(file: TextFile, choice: ColumnChoice) -> Table:
    """Read a CSV or TSV file as a table. The delimiter and the header are detected from its first 100 filled lines."""
    head = list(itertools.islice((line for line in file.lines() if line[1].strip()), _SAMPLE))
    samples = {
        delimiter: [(number, delimited.split(line, delimiter).values) for number, line in head]
        for delimiter in delimited.DELIMITERS
    }
    if choice.list_option:
        return _delimited_list(file, head, samples, choice)
    delimiter = max(_COMMA_LAST, key=lambda delimiter: _plausibility(samples[delimiter], choice))
    # Join the lines of each record, or the start of the first one would pass for a title.
    sample = [(number, fields.values) for number, fields in delimited.records(head, delimiter, 2)]
    return _delimited(file, delimiter, _layout(file.name, sample, choice), choice)


def _delimited_list(
    file: TextFile, head: Sequence[Line], samples: dict[str, list[tuple[int, list[str]]]], choice: ColumnChoice
) -> Table:
    """Read a list of texts. A header alone decides the delimiter, because the texts may be full of commas.

    Without a usual header, the delimiter must give every line the same number of fields.
    """
    headers = [
        (n, -len(cells), key) for key, sample in samples.items() for n, cells in sample if choice.is_header(cells)
    ]
    joined = {key: [(n, fields.values) for n, fields in delimited.records(head, key, 2)] for key in _COMMA_LAST}
    even = (key for key, sample in joined.items() if _is_even(sample, key == "\t" or bool(choice.numbered)))
    delimiter = next(even, None)
    if delimiter and not any(n == head[0][0] or key == delimiter for n, _, key in headers):
        return _delimited(file, delimiter, _layout(file.name, joined[delimiter], choice), choice)
    _, width, delimiter = min(headers, default=(0, -1, ","))
    sample = samples[delimiter] if headers else [(n, [line]) for n, line in head]
    return _delimited(file, _NO_DELIMITER if width == -1 else delimiter, _layout(file.name, sample, choice), choice)


def _is_even(sample: Sequence[Record], is_expected: bool) -> bool:
    """Return whether the records form a table, and are not just texts that each hold a comma.

    Unless a table `is_expected`, it must start with a column of ids.
    """
    rows = [cells for _, cells in _below_title([record for record in sample if not is_blank(record[1])])]
    widths = Counter(map(len, rows)).most_common(1)
    if not rows or widths[0][0] == 1 or 10 * widths[0][1] < 9 * len(rows):
        return False
    return is_expected or (len(rows) > 1 and all(_ID.fullmatch(cells[0]) for cells in rows[1:]))


def _below_title(filled: Sequence[Record]) -> Sequence[Record]:
    """Return the records without the first few, if those have only a first cell, which is no id."""
    rest = list(itertools.dropwhile(lambda record: is_blank(record[1][1:]) and not _ID.fullmatch(record[1][0]), filled))
    return rest if 2 * len(rest) > len(filled) else filled


def _delimited(file: TextFile, delimiter: str, layout: _Layout, choice: ColumnChoice) -> Table:
    def records(quotes_are_text: bool) -> Iterator[tuple[int, delimited.Fields]]:
        lines = itertools.islice(file.lines(), layout.first - 1, None)
        return delimited.records(lines, delimiter, _needed(layout.columns), quotes_are_text)

    quotes_are_text = delimiter == "\t" and any(fields.has_bare_quote for _, fields in records(False))
    rows = ((number, fields.values) for number, fields in records(quotes_are_text))
    return _table(file.name, layout, rows, "line", choice)


def sheet_table(source: str, rows: Sequence[Sequence[Any]], choice: ColumnChoice) -> Table:
    """Read the rows of a worksheet as a table. The header is detected from its first 100 rows."""
    width = max(map(len, rows), default=0)
    kept = ((n, row) for n, row in enumerate(rows, 1) if row or choice.list_option)
    records = [(n, [*map(cell_text, row), *[""] * (width - len(row))]) for n, row in kept]
    layout = _layout(source, [record for record in records[:_SAMPLE] if record[0] <= _SAMPLE], choice)
    return _table(source, layout, (record for record in records if record[0] >= layout.first), "row", choice)


def _plausibility(sample: Sequence[Record], choice: ColumnChoice) -> tuple[bool, int]:
    """Score a delimiter by whether it reveals a header, and then by how many lines it splits to the same width."""
    widths = Counter(len(cells) for _, cells in sample if len(cells) > 1)
    return any(choice.is_header(cells) for _, cells in sample), max(widths.values(), default=0)


def _layout(source: str, sample: Sequence[Record], choice: ColumnChoice) -> _Layout:
    """Find where the table starts, whether it has a header, and the names of its columns."""
    filled = [record for record in sample if not is_blank(record[1])]
    require(bool(filled), f"{source} is empty. Give a file of {'texts' if choice.list_option else 'pairs'}.")
    if choice.list_option:
        return _list_layout(source, filled, choice)
    rows = [(number, cells) for number, cells in sample if sum(bool(cell.strip()) for cell in cells) > 1]
    require(bool(rows), f"{source} has one column. Separate the texts and the label by tabs or commas.")
    header = next((row for row in rows if choice.is_header(row[1])), None)
    is_bare = not header and not choice.needs_label and all(len(cells) == 2 for _, cells in rows)
    if is_bare and not _names_texts(rows[0][1], [cells for _, cells in rows[1:]]):
        return _Layout(next(n for n, cells in sample if len(cells) > 1), ["1", "2"], has_header=False)
    first, cells = header or rows[0]
    _note_skipped(source, sum(number < first for number, _ in filled))
    numbered = choice.numbered.values()
    has_texts = len(numbered) == 2 and all(" " in "".join(cells[n : n + 1]).strip() for n in numbered)
    below = [others for _, others in rows[1:]]
    is_named = choice.needs_label and _names_labels(cells, below)
    if header or is_named or not (has_texts or _is_data(cells, below)):
        if not header and numbered:
            note(f"{source}: taking line {first} as the header.")
        return _Layout(first, [cell.strip() for cell in cells], has_header=True)
    return _headless(first, [others for _, others in rows])


def _note_skipped(source: str, count: int) -> None:
    if count:
        note(f"{source}: skipped {count} line(s) above the table.")


def _headless(first: int, rows: Sequence[Sequence[str]]) -> _Layout:
    width = Counter(map(len, rows)).most_common(1)[0][0]
    used = max(index for cells in rows for index, cell in enumerate(cells[:width], 1) if cell.strip())
    return _Layout(first, [str(number) for number in range(1, used + 1)], has_header=False)


def _list_layout(source: str, filled: Sequence[Record], choice: ColumnChoice) -> _Layout:
    """Find the header of a list of texts.

    Below the first line, a usual name counts only in a row that is wider than those above it, as a header under a
    title is. Otherwise it could be one of the texts. Without a usual name, a table needs a second column, or the
    number of its only one.
    """
    widest = 0
    for skipped, (number, cells) in enumerate(filled):
        width = sum(bool(cell.strip()) for cell in cells)
        if choice.is_header(cells) and ((choice.given and not choice.numbered) or width > widest):
            _note_skipped(source, skipped)
            return _Layout(number, [cell.strip() for cell in cells], has_header=True)
        widest = max(widest, width)
    rows = _below_title(filled)
    (first, cells), below = rows[0], [others for _, others in rows[1:]]
    if not choice.numbered and (choice.given or widest == 1):
        raise choice.no_list_column(source, f"It starts with {', '.join(cells)[:200]!r}.")
    _note_skipped(source, len(filled) - len(rows))
    if _names_texts(cells, below):
        return _Layout(first, [cell.strip() for cell in cells], has_header=True)
    return _headless(first, [cells, *below])


def _names_texts(first: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Return whether the first row is a header with unknown names: it holds no value, and is terser than all texts."""

    def words(cells: Sequence[str]) -> int:
        return max(max(len(cell.split()), 2 * is_wordy(cell.strip())) for cell in cells)

    if not others or _is_data(first, others):
        return False
    names_ids = not _ID.fullmatch(first[0]) and all(_ID.fullmatch(cells[0]) for cells in others)
    return names_ids or (words(first) == 1 and 10 * sum(words(cells) > 1 for cells in others) >= 9 * len(others))


def _is_data(first: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Return whether the first row looks like data rather than a header.

    It does if a cell is a number, has more than four words, or occurs again further down its column.
    """
    if list(first) == [str(number) for number in range(len(first))]:  # pandas' default header
        return False
    return _has_value(first, others) or any(len(cell.split()) > 4 for cell in first)


def _has_value(first: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Return whether a cell of the first row is a number or an id like the next, or occurs again in its column."""
    ids = [cells[0] for cells in [first, *others[:3]]]
    if len(ids) > 1 and all(map(_ID.fullmatch, ids)) and len({re.sub(r"\d+", "0", x) for x in ids}) == 1:
        return True
    return any(
        as_number(cell) is not None or any(row[index : index + 1] == [cell] for row in others)
        for index, cell in enumerate(first)
        if cell.strip()
    )


def _names_labels(first: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Return whether the first row holds no value, and stands above a column of numbers or of a few repeated labels.

    Such a row is a header, however many words its cells have.
    """
    for index, name in enumerate(first):
        cells = [normalised(cell) for row in others for cell in row[index : index + 1] if cell.strip()]
        labels = set(cells)
        are_labels = len(labels) <= min(10, len(cells) // 2) or None not in map(as_number, labels)
        if len(labels) > 1 and are_labels and normalised(name) not in {*labels, *NO_LABEL}:
            return not _has_value(first, others)
    return False


def _needed(columns: Sequence[str]) -> int:
    """Return the number of fields that every row must have.

    Some trailing columns are optional. Spreadsheets add unnamed ones, and MultiNLI omits the labels of individual
    annotators (`label1`, `label2` and so on) from some rows.
    """
    named = (index for index, name in enumerate(columns, 1) if name and not _ANNOTATOR.fullmatch(name))
    return max(named, default=0)


def _table(source: str, layout: _Layout, records: Iterator[Record], unit: str, choice: ColumnChoice) -> Table:
    """Return a table that skips blank lines and fits each record to its width, or raises a `UserError` if it cannot."""
    columns, width, needed = layout.columns, len(layout.columns), _needed(layout.columns)
    if layout.has_header:
        next(records)

    def checked() -> Iterator[Record]:
        for number, cells in records:
            if (len(cells) == 1 or unit == "row") and is_blank(cells) and not choice.list_option:
                continue
            if len(cells) > width and columns[-2:] == ["label1", "gold_label"]:
                cells = [*cells[: width - 1], cells[-1]]  # GLUE's validation rows list five annotators' labels
            may_misfit = len(cells) != width and not choice.is_ragged and not is_blank(cells)
            if may_misfit and (len(cells) < needed or not is_blank(cells[width:])):
                raise UserError(
                    f"{source}, {unit} {number}: {len(cells)} field(s), where the table has {width}. "
                    "Give every row every field, and put quotes round a text that holds the delimiter."
                    + ("" if choice.list_option else _IF_RAGGED)
                )
            yield number, [*cells[:width], *[""] * (width - len(cells))] if len(cells) != width else cells

    return Table(source, columns, checked(), unit, layout.has_header)
