"""Define `Table`, the common form into which every file format is read."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

Record = tuple[int, Sequence[Any]]
"""A record's line or row number, and its cells."""

MISSING = object()
"""The placeholder for a cell whose key is absent from a JSON record."""


@dataclass
class Table:
    """A `Table` holds the column names of a file or of data in memory, and a stream of its records."""

    source: str
    columns: list[str]
    records: Iterator[Record]
    """The records, each with its line or row number. They can be iterated only once."""
    unit: str = "line"
    """What the records' numbers count, for error messages: "line", "row" or "record"."""
    has_header: bool = True

    def peek(self, count: int = 200) -> list[Sequence[Any]]:
        """Return the cells of the next `count` records, without consuming them."""
        head = list(itertools.islice(self.records, count))
        self.records = itertools.chain(head, self.records)
        return [cells for _, cells in head]


def cell_text(cell: Any) -> str:
    """Return a cell as a text file would hold it. For example, None and NaN give "", and 3.0 gives "3".

    A string is returned unchanged, even if it is `NA`, `null` or `007`.
    """
    if isinstance(cell, str):
        return cell
    if cell is None or cell is MISSING or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def is_blank(cells: Sequence[Any]) -> bool:
    return not any(cell_text(cell).strip() for cell in cells)
