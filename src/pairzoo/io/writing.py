"""Writes a table to a CSV, Parquet or JSON Lines file, and puts predictions beside the columns of their input."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..files import replacing
from ..output.console import note
from ..output.markup import csv_table, is_formula
from ..records import Prediction
from ..tasks import Task
from .inputs import Input
from .table import MISSING


def write_table(path: Path, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Write the rows atomically, in the format that the suffix names. A repeated column name gets a number."""
    names: list[str] = []
    for name in header:
        numbered = (f"{name}_{n}" for n in range(2, len(header) + 2) if f"{name}_{n}" not in header)
        names.append(next(x for x in numbered if x not in names) if name in names else name)
    with replacing(path) as draft:
        WRITERS[path.suffix.lower()](draft, names, rows)


def _csv(path: Path, names: list[str], rows: Sequence[Sequence[Any]]) -> None:
    cells = [[_text(cell) if isinstance(cell, list | dict) else cell for cell in row] for row in rows]
    if formulas := sum(is_formula(cell) for row in [names, *cells] for cell in row):
        note(f"Put an apostrophe before {formulas:,} text(s) that a spreadsheet would run as a formula.")
    text = csv_table(names, cells, "\r\n")  # with this ending, a lone CR in a text is quoted too
    # Without a byte order mark, Excel garbles all but ASCII.
    path.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace"))


def _json_lines(path: Path, names: list[str], rows: Sequence[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for row in rows:
            cells = (None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in row)
            file.write(json.dumps(dict(zip(names, cells, strict=True)), default=str) + "\n")


def _parquet(path: Path, names: list[str], rows: Sequence[Sequence[Any]]) -> None:
    import pyarrow
    import pyarrow.parquet

    def column(cells: list[Any]) -> Any:
        with suppress(pyarrow.ArrowException, ValueError, OverflowError):
            if "struct<>" not in str((array := pyarrow.array(cells)).type):  # Parquet has no empty objects
                return array
        return pyarrow.array([None if cell is None else _text(cell) for cell in cells])  # cells of mixed types

    columns = [column([row[place] for row in rows]) for place in range(len(names))]
    with path.open("wb") as file:
        pyarrow.parquet.write_table(pyarrow.table(columns, names=names), file)


def _text(cell: Any) -> str:
    text = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False, default=str)
    return text.encode(errors="backslashreplace").decode()


def answer_table(
    task: Task, columns: Sequence[str], answered: Sequence[tuple[Input, Prediction]]
) -> tuple[list[str], list[list[Any]]]:
    """Return the header and the rows. An answer's column gets the prefix `predicted_` if the input has its name."""
    labels = task.classes
    key = "label" if labels else "score"
    header = list(columns)
    for wanted in [key, *(f"probability_{label}" for label in labels), "cut", "error"]:
        name = wanted
        while name.casefold() in map(str.casefold, header):
            name = f"predicted_{name}"
        if name != wanted:
            note(f"The input has a column {wanted!r}, so the answer's is called {name!r}.")
        header.append(name)
    return header, [
        [
            *(None if cell is MISSING else cell for cell in given.cells),
            row.get(key),
            *map(row.get("probabilities", {}).get, labels),
            row.get("cut", False),
            row.get("error"),
        ]
        for given, row in answered
    ]


WRITERS = {".csv": _csv, ".parquet": _parquet, ".jsonl": _json_lines}
