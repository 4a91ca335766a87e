"""Reads the pairs for `predict` and the lists for `rank` and `dedupe`, from a file, a pipe or memory."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import UserError, require
from ..output.console import note, silenced
from .cleaning import clean
from .columns import ColumnChoice, Columns, described
from .formats import SUFFIXES, is_binary, memory_table, open_table
from .rows import checked_cell
from .table import MISSING, Table, cell_text
from .text_file import TextFile


class Input(NamedTuple):
    """One row of the input. `pair` holds its two texts, or the error that makes the row unusable."""

    pair: tuple[str, str] | UserError
    passed: dict[str, Any]
    """The fields to copy to the output, which is the row's id if it has one."""
    where: str
    """The source and the row's position in it, for error messages."""
    cells: Sequence[Any]


@dataclass
class TextList:
    """A `TextList` holds a user's texts as they were given, and finds the distinct ones that can be scored."""

    given: list[Any] = field(default_factory=list)
    indices: dict[str, list[int]] = field(default_factory=dict)
    """Each distinct cleaned text, with its positions in `given`."""
    errors: dict[int, str] = field(default_factory=dict)
    """The reason why each of the other positions cannot be scored."""
    ids: list[Any] | None = None
    """The id of each text in `given`, or None if the list has no column of ids."""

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


def is_list(items: Any) -> bool:
    """Return whether iterating yields the items. A text, a dict and a table yield letters, keys and columns instead."""
    is_iterable = isinstance(items, Iterable) or hasattr(items, "__len__")  # a torch Dataset only has indices
    return is_iterable and not isinstance(items, str | bytes | Mapping) and not hasattr(items, "columns")


def read_list(
    data: Any, name: str, column: str | None, option: str, sheet: str | None, encoding: str | None
) -> TextList:
    """Return the texts of a file, a pipe, or data in memory, which messages call `name`."""
    if isinstance(data, str | os.PathLike):
        with _as_file(os.fspath(data)) as (path, source):
            return read_texts(path, source, column, option, encoding, sheet)
    are_records = isinstance(data, Sequence) and any(isinstance(item, Mapping) for item in data[:1])
    if column is not None or are_records or hasattr(data, "itertuples") or hasattr(data, "features"):
        return column_texts(memory_table(data, name), ColumnChoice.of_list(column, option))
    require(is_list(data), f"{name} must be a list of texts, a DataFrame or a path, not a {type(data).__name__}.")
    return TextList.of(name, "item", enumerate(data))


def frame_pairs(frame: Any, columns: Any, run_columns: Any) -> Iterator[tuple[str, str] | UserError]:
    """Return the pair of texts in each row of a DataFrame, or the error that makes the row unusable.

    The columns are those that `columns` names, or else those that the run was trained on, or else recognised by name.
    """

    def opened(named: Any) -> tuple[Table, Columns]:
        table = memory_table(frame, "The DataFrame")
        return table, ColumnChoice.of(named, needs_label=False).resolve(table)

    try:
        table, found = opened(_as_trained(opened, run_columns) if columns is None else columns)
    except UserError as error:
        remedy = "Name the two, as in predict(frame, columns=['first', 'second'])."
        raise UserError(error.problem, remedy, error.where) from None
    return (row.pair for row in _inputs(table, found))


@contextmanager
def read_inputs(
    source: str, run_columns: Any, columns: Any = None, keeps_all_keys: bool = False, **options: str | None
) -> Iterator[tuple[list[str], Iterator[Input]]]:
    """Open a file or a pipe, and provide the names of its columns and an iterator over its rows.

    Args:
        source: A path, or `-` for standard input.
        run_columns: The `--data.columns` that the run was trained with. They are tried first if `columns` is None.
        columns: The user's `--data.columns`, or None.
        keeps_all_keys: Whether to read JSON whole, to find the keys that only late records have.
        **options: Options for reading the table, such as `sheet` and `encoding`.
    """
    with _as_file(source) as (path, name):
        options |= {"name": name}
        if columns is None:
            columns = _as_trained(lambda named: _opened(path, named, options), run_columns)
        table, found = _opened(path, columns, options, keeps_all_keys)
        note(f"{table.source}: columns {described(table, found)}")
        yield list(table.own(table.columns)), _inputs(table, found)


