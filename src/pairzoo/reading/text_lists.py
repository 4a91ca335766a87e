"""Read a list of texts, for `rank` and `dedupe`, from a plain file, from a column of a table, or from memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..output.console import note
from .columns import ColumnChoice
from .formats import SUFFIXES, is_binary, open_table
from .rows import checked_cell
from .sentences import clean
from .table import MISSING, Table
from .text import TextFile


@dataclass
class TextList:
    """A `TextList` holds a user's texts as they were given, and finds the distinct ones that can be scored."""

    given: list[Any] = field(default_factory=list)
    indices: dict[str, list[int]] = field(default_factory=dict)
    """Each distinct cleaned text, with its positions in `given`."""
    errors: dict[int, str] = field(default_factory=dict)
    """The reason why each of the other positions cannot be scored."""

    @classmethod
    def of(cls, source: str, unit: str, items: Iterable[tuple[int, Any]]) -> "TextList":
        """Collect numbered texts, and print how many there are. The numbers count `unit`s, such as lines.

        Raises:
            UserError: If no text is usable.
        """
        texts = cls()
        for index, (number, text) in enumerate(items):
            texts.given.append(text)
            try:
                texts.indices.setdefault(_usable(text), []).append(index)
            except UserError as error:
                texts.errors[index] = f"{unit} {number}: {error}"
        first_error = next(iter(texts.errors.values()), "")
        if not texts.indices:
            raise UserError(f"{source} has no usable text{first_error and f' ({first_error})'}. Give some.")
        left_out = f", {len(texts.errors):,} left out, first at {first_error}" if first_error else ""
        note(
            f"{source}: {len(texts.given):,} {unit}s, {len(texts.indices):,} distinct texts{left_out}".rstrip(".") + "."
        )
        return texts


def read_texts(
    path: Path, source: str, column: str | None, option: str, encoding: str | None, sheet: str | None
) -> TextList:
    """Read a file of one text a line, or a column of a table.

    A text file is a table only if its name says so or if a column is named. Its content never decides, because
    texts hold commas, tabs and braces too.

    Args:
        path: The file.
        source: What to call it in messages.
        column: The name of the column that holds the texts, or None to recognise it.
        option: The option that names the column, for messages.
        encoding: The encoding of a text file, or None to detect it.
        sheet: The name or number of a workbook's sheet, or None to detect it.
    """
    if path.is_dir() or not path.exists():
        raise UserError(f"{source} is no file. Give a file of one text a line, a table or, in Python, a list of texts.")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if column is not None or suffix in SUFFIXES - {".txt"} or is_binary(path):
        choice = ColumnChoice.of_list(column, option)
        table = open_table(path, choice, encoding, sheet)
        table.source = table.source.replace(str(path), source)
        return column_texts(table, choice)
    lines = list(TextFile(path, encoding).lines())
    while lines and not lines[-1][1].strip():
        lines.pop()
    return TextList.of(source, "line", lines)


def column_texts(table: Table, choice: ColumnChoice) -> TextList:
    """Return the texts in the chosen column of a table. The first row below the header has the index 0."""
    place = choice.list_column(table)
    name = table.columns[place]
    cells = (
        (
            number,
            ""
            if row[place] is MISSING
            else checked_cell(row[place], "a", name, f"{table.source}, {table.unit} {number}"),
        )
        for number, row in table.records
    )
    return TextList.of(f"{table.source}, column {name!r}", table.unit, cells)


def _usable(text: Any) -> str:
    if not isinstance(text, str):
        raise UserError(f"{text!r:.40} is not a string")
    if not (cleaned := clean(text)):
        raise UserError("the text is empty")
    return cleaned
