"""This module reads the pairs for `predict` and the lists for `rank` and `dedupe`, from a file, a pipe or memory."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import UserError, require
from ..output.console import note, silenced
from ..reading.columns import ColumnChoice, Columns, described
from ..reading.formats import memory_table, open_table
from ..reading.rows import checked_cell
from ..reading.table import MISSING, Table, cell_text
from ..reading.text_lists import TextList, column_texts, read_texts


class Input(NamedTuple):
    """One row of the input. `pair` holds its two texts, or the error that makes the row unusable."""

    pair: tuple[str, str] | UserError
    passed: dict[str, Any]
    """The fields to copy to the output, which is the row's id if it has one."""
    where: str
    """The source and the row's position in it, for error messages."""
    cells: Sequence[Any]


def is_list(items: Any) -> bool:
    """Return whether iterating yields the items. A text, a dict and a table yield letters, keys and columns instead."""
    is_iterable = isinstance(items, Iterable) or hasattr(items, "__len__")  # a torch Dataset only has indices
    return is_iterable and not isinstance(items, str | bytes | Mapping) and not hasattr(items, "columns")


def read_list(
    data: Any, name: str, column: str | None, option: str, sheet: str | None, encoding: str | None
) -> TextList:
    """Return the texts of a file, a pipe, or data in memory, which messages call `name`."""
    if isinstance(data, str | os.PathLike):
        with _as_file(source := os.fspath(data)) as path:
            return read_texts(path, "standard input" if source == "-" else source, column, option, encoding, sheet)
    if column is not None or hasattr(data, "itertuples") or hasattr(data, "features"):
        return column_texts(memory_table(data, name), ColumnChoice.of_list(column, option))
    require(is_list(data), f"{name} must be a list of texts, a DataFrame or a path, not a {type(data).__name__}.")
    return TextList.of(name, "item", enumerate(data))


def frame_pairs(frame: Any, columns: Any, run_columns: Any) -> Iterator[tuple[str, str] | UserError]:
    """Return the pair of texts in each row of a DataFrame, or the error that makes the row unusable.

    The columns are those that `columns` names, or else those that the run was trained on, or else recognised by name.
    """
    table = memory_table(frame, "The DataFrame")
    trained = {role: name for role, name in ColumnChoice.of(run_columns).given.items() if role in ("a", "b")}
    if columns is None and set(trained.values()) <= set(table.columns):
        columns = trained
    try:
        found = ColumnChoice.of(columns, needs_label=False).resolve(table)
    except UserError as error:
        raise UserError(
            f"{str(error).partition(' Name them')[0]} Name the two, as in predict(frame, columns=['first', 'second'])."
        ) from None
    return (row.pair for row in _inputs(table, found))


@contextmanager
def read_inputs(
    source: str, columns: Any, run_columns: Any, keeps_all_keys: bool = False, **options: str | None
) -> Iterator[tuple[list[str], Iterator[Input]]]:
    """Open a file or a pipe, and provide the names of its columns and an iterator over its rows.

    Args:
        source: A path, or `-` for standard input.
        columns: The user's `--data.columns`, or None.
        run_columns: The `--data.columns` that the run was trained with. They are tried first if `columns` is None.
        keeps_all_keys: Whether to read JSON whole, to find the keys that only late records have.
        **options: Options for reading the table, such as `sheet` and `encoding`.
    """
    with _as_file(source) as path:
        if columns is None and run_columns:
            columns = _as_trained(path, ColumnChoice.of(run_columns).given, options)
        table, found = _opened(path, columns, options, keeps_all_keys)
        table.source = table.source.replace(str(path), "standard input" if source == "-" else source)
        note(f"{table.source}: columns {described(table, found)}")
        yield table.columns, _inputs(table, found)


def _as_trained(path: Path, trained: Mapping[str, str], options: dict[str, str | None]) -> dict[str, str] | None:
    """Return the text columns that the run was trained on if this file has them, or else None.

    Columns that were given by number fit almost any file. They are therefore refused with a `UserError` if the texts
    are recognised in other columns of this file.
    """
    texts, places = {role: trained[role] for role in "ab" if role in trained}, {}
    for name, columns in [("trained", texts), ("recognised", None)]:
        with silenced(), suppress(UserError):
            found = _opened(path, columns, options)[1]
            places[name] = found["a"], found["b"]
    require(
        len(set(places.values())) < 2 or not any(name.isdecimal() for name in texts.values()),
        f"The run was trained on the columns {' and '.join(texts.values())}, by number, but this file's texts "
        "seem to stand elsewhere. Name them with --data.columns.",
    )
    return texts if "trained" in places else None


def _opened(
    path: Path, columns: Any, options: dict[str, str | None], keeps_all_keys: bool = False
) -> tuple[Table, Columns]:
    choice = replace(ColumnChoice.of(columns, needs_label=False), keeps_all_keys=keeps_all_keys)
    table = open_table(path, choice, **options)
    return table, {role: place for role, place in choice.resolve(table).items() if role in ("a", "b", "id")}


@contextmanager
def _as_file(source: str) -> Iterator[Path]:
    """Provide the source as a file on disk.

    A pipe is first copied to a temporary file, because detecting the format needs the whole content.
    """
    path = Path(source).expanduser()
    if source != "-" and not path.is_fifo() and not path.is_char_device():
        yield path
        return
    require(source != "-" or not sys.stdin.isatty(), "Name a file, pipe one in, or give --pair A B.")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "input")
        with copy.open("wb") as file:
            if source == "-":
                shutil.copyfileobj(sys.stdin.buffer, file)
            else:
                with path.open("rb") as pipe:
                    shutil.copyfileobj(pipe, file)
        try:
            yield copy
        except UserError as error:
            raise UserError(str(error).replace(str(copy), "standard input" if source == "-" else source)) from None


def _inputs(table: Table, columns: Columns) -> Iterator[Input]:
    for number, cells in table.records:
        where, passed = f"{table.source}, {table.unit} {number}", {}
        if "id" in columns and (id_ := cells[columns["id"]]) is not MISSING:
            passed["id"] = id_ if isinstance(id_, str | int | None) else cell_text(id_)
        try:
            a, b = (checked_cell(cells[columns[role]], role, table.columns[columns[role]], where) for role in "ab")
        except UserError as error:
            yield Input(UserError(str(error).removeprefix(f"{where}: ")), passed, where, cells)
        else:
            yield Input((a, b), passed, where, cells)
