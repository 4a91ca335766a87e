"""Read the sheets of an Excel workbook, in a time that depends on its filled cells and not on where they stand."""

import bisect
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import UserError, require

_NUMBERED = 100  # these first columns keep their numbers; after them, empty columns are left out
_MAX_COLUMNS = 1000

_Cells = dict[int, dict[int, Any]]
"""The values of a sheet's filled cells, by row and then by column, both counted from 1."""


def read_sheets(path: Path) -> dict[str, list[Sequence[Any]]]:
    """Return the rows of each sheet by its title. A row ends with its last filled cell.

    A cell that is merged over several rows gives its value to each of them.
    """
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # openpyxl warns about missing styles
            book = openpyxl.load_workbook(file, read_only=True)
            sheets = {sheet.title: _cells(sheet) for sheet in book.worksheets}
    except Exception as error:  # damage surfaces as almost any error, from zipfile, zlib, the XML parser or openpyxl
        raise UserError(
            f"{path} is a zip file, but no whole .xlsx workbook. Unpack it, or save it as .xlsx or CSV."
        ) from error
    require(bool(sheets), f"{path} has no sheet that can be read. Save it again as .xlsx or CSV.")
    return {title: _rows(cells, f"{path}, sheet {title!r}") for title, cells in sheets.items()}


def _cells(sheet: Any) -> _Cells:
    # openpyxl's public readers either hide merged ranges or create every empty cell, so this calls their parser.
    from openpyxl.worksheet._reader import WorkSheetParser

    book = sheet.parent
    with sheet._get_source() as xml:
        parser = WorkSheetParser(
            xml, sheet._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats
        )
        rows = ((n, {x["column"]: x["value"] for x in row if x["value"] is not None}) for n, row in parser.parse())
        cells = {number: row for number, row in rows if row}
    numbers = sorted(cells)
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else []:
        value = cells.get(merged.min_row, {}).get(merged.min_col)
        for number in numbers[bisect.bisect(numbers, merged.min_row) : bisect.bisect(numbers, merged.max_row)]:
            cells[number][merged.min_col] = value
    return cells


def _rows(cells: _Cells, source: str) -> list[Sequence[Any]]:
    columns = sorted({*range(1, _NUMBERED + 1), *(column for row in cells.values() for column in row)})
    require(len(columns) <= _MAX_COLUMNS, f"{source} has over {_MAX_COLUMNS:,} columns. Delete those that are unused.")
    require(max(cells, default=0) <= 2**20, f"{source} has more rows than a sheet can. Save it again as .xlsx or CSV.")
    return [
        [row.get(column) for column in columns[: bisect.bisect(columns, max(row))]] if (row := cells.get(n)) else ()
        for n in range(1, max(cells, default=0) + 1)
    ]
