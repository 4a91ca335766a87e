"""Turns tables and publishers' files into `Row`s, and rows into a `Split`. It counts every row that is left out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import UserError, nearest, require
from ..records import Pair, Row, Split
from ..tasks import Task
from ..tasks.labels import NO_LABEL, normalised
from .cells import LISTS, NESTED, listed
from .cleaning import clean
from .columns import ColumnChoice, Columns
from .formats import open_table
from .table import MISSING, Table, cell_text, is_blank
from .text_file import TextFile

_UNINTENDED = ("no label", "empty text")


def table_rows(table: Table, columns: Columns) -> Iterator[Row]:
    """Yield a `Row` for each record of a table that is not blank.

    A triplet gives two rows: its right candidate with the label "1", and its wrong one with "0". A list of candidates
    gives a row for each. A record that repeats the header is marked as dropped.
    """
    source, names = f"{table.source}, {table.unit}", {role: table.columns[place] for role, place in columns.items()}
    header = [names[role].replace("+", " ") for role in "ab"] if table.has_header else None
    for number, cells in table.records:
        values = {role: cells[place] for role, place in columns.items()}
        lists: dict[str, list[str]] = {}
        if not all(isinstance(value, str) and value.strip() and value[0] != "[" for value in values.values()):
            if is_blank(table.own(cells)):
                continue
            where = f"{source} {number}"
            for role, items in _lists(values, where).items():
                lists[role], values[role] = [checked_cell(item, role, names[role], where) for item in items], ""
            values = {role: checked_cell(value, role, names[role], where) for role, value in values.items()}
        a, b, label, id_ = values["a"], values["b"], values.get("label", ""), values.get("id", "").strip()
        row = Row(source, number, a, b, label, id_, values.get("group", "").strip() or None)
        if [a.strip(), b.strip()] == header:
            yield row._replace(dropped="repeated header")
        elif "negative" in values:
            right, wrong = lists.get("b") or [b], lists.get("negative", [values["negative"]])
            for texts, label, sign in [(right, "1", "+"), (wrong, "0", "-")]:
                for count, text in enumerate(texts, 1):
                    suffix = f"{sign}{count}" if lists else sign
                    yield row._replace(b=text, label=label, id=id_ and id_ + suffix, group=row.group or a.strip())
        elif lists:
            for count, (text, label) in enumerate(zip(lists["b"], lists["label"], strict=True), 1):
                yield row._replace(b=text, label=label, id=id_ and f"{id_}.{count}", group=row.group or a.strip())
        else:
            yield row


def _lists(values: Mapping[str, Any], where: str) -> dict[str, list[Any]]:
    """Return the lists in a record, by role: those of right and wrong candidates, or of candidates and their labels."""
    roles = ("b", "negative" if "negative" in values else "label")
    lists = {role: items for role in roles if (items := listed(values.get(role))) is not None}
    if "negative" in values:  # a text such as "[1]" is no list of texts
        return {role: items for role, items in lists.items() if _holds_texts(values[role], items)}
    if len(lists) == 2 and len(lists["b"]) != len(lists["label"]):
        raise UserError(f"{len(lists['b'])} candidate(s) have {len(lists['label'])} label(s).", "Give each one.", where)
    return lists if len(lists) == 2 else {}


def _holds_texts(cell: Any, items: Sequence[Any]) -> bool:
    return isinstance(cell, LISTS) or all(isinstance(item, str) for item in items)


def column_cells(table: Table, columns: Columns, name: str) -> list[str]:
    """Return a column's cell for each row that `table_rows` yields. Raise a `UserError` if there is no such column."""
    names = [column.strip() for column in table.columns]
    require(
        name in names,
        f"{table.source} has no column {name!r}.{nearest(name, names)} Give --by one of {', '.join(names[:50])}.",
    )
    records, place = [cells for _, cells in table.records], names.index(name)
    numbered = replace(table, records=enumerate(records))  # several records may start on one line
    return [cell_text(records[row.line][place]).strip() for row in table_rows(numbered, columns)]


def checked_cell(cell: Any, role: str, column: str, where: str) -> str:
    """Return a cell as text.

    Raises:
        UserError: If the cell is missing and is not an id, or if it holds a list, a dict, a tuple or bytes.
    """
    if cell is MISSING and role != "id":
        raise UserError(f"{column!r} is missing.", "Give every row every field.", where)
    if isinstance(cell, NESTED):
        hint = " A list of candidates needs a list of labels, or --data.columns b=…,negative=…" if role == "b" else ""
        raise UserError(f"{column!r} holds a {type(cell).__name__}.", f"Give one text or number per cell.{hint}", where)
    return cell_text(cell)


