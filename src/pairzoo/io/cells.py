"""Reads cells that hold a part of a text, two texts or a list of texts, and adds the columns that are made of them."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..errors import UserError
from .table import MISSING, Table, cell_text, is_blank

LISTS = (list, tuple, np.ndarray)  # pandas reads Parquet's lists as arrays
NESTED = (*LISTS, dict, bytes)

_BETWEEN_TEXTS = ("[SEP]", "|||", "\n", "\t", "\\n")
_WRITTEN_LIST = re.compile(r"""\[\s*(["'{\d\]-]|true|false)""", re.IGNORECASE)
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\w.+-]+""")


def joined(table: Table, places: Sequence[int]) -> int:
    """Return the index of a column that holds the texts of these columns, with a space between them."""
    names = [table.columns[place] for place in places]

    def join(cells: Sequence[Any]) -> Any:
        if all(cell is MISSING for cell in cells):
            return MISSING
        if any(isinstance(cell, NESTED) for cell in cells):
            raise UserError(f"cannot join {' and '.join(names)}.", "Give one text per cell.")
        return _spaced(cells)

    return places[0] if len(places) == 1 else table.add("+".join(names), places, join)


def gathered(table: Table, places: Sequence[int]) -> int:
    """Return the index of a column that lists the texts of these columns, without the empty ones."""

    def gather(cells: Sequence[Any]) -> list[Any]:
        lists = ([cell] if (items := listed(cell)) is None else items for cell in cells)
        return [item for items in lists for item in items if not is_blank([item])]

    name = f"{table.columns[places[0]]} to {table.columns[places[-1]]}"
    return places[0] if len(places) == 1 else table.add(name, places, gather)


def halved(table: Table, place: int) -> dict[str, int]:
    """Return the indices of the columns `a` and `b` for a column that holds both texts in each cell."""
    name = table.columns[place]

    def both(cell: Any) -> list[str]:
        if (texts := two_texts(cell)) is None and not is_blank([cell]):
            raise UserError(f"{name!r} does not hold two texts.", "Put one line break between them, and none in them.")
        return texts or ["", ""]

    return {
        "a": table.add(f"{name} (first text)", [place], lambda cells: both(cells[0])[0]),
        "b": table.add(f"{name} (second text)", [place], lambda cells: both(cells[0])[1]),
    }


def two_texts(cell: Any) -> list[str] | None:
    """Return the texts of a cell that holds exactly two, as a list or with a separator such as a line break."""
    readings = ([part for part in cell_text(cell).split(separator) if part.strip()] for separator in _BETWEEN_TEXTS)
    texts = listed(cell) or next((parts for parts in readings if len(parts) > 1), [])
    return texts if len(texts) == 2 and all(isinstance(text, str) for text in texts) else None


def listed(cell: Any) -> list[Any] | None:
    """Return the items of a cell that holds a list, or None. In CSV, it is JSON, or as Python or NumPy print it.

    An item such as `{"title": …, "text": …}` gives its title and its text.
    """
    if isinstance(cell, str) and _WRITTEN_LIST.match(cell):
        cell = _parsed(cell.strip())
    return [_passage(item) for item in cell] if isinstance(cell, LISTS) else None


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        is_array = text.endswith("]") and not _ITEM.sub("", text[1:-1]).strip()  # NumPy prints no commas
        return list(map(ast.literal_eval, _ITEM.findall(text))) if is_array else ast.literal_eval(text)
    return text


def _passage(item: Any) -> Any:
    is_passage = isinstance(item, Mapping) and isinstance(item.get("text"), str)
    return _spaced([item.get("title"), item["text"]]) if is_passage else item


def _spaced(cells: Sequence[Any]) -> str:
    return " ".join(text for cell in cells if (text := cell_text(cell).strip()))
