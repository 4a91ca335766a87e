"""Formats text and tables as LaTeX. The user's text is escaped."""

import re
from collections.abc import Collection, Sequence

from .console import cell, printable
from .markup import NUMBER, Rows, numeric_columns

PACKAGES = r"\usepackage{booktabs,graphicx}"

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # otherwise it could start an optional argument of the preceding line break
    "*": "{*}",  # or be that line break's star
    "±": r"$\pm$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "§": r"\S{}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
}
_WIDEST_CELL = 45  # a column with a longer text is wrapped


def latex_text(text: str) -> str:
    """Escape LaTeX's special characters, and replace symbols such as ± with their commands."""
    return "".join(_LATEX.get(char, char) for char in printable(text))


def latex_table(
    header: Sequence[str], rows: Rows, caption: str, label: str, bold: Collection[tuple[int, int]] = ()
) -> str:
    """Return a `table` that needs `PACKAGES`, and that shrinks if it is wider than the line.

    A column of numbers takes two columns if anything follows a number, such as "± 0.01", so that the numbers line up.
    `bold` names the numbers to set in bold, as (row, column).
    """
    body = [[cell(value) for value in row] for row in rows]
    numeric, kinds, columns = numeric_columns(body), "", []
    for place, (name, *texts) in enumerate(zip(header, *body, strict=True)):
        if place not in numeric:
            kinds += "l" if max(map(len, texts), default=0) <= _WIDEST_CELL else r"p{0.35\linewidth}"
            columns.append(list(map(latex_text, [name, *texts])))
            continue
        numbers, rests = zip(*(_parts(text, (row, place) in bold) for row, text in enumerate(texts)), strict=True)
        if any(rests):
            kinds += "r@{ }l"
            columns.append(
                [rf"\multicolumn{{2}}{{l}}{{{_heading(name, 'l')}}}", *map("{} & {}".format, numbers, rests)]
            )
        else:
            kinds += "r"
            columns.append([_heading(name, "r"), *numbers])
    head, *lines = (" & ".join(row) + r" \\" for row in zip(*columns, strict=True))
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{latex_text(caption)}}}",
            rf"\label{{{label}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{kinds}}}",
            *[r"\toprule", head, r"\midrule", *lines, r"\bottomrule"],
            r"\end{tabular}}",
            r"\end{table}",
        ]
    )


def _heading(name: str, side: str) -> str:
    """Return the heading of a column of numbers, with its last word on a second line so that the column is narrow."""
    first, _, last = map(latex_text, name.rpartition(" "))
    return rf"\shortstack[{side}]{{{first}\\{last}}}" if first else last


def _parts(text: str, is_bold: bool) -> tuple[str, str]:
    """Return the number that a cell starts with, and the rest of it. Both have true signs in place of hyphens."""
    end = found.end() if (found := NUMBER.match(text)) else 0
    number, rest = (re.sub(r"(?<!\w)[+-](?=\d)", r"$\g<0>$", latex_text(x.strip())) for x in (text[:end], text[end:]))
    return rf"{{\fontseries{{b}}\selectfont {number}}}" if is_bold else number, rest  # \textbf has wider digits
