"""Decide which columns of a table hold the texts, the label, the group and the id."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..errors import UserError, nearest, require
from ..tasks.labels import TWITTER_VOTES, as_number
from .table import Table, cell_text

ROLES = ("a", "b", "label", "group", "id", "negative")
"""The roles that a column can have.

`negative` is the third text of a triplet: `b` is a right candidate for `a`, and `negative` is a wrong one.
Both may then hold lists of texts.
"""

# Names are compared in lower case, without spaces and punctuation.
_STEMS = ("sentence", "sent", "text", "question", "string", "phrase", "title", "s", "q", "")
_TEXTS = [
    *((stem + a, stem + b) for stem in _STEMS for a, b in ("12", "ab") if stem + a != "1"),
    ("1string", "2string"),  # MRPC's "#1 String"
    ("premise", "hypothesis"),
    ("anchor", "positive"),
    ("text", "textpair"),
    ("textleft", "textright"),
    ("left", "right"),
    *(
        (question, answer)
        for question in ("question", "query")
        for answer in ("answer", "sentence", "candidate", "passage", "document", "response", "positive")
    ),
]
_LABELS = (
    "goldlabel label labels gold score similarity similarityscore sim relatedness relatednessscore "
    "entailmentjudgment isduplicate duplicate isparaphrase paraphrase quality relevance relevant class target"
).split()
_BY_NAME = {
    "group": ["group", "groupid", "qid", "questionid", "queryid"],
    "id": ["id", "pairid", "idx", "index", "guid", "uid"],
    "negative": ["negative"],
}
_LIST_NAMES = [
    form
    for name in "text sentence question query candidate answer passage document".split()
    for form in (name, f"{name}s".replace("ys", "ies"))
]
_LEFT_ID = "idleft"  # MatchZoo's name for the question's id
_MORE_FIELDS = "..."
_USAGE = "as in --data.columns a=premise,b=hypothesis,label=gold"
_UNLABELLED = "If it holds only questions and their right answers, give --data.sample_negatives N."

Columns = dict[str, int]
"""The column index of each role that a table has."""


@dataclass(frozen=True)
class ColumnChoice:
    """A `ColumnChoice` holds the columns that the user named, by role, and detects those for the other roles."""

    given: Mapping[str, str]
    """A column's name or number (from 1) for each role. An empty name means that the role is not used."""
    needs_label: bool = True
    is_ragged: bool = False
    """Whether rows may differ in their number of fields. Surplus fields are then ignored, and absent ones are empty."""
    list_option: str = ""
    """The option that names the column of a list of texts. Such a table may have one column, and keeps blank rows."""
    keeps_all_keys: bool = False
    """Whether every key of JSON records is a column, even if it first occurs late. That holds the file in memory."""

    @classmethod
    def of_list(cls, column: str | None, option: str) -> "ColumnChoice":
        """Build the choice for a list of texts, which stand in the column that the command's `option` names."""
        return cls({} if column is None else {"a": str(column)}, needs_label=False, list_option=option)

    @classmethod
    def of(cls, option: str | Sequence[str] | Mapping[str, str] | None, needs_label: bool = True) -> "ColumnChoice":
        """Build a choice from the value of `--data.columns`.

        The value can name the roles, as in `a=x,b=y,label=z`, or list columns in the order of `ROLES`, as in `x,y,z`.
        It can also be a list of those parts, or a dict from role to column. A last part `...` allows ragged rows.
        """
        is_ragged = False
        if not isinstance(option, Mapping):
            parts = option.split(",") if isinstance(option, str) else option or []
            if is_ragged := bool(parts) and parts[-1].strip() == _MORE_FIELDS:
                parts = parts[:-1]
            require(len(parts) <= len(ROLES), f"--data.columns takes {', '.join(ROLES)} and no more.")
            named = [part.split("=", 1) if "=" in part else [ROLES[n], part] for n, part in enumerate(parts)]
            option = {role.strip(): name.strip() for role, name in named}
        for role in option:
            require(role in ROLES, f"--data.columns has no role {role!r}. Use {', '.join(ROLES)}, {_USAGE}.")
        return cls(option, needs_label, is_ragged)

    def is_header(self, cells: Sequence[str]) -> bool:
        """Return whether a row is a header, judging by the names of the text columns.

        It must contain the names that the user gave for `a` and `b` or, without those, a usual pair of names such as
        `premise` and `hypothesis`.
        """
        keys = {_key(cell) for cell in cells}
        if self.list_option:
            return _key(self.given["a"]) in keys if self.given else not keys.isdisjoint(_LIST_NAMES)
        texts = [self.given[role] for role in "ab" if role in self.given and not self.given[role].isdigit()]
        return all(_key(name) in keys for name in texts) if texts else any(set(two) <= keys for two in _TEXTS)

    def resolve(self, table: Table) -> Columns:
        """Return the column index of each role in a table.

        Roles that the user did not name are detected from the header, or from the cells if there is no header.

        Raises:
            NoLabels: If the named label column does not exist, or if a label is needed and none can be identified.
            UserError: If another named column does not exist, or if the columns are ambiguous.
        """
        found = {role: _place(table, name, role) for role, name in self.given.items() if name}
        require(len(set(found.values())) == len(found), "--data.columns names one column twice.")
        wants_label = self.needs_label and self.given.get("label") != ""
        found = _by_name(table, found, wants_label) if table.has_header else _by_content(table, found)
        found = {role: place for role, place in found.items() if self.given.get(role) != ""}
        if "a" not in found or "b" not in found:
            raise _unclear(table, "cannot tell which columns hold the two texts")
        if self.needs_label and "label" not in found and "negative" not in found:
            unclear = _unclear(table, "cannot tell which column holds the label")
            raise NoLabels(unclear.problem, f"{unclear.remedy} {_UNLABELLED}", unclear.where)
        return found

    def list_column(self, table: Table) -> int:
        """Return the index of a list's column: the named one, the only one, or the one with a usual name."""
        names = [_key(self.given["a"])] if self.given else _LIST_NAMES
        places = [place for place, column in enumerate(table.columns) if column == self.given.get("a")]
        places = places or [place for place, column in enumerate(table.columns) if _key(column) in names]
        if len(table.columns) == 1 and not self.given:
            return 0
        if len(places) != 1:
            raise self.no_list_column(table.source, _listing(table))
        return places[0]

    def no_list_column(self, source: str, found: str) -> UserError:
        """Return the error for a table in which the column of a list of texts is missing or unclear."""
        problem = f"has no single column {self.given['a']!r}" if self.given else "does not show where its texts are"
        return UserError(
            f"{source} {problem}. {found} Give the name in the column's header with {self.list_option}. "
            "If the file has one text a line, leave that option out and give it the suffix .txt."
        )


