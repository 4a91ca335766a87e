"""Decides which columns of a table hold the texts, the label, the group and the id."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..errors import UserError, nearest, require
from . import column_guess as guess
from .cells import gathered, halved, joined
from .column_guess import USAGE, Columns, key, listing, unclear
from .table import Table

ROLES = ("a", "b", "label", "group", "id", "negative")
"""The roles that a column can have.

`negative` is the third text of a triplet: `b` is a right candidate for `a`, and `negative` is a wrong one.
Both may then hold lists of texts. So may `b` beside a list of labels.
"""

_TEXT_ROLES = ("a", "b", "negative")
_MORE_FIELDS = "..."
_UNLABELLED = "If it holds only questions and their right answers, give --data.sample_negatives N."


@dataclass
class ColumnChoice:
    """A `ColumnChoice` holds the columns that the user named, by role, and detects those for the other roles."""

    given: Mapping[str, str]
    """A column's name or number (from 1) for each role. An empty name means that the role is not used.

    A text can be several columns with `+` between them.
    """
    needs_label: bool = True
    is_ragged: bool = False
    """Whether rows may differ in their number of fields. Surplus fields are then ignored, and absent ones are empty."""
    list_option: str = ""
    """The option that names the column of a list of texts. Such a table may have one column, and keeps blank rows."""
    keeps_all_keys: bool = False
    """Whether every key of JSON records is a column, even if it first occurs late. That holds the file in memory."""
    first: Mapping[str, str] | None = None
    """The role, or "", of each named column in the first table that was resolved. Later tables are read like it."""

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
            require(role in ROLES, f"--data.columns has no role {role!r}. Use {', '.join(ROLES)}, {USAGE}.")
        return cls(option, needs_label, is_ragged)

    @property
    def numbered(self) -> dict[str, int]:
        """The index of the column, or of its last part, for each text that the user gave by number."""
        parts = {role: self.given.get(role, "").split("+") for role in "ab"}
        return {role: int(own[-1]) - 1 for role, own in parts.items() if all(x.strip().isdecimal() for x in own)}

    def is_header(self, cells: Sequence[str]) -> bool:
        """Return whether a row is a header, judging by the names of the text columns.

        It must contain the names that the user gave for `a` and `b` or, without those, usual names such as `premise`
        and `hypothesis`, or the names of the first table.
        """
        keys = {key(cell) for cell in cells}
        texts = [self.given[role] for role in "ab" if role in self.given and role not in self.numbered]
        if texts:
            keys |= {_stem(cell) for cell in cells if len(cell.split()) < 3}
            return all(key(name) in keys or {*map(key, name.split("+"))} <= keys for name in texts)
        if self.list_option:
            return not keys.isdisjoint(guess.LIST_NAMES)
        earlier = [key(name) for name, role in (self.first or {}).items() if role in ("a", "b")]
        return any(two and set(two) <= keys for two in [*guess.TEXT_NAMES, earlier])

    def resolve(self, table: Table) -> Columns:
        """Return the column index of each role in a table. A column that is made from others is added to the table.

        A role that the user did not name goes to the column that had it in the first table, or else to one with a
        usual name, or else to the only one whose cells fit it.

        Raises:
            NoLabels: If a label is needed, and no column could hold it.
            UserError: If a named column does not exist, or if the columns are ambiguous.
        """
        roles = [role for role in ROLES if self.given.get(role) != "" and (self.needs_label or role != "label")]
        found = self._named(table)
        if table.has_header:
            free = {table.columns[n]: n for n in [*table.unused(found.values()), *table.made_from]}
            found = {role: free[name] for name, role in (self.first or {}).items() if role and name in free} | found
            found = guess.by_name(table, found, roles)
        found = guess.texts_by_content(table, found)
        if "a" not in found or "b" not in found or not {"a", "b"} <= {*roles}:
            raise unclear(table, "cannot tell which columns hold the two texts")
        if not (self.given.get("a") and self.given.get("b")):
            guess.refuse_unread_parts(table, found)
        found = {role: place for role, place in found.items() if self.given.get(role) != ""}
        if self.needs_label and "label" not in found and "negative" not in found:
            found["label"] = self._label_by_content(table, found)
        if self.first is None:
            role_at = {place: role for role, place in found.items()}
            self.first = {name: role_at.get(n, "") for n, name in enumerate(table.columns) if table.has_header}
        return found

    def _named(self, table: Table) -> Columns:
        found: Columns = {}
        for role, name in self.given.items():
            try:
                found |= {role: _place(table, name, role)} if name else {}
            except NoLabels:
                if self.first is None:  # a later file, such as the test file, may lack the label or rename it
                    raise
        if "a" in found and found["a"] == found.get("b"):
            found |= halved(table, found["a"])
        require(len(set(found.values())) == len(found), "--data.columns names one column twice.")
        return found

    def _label_by_content(self, table: Table, found: Columns) -> int:
        new = [place for place in table.unused(found.values()) if table.columns[place] not in (self.first or {})]
        places = guess.possible_labels(table, new) if self.given.get("label") != "" else []
        if (place := guess.label_by_content(table, places)) is not None:
            return place
        problem = f"cannot tell which column holds the label. {listing(table)}"
        if places and self.first is not None:
            remedy = "Give it the name that it has in the training file, or its number with --data.columns label=N."
            raise UserError(problem, f"{remedy} If the file has no labels, move it away.", table.source)
        raise NoLabels(problem, f"Name it, as in --data.columns label=3. {_UNLABELLED}", table.source)

    def list_columns(self, table: Table) -> tuple[int, int | None]:
        """Return the index of the column that holds a list's texts, and that of its ids if it has any."""
        place = None
        with suppress(_NoColumn):
            place = _place(table, self.given["a"], "a") if self.given else guess.list_text(table)
        if place is None:
            raise self.no_list_column(table.source, listing(table))
        return place, guess.list_id(table, place)

    def no_list_column(self, source: str, found: str) -> UserError:
        """Return the error for a table in which the column of a list of texts is missing or unclear."""
        problem = f"has no single column {self.given['a']!r}" if self.given else "does not show where its texts are"
        return UserError(
            f"{source} {problem}. {found} Give the column's name or number with {self.list_option}. "
            "If the file has one text a line, leave that option out and give it the suffix .txt."
        )


