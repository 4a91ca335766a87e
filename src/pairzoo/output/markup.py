"""Formats tables and pages as Markdown, CSV, LaTeX, HTML or a DataFrame. The user's text is escaped in each format."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..errors import UserError, python_command
from .console import cell, printable

Rows = Iterable[Sequence[object]]

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # otherwise it could start an optional argument of the preceding line break
    "±": r"$\pm$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
}


def markdown_text(text: str) -> str:
    """Escape the characters that Markdown would interpret. An underscore inside a word is left alone."""
    return re.sub(r"[\\`*<>|&$~]|(?<![^\W_])_|_(?![^\W_])|(?<=\])\(", r"\\\g<0>", printable(text))


def markdown_table(header: Sequence[str], rows: Rows) -> str:
    from tabulate import tabulate

    head, *lines = ([markdown_text(cell(value)) for value in row] for row in [header, *rows])
    return tabulate(lines, head, "github", disable_numparse=True)


def latex_text(text: str) -> str:
    """Escape LaTeX's special characters, and replace symbols such as ± with their commands."""
    return "".join(_LATEX.get(char, char) for char in printable(text))


def latex_table(header: Sequence[str], rows: Rows, bold: Iterable[tuple[int, int]] = ()) -> str:
    """Return a LaTeX `tabular`, which needs the booktabs package. `bold` names cells of `rows` as (row, column)."""
    cells = [[latex_text(cell(value)) for value in row] for row in [header, *rows]]
    for row, column in bold:
        cells[row + 1][column] = rf"\textbf{{{cells[row + 1][column]}}}"
    head, *body = (" & ".join(row) + r" \\" for row in cells)
    begin = rf"\begin{{tabular}}{{{'l' * len(header)}}}"
    return "\n".join([begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])


def is_formula(value: object) -> bool:
    """Return whether a value is a text that a spreadsheet would run as a formula. A signed number is not."""
    return isinstance(value, str) and bool(re.match(r"\s*([=@]|[+-](?![\d.,]+([eE][+-]?\d+)?%?\Z))", value))


def csv_table(header: Sequence[str], rows: Rows, line_ending: str = "\n") -> str:
    """Return a CSV table. A text that a spreadsheet would run as a formula is prefixed with an apostrophe."""
    text = io.StringIO()
    csv.writer(text, lineterminator=line_ending).writerows(
        [f"'{value}" if is_formula(value) else value for value in row] for row in [header, *rows]
    )
    return text.getvalue()


def html_page(template: str, **values: Any) -> str:
    """Render a Jinja template from `output/templates/`, with its values HTML-escaped."""
    import jinja2

    environment = jinja2.Environment(loader=jinja2.PackageLoader("pairzoo.output"), autoescape=True, trim_blocks=True)
    environment.filters["cell"] = cell
    return environment.get_template(template).render(**values)


def data_frame(rows: Iterable[Mapping[str, Any]]) -> Any:
    """Return the rows as a DataFrame. A nested dict becomes several columns, such as `probabilities.entailment`."""
    try:
        import pandas  # an optional dependency
    except ImportError:
        raise UserError(f"This needs pandas. Install it with: {python_command('pip', 'install', 'pandas')}") from None
    return pandas.json_normalize([dict(row) for row in rows])