class NoLabels(UserError):
    """This error means that a table has texts but no label column, like GLUE's test files."""


def described(table: Table, columns: Columns) -> str:
    """Return the chosen columns in the syntax of `--data.columns`, such as "a=premise, b=hypothesis"."""
    return ", ".join(f"{role}={table.columns[columns[role]]}" for role in ROLES if role in columns)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _place(table: Table, name: str, role: str) -> int:
    """Return the index of a column, given its exact name, its name up to case and punctuation, or its number."""
    for same in (lambda column: column == name, lambda column: _key(column) == _key(name) != ""):
        if places := [place for place, column in enumerate(table.columns) if same(column)]:
            if len(places) > 1:
                raise _unclear(table, f"several columns are called {name!r}, so give its number")
            return places[0]
    if name.isdecimal() and 1 <= int(name) <= len(table.columns):
        return int(name) - 1
    error = NoLabels if role == "label" else UserError
    raise error(f"{table.source} has no column {name!r}.{nearest(name, table.columns)} {_listing(table)}")


def _by_name(table: Table, found: Columns, wants_label: bool) -> Columns:
    """Add the roles that can be recognised from the header's names to those already `found`."""
    keys = [_key(name) for name in table.columns]

    def free(names: Sequence[str]) -> list[int]:
        return [n for name in names for n, key in enumerate(keys) if key == name and n not in found.values()]

    def places(role: str, name: str) -> list[int]:
        return ([found[role]] if keys[found[role]] == name else []) if role in found else free([name])

    if "a" not in found or "b" not in found:
        texts = [(a, b) for one, two in _TEXTS for a in places("a", one) for b in places("b", two)]
        if len(texts) > 1:
            raise _unclear(table, "more than two columns could hold the texts")
        found = found | dict(zip("ab", texts[0], strict=True)) if texts else found
    if wants_label and "label" not in found and (labels := free(["goldlabel"]) or free(_LABELS)):
        if len(labels) > 1:
            either = " or ".join(repr(table.columns[place]) for place in labels)
            raise _unclear(table, f"the label could be {either}")
        found = found | {"label": labels[0]}
    for role, names in _BY_NAME.items():
        names = [*names, _LEFT_ID] if role == "group" else names
        if role not in found and free(names) and not (role == "negative" and "label" in found):
            found = found | {role: free(names)[0]}
    return found