class _NoColumn(UserError):
    """This error means that a name fits no column, or several."""


class NoLabels(UserError):
    """This error means that a table has texts but no label column, like GLUE's test files."""


def described(table: Table, columns: Columns) -> str:
    """Return the chosen columns in the syntax of `--data.columns`, such as "a=premise, b=hypothesis"."""
    return ", ".join(f"{role}={table.columns[columns[role]]}" for role in ROLES if role in columns)


def _place(table: Table, name: str, role: str) -> int:
    """Return the index of a column, given its exact name, its name up to case and punctuation, or its number.

    A text can also be `title+body`. Candidates can also be `wrong`, for the columns `wrong_1`, `wrong_2` and so on.
    """
    columns, parts = table.own(table.columns), [part.strip() for part in name.split("+")]
    if name not in columns and role in _TEXT_ROLES and len(parts) > 1 and all(parts):
        return joined(table, [_place(table, part, "a") for part in parts])
    for same in (lambda column: column == name, lambda column: key(column) == key(name) != ""):
        if places := [place for place, column in enumerate(columns) if same(column)]:
            if len(places) > 1:
                raise _NoColumn(f"{table.source} has several columns called {name!r}. Give its number.")
            return places[0]
    if name.isdecimal() and 1 <= int(name) <= len(columns):
        return int(name) - 1
    if role in ("b", "negative") and (places := [n for n, x in enumerate(columns) if _stem(x) == key(name) != ""]):
        return gathered(table, places)
    error = NoLabels if role == "label" else _NoColumn
    raise error(f"{table.source} has no column {name!r}.{nearest(name, columns)} {listing(table)}")


def _stem(name: str) -> str:
    return re.sub(r"\d+$", "", key(name))