def file_rows(path: Path) -> Iterator[Row]:
    """Return the rows of a file whose columns can be detected without the user's help."""
    choice = ColumnChoice({})
    table = open_table(path, choice)
    return table_rows(table, choice.resolve(table))


def tab_separated(path: Path, width: int, ignore_rest: bool = False) -> Iterator[tuple[str, int, list[str]]]:
    """Yield `(source, line, fields)` for each line of a publisher's TSV file that is not blank.

    A `"` is read as an ordinary character. `source` and `line` are the first two arguments of a `Row`.

    Args:
        path: The file.
        width: The number of fields to yield for each line.
        ignore_rest: Whether a line may have further fields, which are then ignored.

    Raises:
        UserError: If a line has too few fields or, without `ignore_rest`, too many.
    """
    source = f"{path}, line"
    for number, line in TextFile(path).lines():
        fields = line.split("\t")
        if line.strip():
            if len(fields) < width or not (ignore_rest or is_blank(fields[width:])):
                raise UserError(
                    f"{source} {number}: {len(fields)} tab-separated field(s), where this benchmark has "
                    f"{width}. Put the publisher's file back, or delete this one to have it fetched again."
                )
            yield source, number, fields[:width]


def questions_with(rows: Iterable[Row], labels: set[str], otherwise: str) -> list[Row]:
    """Return all rows, and mark those of a question as dropped unless it has a candidate for each of `labels`.

    For example, `labels={"1"}` drops the questions without a right answer. `otherwise` is the reason that is recorded.
    """
    candidates, found = list(rows), defaultdict(set)
    for row in candidates:
        label = normalised(row.label)
        found[row.group or row.a].add({"true": "1", "false": "0"}.get(label, label))
    # Keep a question that has an invalid label, so that the label is later reported with its line number.
    lacking = {group for group, seen in found.items() if not labels <= seen and seen <= {"0", "1", *NO_LABEL}}
    return [row._replace(dropped=otherwise) if (row.group or row.a) in lacking else row for row in candidates]


def to_split(rows: Iterable[Row], task: Task, bounded: bool = True) -> Split:
    """Clean the rows' texts, interpret their labels, and return them as a split.

    Rows that are marked as dropped, have no label or have an empty text are left out and counted. A row without an id
    gets its position among the rows, counted from 1. In ranking, a row without a group is grouped by its first text.

    Args:
        rows: The rows of one split.
        task: The task that interprets the labels.
        bounded: Whether a similarity score must lie within the task's scale.

    Raises:
        UserError: If a text or a label is invalid. The message names the file and the line.
    """
    split = Split()
    cleaned: dict[str, str] = {}  # a repeated text is cleaned once, and its pairs share one string
    for place, row in enumerate(rows):
        if row.dropped:
            split.drop(place, row.dropped)
            continue
        try:
            a = cleaned.get(row.a) or cleaned.setdefault(row.a, clean(row.a))
            b = cleaned.get(row.b) or cleaned.setdefault(row.b, clean(row.b))
            label = task.parse_label(normalised(row.label), bounded)
        except UserError as error:
            raise UserError(f"{row.where}: {error}") from None
        if label is None or not (a and b):
            split.drop(place, "no label" if label is None else "empty text")
        else:
            group = row.group or (a if task.ranks_groups else None)
            split.pairs.append(Pair(row.id or str(place + 1), a, b, label, group))
            split.places.append(place)
    return split


def refuse_heavy_loss(rows: Sequence[Row], columns: Mapping[str, str], max_dropped: float) -> None:
    """Raise a `UserError` if more than the share `max_dropped` of a split's rows lack a label or a text.

    The message names the commonest cause and its first row. `columns` gives the name of each role's column.
    """
    lost = [row for row in rows if row.dropped in _UNINTENDED]
    if not lost or len(lost) / len(rows) <= max_dropped:
        return

    def cause(row: Row) -> str:
        if row.dropped == "no label" and (marker := normalised(row.label)):
            return f"the label {marker!r} marks a pair without a label (--data.labels {marker} keeps it as a label)"
        b = "negative" if "negative" in columns and row.label == "0" else "b"
        role = "label" if row.dropped == "no label" else b if row.a.strip() else "a"
        return f"the column {columns.get(role, role)!r} is empty"

    ((commonest, count),) = Counter(map(cause, lost)).most_common(1)
    share = -(-100 * len(lost) // len(rows)) / 100  # rounded up, so that it is enough
    raise UserError(
        f"{next(row for row in lost if cause(row) == commonest).where}: {commonest}, in {count:,} row(s). "
        f"That would drop {len(lost):,} of {len(rows):,} rows in all. Mend them, or check --data.columns."
        + (f" To go on without them, give --data.max_dropped {share:g}." if len(lost) < len(rows) else "")
    )