def _by_content(table: Table, found: Columns) -> Columns:
    """Add the roles that can be recognised from the cells of a table without a header.

    The texts are the two columns in which at least half of the cells have several words. The label is the one remaining
    column, after ruling out unique ids and URLs, unless it looks like ids itself.
    """
    rows = [[cell_text(cell).strip() for cell in row] for row in table.peek() if any(row)]
    columns = {n: [row[n] for row in rows] for n in range(len(table.columns)) if n not in found.values()}
    wordy = [
        n
        for n, cells in columns.items()
        if 2 * sum(" " in cell and not TWITTER_VOTES.fullmatch(cell) for cell in cells) >= len(cells)
    ]
    wordy = list(columns) if len(table.columns) == 2 else wordy
    if "a" not in found and "b" not in found and len(wordy) == 2:
        found = found | {"a": wordy[0], "b": wordy[1]}
    others = [n for n in columns if n not in found.values()]
    if len(others) > 1:
        repeated = [n for n in others if len(set(columns[n])) < len(rows) or _has_fraction(columns[n])]
        others = [n for n in repeated if "://" not in columns[n][0]]
    is_clear = len(others) == 1 and not _are_ids(columns[others[0]])
    return found | {"label": others[0]} if "label" not in found and is_clear else found


def _has_fraction(cells: Sequence[str]) -> bool:
    return any((as_number(cell) or 0) % 1 or cell.endswith("%") for cell in cells)


def _are_ids(cells: Sequence[str]) -> bool:
    """Return whether a column looks like ids: it has no fractions, and never repeats or counts up past ten values."""
    numbers = [number for cell in cells if (number := as_number(cell)) is not None]
    counts_up = len(set(numbers)) > 10 and numbers == sorted(numbers)
    return (counts_up or len(set(cells)) == len(cells) > 3) and not _has_fraction(cells)


def _unclear(table: Table, problem: str) -> UserError:
    usage = _USAGE if table.has_header else "by number, as in --data.columns a=1,b=2,label=3"
    return UserError(f"{problem}. {_listing(table)}", f"Name them, {usage}.", table.source)


def _listing(table: Table) -> str:
    if table.has_header:
        return f"Its columns are {', '.join(repr(name[:40]) for name in table.columns[:50])}."
    cells = (f"{n}: {cell_text(cell)[:30]!r}" for row in table.peek(1) for n, cell in enumerate(row[:50], 1))
    return f"It has no header, and starts with {', '.join(cells)}."
