"""Reads the sheets of an Excel workbook, leaving out the empty columns before a cell that stands far to the right."""

import bisect
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

from ..errors import UserError, require

_NUMBERED = 100  # these first columns keep their numbers; after them, empty columns are left out
_MAX_COLUMNS = 1000
_MAX_ROWS = 2**20

_Cells = dict[int, dict[int, Any]]
"""The values of a sheet's filled cells, by row and then by column, both counted from 1."""


def read_sheets(path: Path, source: str) -> dict[str, list[Sequence[Any]]]:
    """Return the rows of each sheet by its title. A row ends with its last filled cell. Messages name `source`.

    A cell that is merged over several rows gives its value to each of them.
    """
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # openpyxl warns about missing styles
            sheets = dict(_sheets(file))
    except Exception as error:  # damage surfaces as almost any error, from zipfile, zlib, the XML parser or openpyxl
        raise UserError(
            f"{source} is a zip file, but no whole .xlsx workbook. Unpack it, or save it as .xlsx or CSV."
        ) from error
    require(bool(sheets), f"{source} has no sheet that can be read. Save it again as .xlsx or CSV.")
    return {title: _rows(cells, f"{source}, sheet {title!r}") for title, cells in sheets.items()}


def _sheets(file: IO[bytes]) -> Iterator[tuple[str, _Cells]]:
    from openpyxl.reader.excel import ExcelReader

    # Read-only mode has no merged ranges, but the other mode would create every empty cell of a sheet.
    reader = ExcelReader(file, read_only=True, data_only=True)
    reader.read()
    members = {sheet.name: relation.target for sheet, relation in reader.parser.find_sheets()}
    for sheet in reader.wb.worksheets:
        sheet.reset_dimensions()  # some programs store wrong ones
        cells = {}
        for number, row in zip(range(1, _MAX_ROWS + 2), sheet.iter_rows(values_only=True), strict=False):
            if filled := {column: value for column, value in enumerate(row, 1) if value is not None}:
                cells[number] = filled
            if number > _MAX_ROWS:
                raise ValueError("more rows than a sheet can have")
        _fill_merged(cells, reader.archive.read(members[sheet.title]))
        yield sheet.title, cells


def _fill_merged(cells: _Cells, xml: bytes) -> None:
    from openpyxl.worksheet.cell_range import CellRange

    numbers = sorted(cells)
    for element in ElementTree.fromstring(xml).iterfind(".//{*}mergeCell") if b"mergeCell" in xml else ():
        merged = CellRange(element.get("ref"))
        value = cells.get(merged.min_row, {}).get(merged.min_col)
        for number in numbers[bisect.bisect(numbers, merged.min_row) : bisect.bisect(numbers, merged.max_row)]:
            cells[number][merged.min_col] = value


def _rows(cells: _Cells, source: str) -> list[Sequence[Any]]:
    columns = sorted({*range(1, _NUMBERED + 1), *(column for row in cells.values() for column in row)})
    require(len(columns) <= _MAX_COLUMNS, f"{source} has over {_MAX_COLUMNS:,} columns. Delete those that are unused.")
    return [
        [row.get(column) for column in columns[: bisect.bisect(columns, max(row))]] if (row := cells.get(n)) else ()
        for n in range(1, max(cells, default=0) + 1)
    ]
