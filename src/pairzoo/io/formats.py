"""Open a file, a Castor folder or an object in memory as a `Table`.

A Castor folder holds parallel files with one line per pair: the texts in `a.toks` and `b.toks` and, optionally, the
labels in `sim.txt` and the groups in `id.txt`.
"""

import itertools
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import UserError, nearest, require
from ..output.console import note
from .columns import ColumnChoice
from .grid import delimited_table, sheet_table
from .table import MISSING, Record, Table, cell_text, is_blank
from .text_file import TextFile
from .workbook import read_sheets

SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".jsonl", ".ndjson", ".json", ".parquet", ".pq", ".xlsx", ".xlsm"}

_CASTOR = {"a": "a.toks", "b": "b.toks", "label": "sim.txt", "group": "id.txt"}
_PARQUET, _ZIP, _OLD_WORKBOOK = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_JSON_LINES = (".jsonl", ".ndjson")
_JSON = json.JSONDecoder(strict=False)
_JSON_START = re.compile(r'\{\s*("|$)|\[\s*([{\]]|$)')


def open_table(
    path: Path, choice: ColumnChoice, encoding: str | None = None, sheet: str | None = None, name: str | None = None
) -> Table:
    """Open a CSV, TSV, JSON, JSON Lines, Parquet or Excel file, or a Castor folder, as a table.

    The format is detected from the content, so a file with the wrong suffix is still read.

    Args:
        path: The file or the Castor folder.
        choice: The columns that the user named, which help to find the header.
        encoding: The encoding of a text file, or None to detect it.
        sheet: The name or number of a workbook's sheet, or None to detect it.
        name: What messages call the file, if not by its path.
    """
    if path.is_dir():
        return _castor(path, encoding)
    magic, name = _magic(path), name or str(path)
    require(magic != _OLD_WORKBOOK, f"{name} is an old or locked workbook. Save it as .xlsx or CSV.")
    if magic == _PARQUET:
        return _parquet(path, name)
    if magic == _ZIP:
        return _workbook(path, name, choice, sheet)
    file = TextFile(path, encoding, name)
    is_json = _JSON_START.match(file.start) or (file.start and path.suffix in _JSON_LINES and "\n{" in file.start)
    return _json(file, choice) if is_json else delimited_table(file, choice)


def is_binary(path: Path) -> bool:
    """Return whether a file is Parquet or a workbook, judging by its content."""
    return _magic(path) in (_PARQUET, _ZIP, _OLD_WORKBOOK)


def _magic(path: Path) -> bytes:
    try:
        with path.open("rb") as raw:
            return raw.read(4)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def is_castor(folder: Path) -> bool:
    """Return whether a path is a folder in Castor's format, which is recognised by its `a.toks`."""
    return (folder / _CASTOR["a"]).is_file()


def memory_table(data: Any, source: str) -> Table:
    """Return a table for a pandas DataFrame, a Hugging Face Dataset or a list of dicts.

    `source` names the data in error messages.
    """
    if hasattr(data, "itertuples"):
        rows = data.astype(object).where(data.notna(), None).itertuples(index=False, name=None)
        return Table(source, [str(name) for name in data.columns], enumerate(rows, 1), "row")
    if hasattr(data, "features") and hasattr(data, "with_format"):
        names = {column: getattr(feature, "names", None) for column, feature in data.features.items()}
        return _keyed(source, enumerate((_named(row, names) for row in data.with_format(None)), 1), "row")
    require(
        isinstance(data, Iterable) and not isinstance(data, Mapping),
        f"Cannot read pairs from a {type(data).__name__}. Give a path, a DataFrame, a Dataset or a list of dicts.",
    )
    return _keyed(source, enumerate(data, 1), "row")


def _named(row: Mapping[str, Any], names: Mapping[str, Sequence[str] | None]) -> dict[str, Any]:
    """Return a row with its class indices replaced by class names.

    Hugging Face stores a class as an index into a list of names. It stores a missing class as -1.
    """
    return {
        column: [*classes, None][cell] if (classes := names.get(column)) and cell in range(-1, len(classes)) else cell
        for column, cell in row.items()
    }


def _keyed(source: str, objects: Iterator[tuple[int, Any]], unit: str, all_keys: bool = False) -> Table:
    """Return a table for a stream of numbered dicts. The columns are the keys of the first 100, or of all of them."""

    def checked() -> Iterator[tuple[int, Mapping[str, Any]]]:
        for number, value in objects:
            if not isinstance(value, Mapping):
                raise UserError(f'{source}, {unit} {number}: expected an object, as in {{"a": "…", "b": "…"}}.')
            yield number, value

    remaining = checked()
    head = list(itertools.islice(remaining, None if all_keys else 100))
    require(bool(head), f"{source} is empty. Give a file of pairs.")
    keys = list(dict.fromkeys(key for _, value in head for key in value))
    absent = [MISSING] * len(keys)
    records = ((n, list(map(value.get, keys, absent))) for n, value in itertools.chain(head, remaining))
    return Table(source, [str(key) for key in keys], records, unit)