def _as_trained(opened: Callable[[Any], tuple[Table, Columns]], run_columns: Any) -> dict[str, str] | None:
    """Return the text columns that the run was trained on if this file has them, or else None.

    Columns that were given by number fit almost any file. They are therefore refused with a `UserError` if the texts
    are recognised in other columns of this file.
    """
    texts = {role: name for role, name in ColumnChoice.of(run_columns).given.items() if role in ("a", "b")}
    if not texts:
        return None
    places = {}
    for name, columns in [("trained", texts), ("recognised", None)]:
        with silenced(), suppress(UserError):
            found = opened(columns)[1]
            places[name] = found["a"], found["b"]
    if len(set(places.values())) > 1 and ColumnChoice(texts).numbered:
        raise UserError(
            f"The run was trained on the columns {' and '.join(texts.values())}, by number, but the texts here "
            "seem to stand elsewhere.",
            "Name them with --data.columns.",
        )
    return texts if "trained" in places else None


def _opened(
    path: Path, columns: Any, options: dict[str, str | None], keeps_all_keys: bool = False
) -> tuple[Table, Columns]:
    choice = replace(ColumnChoice.of(columns, needs_label=False), keeps_all_keys=keeps_all_keys)
    table = open_table(path, choice, **options)
    return table, {role: place for role, place in choice.resolve(table).items() if role in ("a", "b", "id")}


@contextmanager
def _as_file(source: str) -> Iterator[tuple[Path, str]]:
    """Provide the source as a file on disk, with the name that messages give it.

    A pipe is first copied to a temporary file, because detecting the format needs the whole content.
    """
    path = Path(source).expanduser()
    if source != "-" and not path.is_fifo() and not path.is_char_device():
        yield path, source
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
        yield copy, "standard input" if source == "-" else source


def _inputs(table: Table, columns: Columns) -> Iterator[Input]:
    for number, cells in table.records:
        where, passed = f"{table.source}, {table.unit} {number}", {}
        if "id" in columns and (id_ := cells[columns["id"]]) is not MISSING:
            passed["id"] = _id(id_)
        try:
            a, b = (checked_cell(cells[columns[role]], role, table.columns[columns[role]], where) for role in "ab")
        except UserError as error:
            yield Input(UserError(error.problem, error.remedy), passed, where, table.own(cells))
        else:
            yield Input((a, b), passed, where, table.own(cells))


def _id(cell: Any) -> Any:
    return None if cell is MISSING else cell if isinstance(cell, str | int | None) else cell_text(cell)


def read_texts(
    path: Path, source: str, column: str | None, option: str, encoding: str | None, sheet: str | None
) -> TextList:
    """Read a file of one text a line, or a column of a table.

    A text file is a table only if its name says so or if a column is named. Its content never decides, because
    texts hold commas, tabs and braces too.

    Args:
        path: The file.
        source: What to call it in messages.
        column: The name or number of the texts' column, or several with `+` between them, or None to recognise it.
        option: The option that names the column, for messages.
        encoding: The encoding of a text file, or None to detect it.
        sheet: The name or number of a workbook's sheet, or None to detect it.
    """
    if path.is_dir() or not path.exists():
        raise UserError(f"{source} is no file. Give a file of one text a line, a table or, in Python, a list of texts.")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if column is not None or suffix in SUFFIXES - {".txt"} or is_binary(path):
        choice = ColumnChoice.of_list(column, option)
        table = open_table(path, choice, encoding, sheet, source)
        return column_texts(table, choice)
    lines = list(TextFile(path, encoding, source).lines())
    while lines and not lines[-1][1].strip():
        lines.pop()
    return TextList.of(source, "line", lines)


def column_texts(table: Table, choice: ColumnChoice) -> TextList:
    """Return the texts in the chosen column of a table, with their ids. The first row below the header has index 0."""
    place, id_place = choice.list_columns(table)
    name, cells, ids = table.columns[place], [], []
    for number, row in table.records:
        where = f"{table.source}, {table.unit} {number}"
        cells.append((number, "" if row[place] is MISSING else checked_cell(row[place], "a", name, where)))
        ids.append(None if id_place is None else _id(row[id_place]))
    texts = TextList.of(f"{table.source}, column {name!r}", table.unit, cells)
    return texts if id_place is None else replace(texts, ids=ids)


def _usable(text: Any) -> str:
    if not isinstance(text, str):
        raise UserError(f"{text!r:.40} is not a string")
    if not (cleaned := clean(text)):
        raise UserError("the text is empty")
    return cleaned
