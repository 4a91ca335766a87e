"""Decide which label each of a user's rows has, and which rows have none, before a task is built from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import UserError
from ..records import Row
from ..tasks.labels import NO_LABEL, as_number, normalised
from .table import cell_text

MAX_LABEL = 200
"""The maximum length of a label in characters."""

LEFT_OUT = "left out by --data.labels"

_MAX_NUMBER = 1e15  # so that squared errors, and their sums, stay finite
_OTHERS = "*"
_TRUTHS = {"0", "1", "false", "true"}


@dataclass(frozen=True)
class LabelChoice:
    """A `LabelChoice` holds what the user said about the label cells with `--data.labels`."""

    given: Mapping[str, str]
    """The label for each cell that the user named. An empty label drops the row, and `*` stands for all other cells."""

    @classmethod
    def of(cls, option: str | Mapping[Any, Any] | None) -> "LabelChoice":
        """Build a choice from a dict, or from a text such as `NA=,y=yes,-1`, where a cell without `=` is kept."""
        if not isinstance(option, Mapping):
            parts = [part.rpartition("=") for part in (option or "").split(",") if part.strip()]
            option = {cell if sign else label: label for cell, sign, label in parts}
        return cls({_spelled(cell_text(cell)): _spelled(cell_text(label)) for cell, label in option.items()})

    def vouches_for(self, label: str) -> bool:
        """Return whether the user named this as a label, so that it is one however odd it looks."""
        return bool(label) and (label in self.given.values() or self.given.get(_OTHERS) == _OTHERS)

    def applied(self, splits: Mapping[str, Sequence[Row]]) -> dict[str, list[Row]]:
        """Return the rows of each split with their final labels. A row that lacks a label or a text is dropped.

        Raises:
            UserError: If a label is too long, or is too large a number to compute with.
        """
        labels: dict[str, str | None] = {}
        for rows in splits.values():
            for row in rows:
                if row.label not in labels and not row.dropped:
                    labels[row.label] = self._label(row)
        seen = {labels[row.label] or "" for row in splits["train"] if _has_texts(row) and not row.dropped}
        missing = {marker for marker in NO_LABEL if not self.vouches_for(marker)}
        if seen - {"", "-"} == {"-1", "1"} or any((as_number(label) or 0) < 0 for label in seen - {"-1"}):
            missing.discard("-1")
        digits = {"false": "0", "true": "1"} if seen & {"0", "1"} and seen - missing <= _TRUTHS else {}
        digits = {word: digit for word, digit in digits.items() if not self.vouches_for(word)}

        def settled(row: Row) -> Row:
            if row.dropped:
                return row
            if (label := labels[row.label]) is None:
                return row._replace(dropped=LEFT_OUT)
            if label in missing or not _has_texts(row):
                return row._replace(dropped="no label" if label in missing else "empty text")
            label = digits.get(label, label)
            return row if label == row.label else row._replace(label=label)

        return {split: [settled(row) for row in rows] for split, rows in splits.items()}

    def _label(self, row: Row) -> str | None:
        """Return the label that a row's cell stands for, or None if the user leaves such rows out."""
        cell = _spelled(row.label)
        label = self.given.get(cell, self.given.get(_OTHERS, cell) if cell else cell)
        if not label and (cell or cell in self.given):
            return None
        label = cell if label == _OTHERS else label
        if abs(number := as_number(label) or 0) > _MAX_NUMBER:
            raise UserError(
                f"{row.where}: the label {number:g} is too large, as the limit is {_MAX_NUMBER:g}. "
                "Mend it, or name the right column with --data.columns."
            )
        if len(label) > MAX_LABEL:
            raise UserError(
                f"{row.where}: a label has {len(label):,} characters, and the limit is {MAX_LABEL}. "
                "Mend it, or name the right column with --data.columns."
            )
        return label


def _spelled(cell: str) -> str:
    """Return a cell's standard spelling. `70%` gives "0.7", which is what a workbook holds for it."""
    label = normalised(cell)
    percent = as_number(label[:-1]) if label.endswith("%") else None
    return label if percent is None else normalised(f"{percent / 100:.12g}")


def _has_texts(row: Row) -> bool:
    return bool(row.a.strip() and row.b.strip())
