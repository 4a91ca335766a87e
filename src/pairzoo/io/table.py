"""Define `Table`, the common form into which every file format is read."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import UserError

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
    made_from: dict[int, Sequence[int]] = field(default_factory=dict)
    """For each column that `add` appended, the columns that it is made from."""

    def peek(self, count: int = 200) -> list[Sequence[Any]]:
        """Return the cells of the next `count` records, without consuming them.

        They end before a faulty record, whose error is raised when the reader of `records` reaches it.
        """
        head: list[Record] = []
        rest = self.records
        try:
            head.extend(itertools.islice(rest, count))
        except UserError as error:
            if not head:
                raise
            rest = _failing(error)
        self.records = itertools.chain(head, rest)
        return [cells for _, cells in head]

    def add(self, name: str, places: Sequence[int], make: Callable[[list[Any]], Any]) -> int:
        """Append a column whose cells are made from those in the columns at `places`, and return its index."""

        def extended(records: Iterator[Record]) -> Iterator[Record]:
            for number, cells in records:
                try:
                    cell = make([cells[place] for place in places])
                except UserError as error:
                    raise UserError(error.problem, error.remedy, f"{self.source}, {self.unit} {number}") from None
                yield number, [*cells, cell]

        self.made_from[len(self.columns)] = places
        self.columns, self.records = [*self.columns, name], extended(self.records)
        return len(self.columns) - 1

    def own(self, cells: Sequence[Any]) -> Sequence[Any]:
        """Return a record's cells, or the names of the columns, without those that were added."""
        return cells[: -len(self.made_from)] if self.made_from else cells

    def unused(self, places: Iterable[int]) -> list[int]:
        """Return the indices of the source's columns that are neither among `places`, nor a part of one of them."""
        used = {part for place in places for part in self.made_from.get(place, [place])}
        return [place for place in range(len(self.own(self.columns))) if place not in used]


def _failing(error: UserError) -> Iterator[Record]:
    yield from ()
    raise error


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
