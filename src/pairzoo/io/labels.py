"""Decides which label each of a user's rows has, and refuses labels that do not belong with the others."""

import difflib
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import UserError
from ..output.console import note
from ..records import Row
from ..tasks import Classification, Similarity, Task
from ..tasks.labels import NO_LABEL, TWITTER_VOTES, as_number, normalised
from .table import cell_text
from .task_guess import MAX_CLASSES, class_counts

MAX_LABEL = 200
"""The maximum length of a label in characters."""

LEFT_OUT = "left out by --data.labels"
"""The reason that is recorded for a row whose label the user drops."""

_OTHERS = "*"
_MAX_NUMBER = 1e15  # so that squared errors, and their sums, stay finite
_FEW = 10  # a split with fewer pairs may have one label, or a narrow range of scores, by chance

# Other spellings of a label.
_TRUTHS = {"0", "1", "false", "true"}
_SYNONYMS = dict.fromkeys(["y", "t", "true"], "yes") | dict.fromkeys(["n", "f", "false"], "no")
_RATING = re.compile(r"([\d.,]+) ?(?:(?:/|(?:out )?of) ?([1-9]\d{0,5})(?:[.,]0)?)? ?(?:stars?|points?)?")

# Cells that are no label.
_NO_VALUE = re.compile(r"n/?a|n\.a\.|<na>|nan|null|\\n|\?+|#(n/a|\S+[!?])")
_LIST = re.compile(r"[\[({].*[\])}]")
_SEPARATOR = re.compile(r" ?[,;|] ?")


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
            UserError: If a label is too long, or is too large a number to compute with, or if -1 could be a label.
        """
        labels: dict[str, str | None] = {}
        for rows in splits.values():
            for row in rows:
                if row.label not in labels and not row.dropped:
                    labels[row.label] = self._label(row)
        labels |= _ratings({cell: x for cell, x in labels.items() if x and x not in self.given.values()})
        seen = {labels[row.label] or "" for row in splits["train"] if _has_texts(row) and not row.dropped}
        missing = {marker for marker in NO_LABEL if not self.vouches_for(marker)}
        if seen - {"", "-"} == {"-1", "1"} or any((as_number(label) or 0) < 0 for label in seen - {"-1"}):
            missing.discard("-1")
        if "+" in seen:
            missing.discard("-")
        for rows in splits.values() if "-1" in missing else ():
            _refuse_minus_one([row for row in rows if not row.dropped and _has_texts(row)], labels)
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
    label = normalised(normalised(cell))  # the first turns full-width digits into plain ones
    percent = as_number(label[:-1]) if label.endswith("%") else None
    return label if percent is None else normalised(f"{percent / 100:.12g}")


def _ratings(labels: Mapping[str, str]) -> dict[str, str]:
    """Return the number for each cell whose label is a rating, such as `7/10` or `4 stars`.

    If the ratings have several maxima, they are all brought to the scale of the first.
    """
    numbers, scale = {}, None
    for cell, label in labels.items():
        if (rating := _RATING.fullmatch(label)) and (number := as_number(rating[1])) is not None:
            scale = scale or rating[2]
            if rating[1] != label and number <= _MAX_NUMBER:
                numbers[cell] = normalised(f"{number * int(scale) / int(rating[2]) if rating[2] else number:.12g}")
    return numbers


def _refuse_minus_one(rows: Sequence[Row], labels: Mapping[str, str | None]) -> None:
    """Raise a `UserError` if -1 stands among other numbers, where it is as often a label as the mark for none."""
    marked = [row for row in rows if labels[row.label] == "-1"]
    if marked and any(as_number(labels[row.label] or "") not in (None, -1) for row in rows):
        raise UserError(
            f"{marked[0].where}: -1, in {len(marked):,} row(s), could be a label or mark a pair without one. "
            "Give --data.labels -1 to keep it, or --data.labels -1= to drop such rows."
        )


def _has_texts(row: Row) -> bool:
    return bool(row.a.strip() and row.b.strip())


def by_votes(row: Row, yes: int, disputed: int) -> Row:
    """Label a row by its number of `yes` votes.

    With more votes than `disputed`, the row is a paraphrase ("1"), and with fewer it is not ("0"). With exactly that
    many, it is marked as dropped.
    """
    return row._replace(label=str(int(yes > disputed)), dropped="disputed" if yes == disputed else None)


def by_twitter_votes(row: Row) -> Row:
    """Convert a Twitter-URL label such as `(4,6)`, meaning four of six annotators, to "1" or "0".

    Four or more votes make a paraphrase, and a row with three is dropped. A label of any other form is left unchanged.
    """
    votes = TWITTER_VOTES.fullmatch(row.label.strip())
    return by_votes(row, int(votes[1]), disputed=3) if votes else row


def refuse_strays(rows: Sequence[Row], choice: LabelChoice) -> None:
    """Raise a `UserError` at the first training label that is unlike the others, unless the user vouches for it."""
    counts = class_counts(rows)
    strays = {label: why for label, why in _strays(counts, choice) if not choice.vouches_for(label)}
    if strays:
        row = next(row for row in rows if row.label in strays and not row.dropped)
        others = ", ".join([repr(label[:40]) for label in strays if label != row.label][:10])
        raise UserError(
            f"{row.where}: the label {row.label!r}, in {counts[row.label]:,} row(s), {strays[row.label]}. "
            f"{_remedy(row.label)}{f' Also in doubt: {others}.' if others else ''}"
        )


def check_split(name: str, rows: Sequence[Row], task: Task, choice: LabelChoice) -> None:
    """Check that a split's labels can give a meaningful score, and warn about rare classes.

    Raises:
        UserError: If a validation or test split has only one label, or scores on another scale than the training
            split, unless the user vouches for them.
    """
    counts = class_counts(rows)
    first = {row.label: row for row in reversed(rows) if not row.dropped}
    if len(counts) == 1 and counts.total() >= _FEW:
        (label,) = counts
        problem = f"{first[label].where}: every label in the file is {label!r}, so scores on it mean little."
        if name == "train":  # which is also the name of a single file that is only evaluated
            note(f"Warning: {problem}")
        elif not choice.vouches_for(label):
            raise UserError(
                f"{problem} If they are placeholders, move the file away to have its split held out of train. "
                "If they are real, give --data.labels '*'."
            )
    elif isinstance(task, Classification) and name == "train":
        commonest = max(counts.values(), default=0)
        rare = [
            label for label, count in counts.items() if count <= max(2, commonest // 100) and commonest >= 5 * count
        ]
        if rare := [label for label in rare if not choice.vouches_for(label)]:
            note(
                f"Warning: {first[rare[0]].where}: the class {rare[0]!r} has only {counts[rare[0]]} row(s)"
                f"{f', and {len(rare) - 1} more are rare' * (len(rare) > 1)}. {_remedy(rare[0])}"
            )
    if isinstance(task, Similarity) and name != "train":
        scores = {score: row for label, row in first.items() if (score := as_number(label)) is not None}
        low, high, length = min(scores, default=task.low), max(scores, default=task.high), task.high - task.low
        excess, score = max((task.low - low, low), (high - task.high, high))
        scales = f"the {name} scores run from {low:g} to {high:g}, but the training task is {task.described()}."
        are_shares = counts.total() >= _FEW and 0 <= low < high <= 1 and length >= 3
        if (excess > length / 2 or are_shares) and not choice.vouches_for(scores[score].label):
            raise UserError(f"{scores[score].where}: {scales} {_remedy(scores[score].label)}")


def _strays(counts: Counter[str], choice: LabelChoice) -> Iterator[tuple[str, str]]:
    """Yield each label that is in doubt, with the reason."""
    numbers = {label: number for label in counts if (number := as_number(label)) is not None}
    words = [label for label, _ in counts.most_common() if label not in numbers]
    if 2 * sum(counts[label] for label in numbers) >= counts.total() > 0:
        yield from ((label, "is no number, but most labels are") for label in words)
        low, high = _bulk(set(numbers.values()), {x for label, x in numbers.items() if choice.vouches_for(label)})
        far = [label for label, number in numbers.items() if not low <= number <= high]
        if len(far) <= max(1, len(numbers) // 4):  # more than that are a second cluster of real scores
            yield from ((label, f"lies far from the others, which run from {low:g} to {high:g}") for label in far)
    elif len(words) <= MAX_CLASSES:  # with more, it is the column that is wrong, and the task says so
        yield from ((label, "is a number, but most labels are not") for label in numbers)
        for place, label in enumerate(words):
            if _NO_VALUE.fullmatch(label):
                yield label, "usually marks a missing value"
            elif _LIST.fullmatch(label) or (len(parts := _SEPARATOR.split(label)) > 1 and set(parts) <= set(words)):
                yield label, "is a list, but a pair can have only one label"
            elif twin := next((x for x in words[: min(place, 20)] if _is_respelling(label, x, counts)), None):
                yield label, f"looks like another spelling of {twin!r}"


def _bulk(numbers: Collection[float], vouched: Collection[float]) -> tuple[float, float]:
    """Return the range that the numbers fill without a gap wider than the range itself.

    It starts as the shortest interval that holds more than half of them, and takes in the nearest ones first.
    """
    ordered = sorted(numbers)
    half = min(zip(ordered, ordered[len(ordered) // 2 :], strict=False), key=lambda ends: ends[1] - ends[0])
    low, high = min([*half, *vouched]), max([*half, *vouched])
    for number in sorted(ordered, key=lambda number: max(half[0] - number, number - half[1])):
        if max(low - number, number - high) <= high - low + 1:
            low, high = min(low, number), max(high, number)
    return low, high


def _is_respelling(label: str, commoner: str, counts: Counter[str]) -> bool:
    """Return whether a label differs from a commoner one only in punctuation, or is rare and one slip away from it."""
    one, other = (re.sub(r"[\s_.,;:!'\"]|(?<=\w)-(?=\w)", "", text) for text in (label, commoner))
    if _SYNONYMS.get(one, one) == _SYNONYMS.get(other, other):
        return True
    is_rare = len(counts) > 2 and 5 * counts[label] <= counts[commoner]
    is_slip = abs(len(one) - len(other)) <= 1 and one.isalpha()
    return is_rare and is_slip and difflib.SequenceMatcher(None, one, other).ratio() >= 0.8


def _remedy(label: str) -> str:
    if "," in label:  # the option's short form cannot name it
        return "Mend it, or give --data.labels '*' to keep every label as it is."
    drop, rename, keep = (shlex.quote(label + ending) for ending in ("=", "=OTHER", ""))
    return (
        f"Mend it, or give --data.labels {drop} to drop such rows, {rename} to rename it, "
        f"{keep} to keep it, or '*' to keep every label."
    )
