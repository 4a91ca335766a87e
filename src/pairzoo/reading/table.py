"""What every format is read into."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

Record = tuple[int, Sequence[Any]]

MISSING = object()
"""The cell of a key that a JSON record lacks."""


@dataclass
class Table:
    source: str
    columns: list[str]
    records: Iterator[Record]
    """Each with its line or row number. They can be read once."""
    unit: str = "line"
    has_header: bool = True

    def peek(self, count: int = 200) -> list[Sequence[Any]]:
        head = list(itertools.islice(self.records, count))
        self.records = itertools.chain(head, self.records)
        return [cells for _, cells in head]


def cell_text(cell: Any) -> str:
    """A typed cell as a text file would hold it. Text stays as it is, be it `NA`, `null` or `007`."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell is MISSING or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def is_blank(cells: Sequence[Any]) -> bool:
    return not any(cell_text(cell).strip() for cell in cells)
