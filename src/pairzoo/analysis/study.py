"""This module holds `ErrorStudy`, the result of `study_errors`, and formats it as text, tables or a page."""

import os
from dataclasses import dataclass, field
from typing import Any

from ..errors import require
from ..files import PathLike, write_text
from ..io.writing import write_table
from ..output.console import printable, table
from ..output.marking import with_marked_texts
from ..output.markup import data_frame, html_page, markdown_table, markdown_text
from ..runs.outputs import output_file

Rows = list[dict[str, Any]]

FORMATS = (".csv", ".jsonl", ".md", ".html")
MOST_CLASSES = 20
"""A confusion matrix with more classes cannot be read, so its largest mistakes are listed in its place."""

_MOST_CONFUSIONS = 50
_WRONG_IN = {"run": "Wrong only in the run", "against": "Wrong only in the other run", "both": "Wrong in both runs"}
_PAIR_COLUMNS = ["id", "a", "b", "gold"]


@dataclass(repr=False)
class ErrorStudy:
    """An account of what a run got wrong. Each table is a list of dicts, one for each row."""

    title: str
    notes: list[str]
    confusion: dict[str, dict[str, int]]
    """The number of pairs of each gold class and predicted class, as in `confusion["neutral"]["entailment"]`.

    With many classes, each row is a `Counter`, which stores no zeros.
    """
    classes: Rows
    """The `precision`, `recall` and `f1` of each `class`. A value is None if it would divide by zero."""
    slices: Rows
    """The scores of the parts of the split. `by` is `length`, `overlap` or a column, and `value` names the part."""
    wrong: Rows
    """The wrong pairs. With another run, these are the pairs that either gets wrong, and `wrong_in` says which."""
    agreement: dict[str, int] | None = None
    """With another run, the number of pairs that are wrong in `neither`, only `run`, only `against`, and `both`."""
    inputs: list[PathLike] = field(default_factory=list)
    """The runs and files that the study was made from, which `save` never replaces."""

    def to_pandas(self, part: str = "wrong") -> Any:
        """Return one of the tables `wrong`, `classes`, `slices` and `confusion` as a pandas DataFrame."""
        parts = ("wrong", "classes", "slices", "confusion")
        require(part in parts, f"There is no table {part!r}. Choose one of {', '.join(parts)}.")
        if part == "confusion":
            return (
                data_frame({name: row[name] for name in self.confusion} for row in self.confusion.values())
                .set_axis(list(self.confusion))
                .rename_axis(index="gold", columns="predicted")
            )
        return data_frame(getattr(self, part)).reindex(columns=_grid(getattr(self, part))[0])

    def text(self, with_pairs: bool = True) -> str:
        """Return the notes and the tables as plain text. `with_pairs=False` leaves out the wrong pairs."""
        parts = [f"{printable(title)}\n{table(header, rows)}" for title, header, rows in self._figures()]
        for title, header, rows in self._pairs() if with_pairs else []:  # as columns, the texts would be too wide
            head, rule, *lines = table(header[:-2], [row[:-2] for row in rows]).split("\n")
            texts = (f"\n    a: {printable(a)}\n    b: {printable(b)}" for *_, a, b in rows)
            parts.append("\n".join([title, head, rule, *map(str.__add__, lines, texts)]))
        return "\n\n".join(["\n".join(map(printable, [self.title, *self.notes])), *parts])

    def html(self, whole_page: bool = True) -> str:
        """Return a self-contained HTML page or, with `whole_page=False`, a fragment to embed."""
        texts = [(title, header, with_marked_texts(rows, len(header) - 2)) for title, header, rows in self._pairs()]
        return html_page("errors.html", it=self, figures=self._figures(), texts=texts, whole_page=whole_page)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the wrong pairs to a `.csv` or `.jsonl` file, or all tables to a `.md` or `.html` file.

        Raises:
            UserError: The suffix is none of these, or the file is an input, belongs to a run or cannot be written.
        """
        file = output_file(path, FORMATS, self.inputs)
        suffix = file.suffix.lower()
        if suffix in (".csv", ".jsonl"):
            write_table(file, *_grid(self.wrong))
        else:
            write_text(file, self.html() if suffix == ".html" else self._markdown())

    def _markdown(self) -> str:
        parts = [f"# {markdown_text(self.title)}", *map(markdown_text, self.notes)]
        for title, header, rows in [*self._figures(), *self._pairs()]:
            parts += [f"## {markdown_text(title)}", markdown_table(header, rows)]
        return "\n\n".join(parts) + "\n"

    def _figures(self) -> list[tuple[str, list[str], list[list[Any]]]]:
        tables = [self._confusions(), ("Precision and recall", *_grid(self.classes))]
        if n := self.agreement:
            rows = [["run right", n["neither"], n["against"]], ["run wrong", n["run"], n["both"]]]
            tables.append(("Against the other run", ["", "other run right", "other run wrong"], rows))
        for name in dict.fromkeys(row["by"] for row in self.slices):
            header, rows = _grid([row for row in self.slices if row["by"] == name])
            tables.append((f"By {name}", [name, *header[2:]], [row[1:] for row in rows]))
        return tables

    def _confusions(self) -> tuple[str, list[str], list[list[Any]]]:
        if len(self.confusion) <= MOST_CLASSES:
            matrix = [[gold, *counts.values()] for gold, counts in self.confusion.items()]
            return "Confusion matrix", ["gold ↓, predicted →", *self.confusion], matrix
        cells: list[list[Any]] = [[x, y, n] for x, row in self.confusion.items() for y, n in row.items() if x != y]
        shown = sorted(cells, key=lambda cell: -cell[2])[:_MOST_CONFUSIONS]
        return f"Commonest confusions ({len(shown):,} of {len(cells):,})", ["gold", "predicted", "pairs"], shown

    def _pairs(self) -> list[tuple[str, list[str], list[list[Any]]]]:
        """Return the tables of wrong pairs. The texts come last, so that a long one does not hide the labels."""
        tables = []
        for side, title in _WRONG_IN.items() if self.agreement else [(None, "Wrong pairs")]:
            if rows := [row for row in self.wrong if row.get("wrong_in") == side]:
                header = [*(key for key in _grid(rows)[0] if key not in ("a", "b", "wrong_in")), "a", "b"]
                tables.append((f"{title} ({len(rows):,})", header, [[row.get(x) for x in header] for row in rows]))
        return tables

    def _repr_html_(self) -> str:
        return self.html(whole_page=False)

    def __repr__(self) -> str:
        return f"<{self.title}>"


def _grid(rows: Rows) -> tuple[list[str], list[list[Any]]]:
    header = list(dict.fromkeys(key for row in rows for key in row)) or _PAIR_COLUMNS
    return header, [[row.get(key) for key in header] for row in rows]
