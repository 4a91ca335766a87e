"""Read `Row`s from tables and from publishers' files. No task has interpreted their labels yet."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError
from ..records import Row
from ..tasks.labels import NO_LABEL, normalised
from .columns import ColumnChoice, Columns
from .formats import open_table
from .table import MISSING, Table, cell_text, is_blank
from .text import TextFile

_LISTS = (list, tuple, np.ndarray)  # pandas reads Parquet's lists as arrays


def table_rows(table: Table, columns: Columns) -> Iterator[Row]:
    """Yield a `Row` for each record of a table that is not blank.

    A triplet gives two rows: its right candidate with the label "1", and its wrong one with "0". If it holds lists of
    candidates, each gives a row. A record that repeats the header is marked as dropped.
    """
    source = f"{table.source}, {table.unit}"
    header = tuple(table.columns[columns[role]] for role in "ab") if table.has_header else None
    for number, cells in table.records:
        values = {role: cells[place] for role, place in columns.items()}
        lists: dict[str, list[str]] = {}
        if not all(isinstance(value, str) and value.strip() for value in values.values()):
            if is_blank(cells):
                continue
            for role, value in values.items():
                place = role, table.columns[columns[role]], f"{source} {number}"
                if role in ("b", "negative") and "negative" in values and isinstance(value, _LISTS):
                    lists[role], value = [checked_cell(text, *place) for text in value], ""
                values[role] = checked_cell(value, *place)
        a, b, label, id_ = values["a"], values["b"], values.get("label", ""), values.get("id", "").strip()
        row = Row(source, number, a, b, label, id_, values.get("group", "").strip() or None)
        if (a.strip(), b.strip()) == header:
            yield row._replace(dropped="repeated header")
        elif "negative" in values:
            right, wrong = lists.get("b") or [b], lists.get("negative", [values["negative"]])
            for texts, label, sign in [(right, "1", "+"), (wrong, "0", "-")]:
                for count, text in enumerate(texts, 1):
                    suffix = f"{sign}{count}" if lists else sign
                    yield row._replace(b=text, label=label, id=id_ and id_ + suffix, group=row.group or a.strip())
        else:
            yield row


def checked_cell(cell: Any, role: str, column: str, where: str) -> str:
    """Return a cell as text.

    Raises:
        UserError: If the cell is missing and is not an id, or if it holds a list, a dict, a tuple or bytes.
    """
    if cell is MISSING and role != "id":
        raise UserError(f"{where}: {column!r} is missing. Give every row every field.")
    if isinstance(cell, (*_LISTS, dict, bytes)):
        hint = " Lists of right and wrong candidates need --data.columns b=…,negative=…" if role == "b" else ""
        raise UserError(f"{where}: {column!r} holds a {type(cell).__name__}. Give one text or number per cell.{hint}")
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