def json_value(text: str, path: object, line: int = 1) -> Any:
    """Parse JSON text that starts at `line` of `path`. If it is invalid, raise a `UserError` that names the line."""
    try:
        return _JSON.decode(text)
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        raise UserError(f"{path}, line {line}: not valid JSON ({getattr(error, 'msg', error)}). Mend it.") from error


def _json(file: TextFile, choice: ColumnChoice) -> Table:
    source = file.name
    filled = (line.strip() for _, line in file.lines(sys.maxsize - 2) if line.strip())  # a whole array may be one line
    first, *second = itertools.islice(filled, 2)
    is_named_lines = file.path.suffix in _JSON_LINES and first != "{" and not first.startswith("[")
    if is_named_lines or (first.startswith("{") and first.endswith("}") and second):
        lines = ((n, line) for n, line in file.lines() if line.strip() or choice.list_option)
        objects = ((n, json_value(line, source, n) if line.strip() else {}) for n, line in lines)
        return _keyed(source, objects, "line", choice.keeps_all_keys)
    value = json_value("\n".join(line for _, line in file.lines(sys.maxsize - 2)), source)
    records = [{"text": x} if choice.list_option and isinstance(x, str | None) else x for x in _json_records(value)]
    return _keyed(source, enumerate(records, 1), "record", choice.keeps_all_keys)


def _json_records(value: Any) -> list[Any]:
    """Return the records of a JSON document.

    The document can be a list of objects, an object that wraps such a list, or an object of columns, as pandas writes.
    """
    if isinstance(value, list):
        return value
    lists = [part for part in value.values() if isinstance(part, list) and part and isinstance(part[0], dict)]
    if len(lists) == 1:
        return lists[0]
    columns = [dict(enumerate(part)) if isinstance(part, list) else part for part in value.values()]
    if not all(isinstance(column, dict) for column in columns):
        return [value]
    rows = dict.fromkeys(row for column in columns for row in column)
    return [{name: col[row] for name, col in zip(value, columns, strict=True) if row in col} for row in rows]


def _parquet(path: Path, source: str) -> Table:
    import pyarrow
    import pyarrow.parquet

    def rows() -> Iterator[dict[str, Any]]:
        try:
            file = pyarrow.parquet.ParquetFile(path)
            info = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}")).get("info", {})
            features = info.get("features", {}).items()
            names = {column: kind.get("names") for column, kind in features if isinstance(kind, dict)}
            for batch in file.iter_batches(10_000):
                yield from (_named(row, names) for row in batch.to_pylist())
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise UserError(f"Cannot read {source} as Parquet: {error}. Copy or export it again.") from error

    return _keyed(source, enumerate(rows(), 1), "row")


def _workbook(path: Path, source: str, choice: ColumnChoice, sheet: str | None) -> Table:
    sheets = read_sheets(path, source)
    if sheet is None:
        filled = [name for name, rows in sheets.items() if not all(map(is_blank, filter(None, rows)))]
        headed = [n for n in filled if any(choice.is_header([*map(cell_text, row)]) for row in sheets[n][:100])]
        sheet, *others = headed or filled or sheets
        require(not others, f"{source} has the sheets {', '.join(map(repr, sheets))}. Choose one with --data.sheet.")
        if len(filled) > 1:
            note(f"{source}: reading the sheet {sheet!r}. --data.sheet chooses another.")
    elif sheet not in sheets and sheet.isdecimal() and 1 <= int(sheet) <= len(sheets):
        sheet = list(sheets)[int(sheet) - 1]
    require(
        sheet in sheets,
        f"{source} has no sheet {sheet!r}.{nearest(sheet, sheets)} It has {', '.join(map(repr, sheets))}.",
    )
    return sheet_table(f"{source}, sheet {sheet!r}", sheets[sheet], choice)


def _castor(folder: Path, encoding: str | None) -> Table:
    names = {role: name for role, name in _CASTOR.items() if role in ("a", "b") or (folder / name).exists()}
    files = [TextFile(folder / name, encoding) for name in names.values()]

    def records() -> Iterator[Record]:
        for number, lines in enumerate(itertools.zip_longest(*(file.lines() for file in files)), 1):
            cells = [line and line[1] for line in lines]
            if None in cells and not is_blank(cells):
                short = files[cells.index(None)].path
                raise UserError(f"{short} has no line {number}, but the files beside it do. Line them up.")
            yield number, cells

    return Table(str(folder), list(names), records())
