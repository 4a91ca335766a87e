"""This module reads a run's data again, because a run's folder holds no texts and none of the user's other columns."""

import os
from pathlib import Path
from typing import Any

from ..data.module import PairDataModule
from ..errors import nearest, require
from ..options import catalog
from ..options.config import typed_options
from ..output.console import silenced
from ..reading.formats import memory_table, open_table
from ..reading.rows import table_rows
from ..reading.table import cell_text
from ..runs import Run
from ..runs.config import options_of, read_config


def data_of(run: Run, given: Any = None, may_download: bool = True) -> PairDataModule:
    """Open a run's data with the run's options. `given` is its present path, or the data itself if it was in memory.

    Raises:
        UserError: The data cannot be read, or its pairs are not those that the run was made with.
    """
    config = read_config(run.config_file)
    stored, (name, in_memory) = config["data.name"], catalog.name_and_content(given)
    if name is None:
        require(stored != catalog.IN_MEMORY, f"The data of {run.path} was given in memory. Give it again, with --data.")
        require(
            stored in catalog.data_sets() or catalog.is_outside(stored) or os.path.exists(stored),  # noqa: PTH110
            f"The data of {run.path} is no longer at {stored}. Give its new place with --data.",
        )
    name = catalog.data_name(os.fspath(name or stored), is_typed=name is not None)
    changed = f"{name} does not hold the pairs that {run.path} was made with. Give the original with --data."
    require(name == stored or not {name, stored} & catalog.data_sets().keys(), changed)
    options = typed_options(catalog.data_class(name), "data", {}, options_of("data", config))
    with silenced():
        data = catalog.data_module(name, options, in_memory)
        data.may_download = may_download
        require(data.fingerprint == run.record.data_fingerprint, changed)
    return data


def files_of(data: Any) -> list[Path]:
    """Return the user's files from which a data module reads its pairs."""
    return [part for parts in getattr(data, "_sources", {}).values() for part in parts if isinstance(part, Path)]


def column_of(data: Any, split: str, name: str) -> list[str]:
    """Return the cell that each pair of a split has in a column of the user's file, or in a benchmark's groups.

    Ids may repeat, so the rows are matched by position. Holding out and sampling pass on the same `Pair` objects, which
    can therefore be found again among all pairs of their file. A sampled wrong answer has its question's cell.
    """
    pairs = data.pairs(split)
    if not hasattr(data, "_sources"):
        only = f"only --by {data.group_name}" if data.group_name else "no further columns. Leave out --by"
        require(name == data.group_name, f"There is no column {name!r}: {data.name} has {only}.")
        return [pair.group or "" for pair in pairs]
    is_fold = data.folds and split == "test"
    origin = split if split in data._content.given and not is_fold else "train"
    whole = data._content.given[origin]
    dropped = set(whole.dropped_places)
    with silenced():
        cells = [cell for part in data._sources[origin] for cell in _cells(data, part, name)]
    kept = [cell for place, cell in enumerate(cells) if place not in dropped]
    by_pair, by_question = {}, dict[str | None, str]()
    for pair, cell in zip(whole.pairs, kept, strict=True):
        by_pair[id(pair)] = cell
        by_question.setdefault(pair.group, cell)
    return [by_question[x.group] if data.task.ranks_groups and id(x) not in by_pair else by_pair[id(x)] for x in pairs]


def _cells(data: Any, part: Any, name: str) -> list[str]:
    """Return a column's cell for each `Row` of one file. A blank record has no row, and a triplet has several."""
    if isinstance(part, str | Path):
        table = open_table(Path(part), data.choice, data.encoding, data.sheet)
    else:
        table = memory_table(part, "The data")
    names = [column.strip() for column in table.columns]
    require(
        name in names,
        f"{table.source} has no column {name!r}.{nearest(name, names)} Give --by one of {', '.join(names[:50])}.",
    )
    columns, place = data.choice.resolve(table), names.index(name)
    records = list(table.records)
    table.records = enumerate(cells for _, cells in records)  # several records may start on one line
    return [cell_text(records[row.line][1][place]).strip() for row in table_rows(table, columns)]
