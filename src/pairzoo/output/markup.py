"""Formats tables and pages as Markdown, CSV, HTML or a DataFrame. The user's text is escaped in each format."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..errors import UserError, python_command
from .console import cell, printable

Rows = Iterable[Sequence[object]]

NUMBER = re.compile(r"(under )?[+-]?\d[\d,]*(\.\d+)?(e[+-]?\d+)?(?= |$)")
"""The number that a cell starts with, as in "1,200", "0.75 ± 0.01" and "under 0.001"."""


def numeric_columns(rows: Rows) -> set[int]:
    """Return the places of the columns in which every cell is empty or starts with a number."""
    columns = enumerate(zip(*rows, strict=True))
    return {place for place, column in columns if all(NUMBER.match(text) for text in map(cell, column) if text)}


def markdown_text(text: str) -> str:
    """Escape the characters that Markdown would interpret. An underscore inside a word is left alone."""
    return re.sub(r"[\\`*<>|&$~]|(?<![^\W_])_|_(?![^\W_])|(?<=\])\(", r"\\\g<0>", printable(text))


def markdown_table(header: Sequence[str], rows: Rows) -> str:
    from tabulate import tabulate

    head, *lines = ([markdown_text(cell(value)) for value in row] for row in [header, *rows])
    return tabulate(lines, head, "github", disable_numparse=True)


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
    environment.globals["numeric_columns"] = numeric_columns
    return environment.get_template(template).render(**values)


def data_frame(rows: Iterable[Mapping[str, Any]]) -> Any:
    """Return the rows as a DataFrame. A nested dict becomes several columns, such as `probabilities.entailment`."""
    try:
        import pandas  # an optional dependency
    except ImportError:
        raise UserError(f"This needs pandas. Install it with: {python_command('pip', 'install', 'pandas')}") from None
    return pandas.json_normalize([dict(row) for row in rows])
