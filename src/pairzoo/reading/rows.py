"""Rows: pairs as a file gives them, before a task gives their labels a meaning."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..records import Row
from ..tasks.labels import NO_LABEL, normalised
from .columns import ColumnChoice, Columns
from .formats import open_table
from .table import MISSING, Table, cell_text, is_blank
from .text import TextFile


def table_rows(table: Table, columns: Columns) -> Iterator[Row]:
    """A triplet gives two rows, labelled 1 and 0."""
    source = f"{table.source}, {table.unit}"
    header = tuple(table.columns[columns[role]] for role in "ab") if table.has_header else None
    for number, cells in table.records:
        values = {role: cells[place] for role, place in columns.items()}
        if not all(isinstance(value, str) and value.strip() for value in values.values()):
            if is_blank(cells):
                continue
            for role, value in values.items():
                values[role] = checked_cell(value, role, table.columns[columns[role]], f"{source} {number}")
        a, b, label, id_ = values["a"], values["b"], values.get("label", ""), values.get("id", "").strip()
        row = Row(source, number, a, b, label, id_, values.get("group", "").strip() or None)
        if (a.strip(), b.strip()) == header:
            yield row._replace(dropped="repeated header")
        elif "negative" in values:
            yield row._replace(label="1", id=id_ and f"{id_}+", group=row.group or a.strip())
            yield row._replace(b=values["negative"], label="0", id=id_ and f"{id_}-", group=row.group or a.strip())
        else:
            yield row


def checked_cell(cell: Any, role: str, column: str, where: str) -> str:
    if cell is MISSING and role != "id":
        raise UserError(f"{where}: {column!r} is missing. Give every row every field.")
    if isinstance(cell, list | dict | tuple | bytes):
        raise UserError(f"{where}: {column!r} holds a {type(cell).__name__}. Give one text or number per cell.")
    return cell_text(cell)


def file_rows(path: Path) -> Iterator[Row]:
    """Of a file with usual column names."""
    choice = ColumnChoice({})
    table = open_table(path, choice)
    return table_rows(table, choice.resolve(table))


def tab_separated(path: Path, width: int, ignore_rest: bool = False) -> Iterator[tuple[str, int, list[str]]]:
    """A publisher's file, in which `"` is an ordinary character: a `Row`'s source and line, and the fields."""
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
    """Marks as dropped the candidates of each question that lacks one of `labels`."""
    candidates, found = list(rows), defaultdict(set)
    for row in candidates:
        label = normalised(row.label)
        found[row.group or row.a].add({"true": "1", "false": "0"}.get(label, label))
    # A question with a label that is neither stays, so that the label is refused at its line.
    lacking = {group for group, seen in found.items() if not labels <= seen and seen <= {"0", "1", *NO_LABEL}}
    return [row._replace(dropped=otherwise) if (row.group or row.a) in lacking else row for row in candidates]
