"""Reports searches by their validation scores. It shows no test score, so that none can influence a choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from ..errors import require
from ..files import PathLike, write_text
from ..output.console import table
from ..output.markup import csv_table, data_frame, markdown_table
from ..runs import Run
from ..runs.outputs import output_file
from ..runs.search import Search, searches_beside
from .groups import runs_in

Row = dict[str, Any]


@dataclass
class SearchReport:
    """The settings of some searches, from the best on dev to the worst. Printing it gives a table for each search."""

    searches: Sequence[Search]

    @property
    def scores(self) -> list[Row]:
        """A dict for each setting, with its `search`, its mean `dev` score, the options that vary and its `run`."""
        return [{"search": x.name, "metric": x.metric} | row for x in self.searches for row in _rows(x)]

    @property
    def tests(self) -> list[Row]:
        """An empty list, because only finals are tested against each other."""
        return []

    def to_pandas(self, table: str = "scores") -> Any:
        """Return `scores` or `tests` as a DataFrame."""
        require(table in ("scores", "tests"), f"to_pandas takes 'scores' or 'tests', not {table!r}.")
        return data_frame(getattr(self, table))

    def save(self, path: PathLike) -> None:
        """Write the scores to a `.md` or `.csv` file, unless that is a run's file or its data."""
        formats, rows = {".md": markdown_table, ".csv": csv_table}, self.scores
        file = output_file(path, formats, runs_in(search.file.parent for search in self.searches))
        header = list(dict.fromkeys(key for row in rows for key in row))
        text = formats[file.suffix.lower()](header, [[_shown(row, key) for key in header] for row in rows])
        write_text(file, text.rstrip("\n") + "\n")

    def __str__(self) -> str:
        parts = []
        for search in self.searches:
            rows = _rows(search)
            header = [search.metric if key == "dev" else key for key in rows[0]]
            parts.append(f"{search.name}\n{table(header, [[_shown(row, key) for key in row] for row in rows])}\n")
        return "\n".join(parts)


def trial_counts(runs: Sequence[Run]) -> dict[Path, int]:
    """Return the number of trials from which each final among these runs was chosen, by the final's resolved path."""
    counts = {x.run(name).path.resolve(): count for x in searches_beside(runs) for name, count in x.finals.items()}
    return {path: counts[path] for run in runs if (path := run.path.resolve()) in counts}


def _rows(search: Search) -> list[Row]:
    """Return a row for each setting. If settings have several runs, it gives their mean and standard deviation."""
    has_repeats, rows = any(len(setting.runs) > 1 for setting in search.settings), []
    for setting in search.best_first():
        scores = search.dev_scores(setting)
        finished = [run for run in map(search.run, setting.runs) if run.is_finished]
        row: Row = {"dev": mean(scores) if scores else None}
        if has_repeats:
            row["sd"] = stdev(scores) if len(scores) > 1 else None
            row["finished"] = f"{len(finished)} of {len(setting.runs)}"
        rows.append(row | setting.values | {"run": str(finished[0].path) if finished else "unfinished"})
    return rows


def _shown(row: Row, key: str) -> Any:
    """Return a cell. An option's value becomes text, because a table would round a small learning rate to zero."""
    return row.get(key) if key in ("dev", "sd") else str(row.get(key, ""))
