"""Infer the task from the labels of a user's training rows."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal

from ..errors import UserError, require
from ..output.console import note
from ..records import Row
from ..tasks import Classification, Similarity
from ..tasks.labels import as_number, normalised, positive_label

Kind = Literal["classification", "similarity", "ranking"]

MAX_CLASSES = 1000

_CLASS_NAMES = ("label", "class", "category")
_SCORE_NAMES = ("score", "sim", "relatedness", "rating")
_QUESTION_NAMES = ("question", "query")
_MAX_NUMBERED_CLASSES = 10
_IMBALANCED = 1 / 3  # if the rarer class has a smaller share, accuracy rewards a matcher that ignores it


def guess_kind(rows: Sequence[Row], a_column: str, label_column: str) -> Kind:
    """Guess the kind of task from the training rows and the names of the first text's and the label's columns.

    - It is similarity if most distinct labels are numbers that look like scores: some are fractional, there are more
      than ten, or there are more than two in a column with a name such as `score`.
    - It is ranking if the labels are binary (0/1, false/true or no/yes), and questions have several candidates. The
      questions are recognised by a group column, or by a first text column called `question` or `query`.
    - Otherwise, it is classification.
    """
    counts = class_counts(rows)
    numbers = [number for label in counts if (number := as_number(label)) is not None]
    # A majority is enough, so that a stray word among scores is reported as an error and does not become a class.
    if 2 * len(numbers) > len(counts) and (
        len(numbers) > _MAX_NUMBERED_CLASSES
        or not all(number.is_integer() for number in numbers)
        or (len(numbers) > 2 and any(name in label_column.lower() for name in _SCORE_NAMES))
    ):
        return "similarity"
    questions = {(row.group, row.a.strip()) for row in rows}
    if any(row.group for row in rows):
        has_candidates = len(questions) == len({group for group, _ in questions}) < len(rows)
    else:
        has_candidates = a_column.strip().lower() in _QUESTION_NAMES and 2 * len(questions) <= len(rows)
    is_yes_or_no = set(counts) in ({"0", "1"}, {"false", "true"}, {"no", "yes"})
    return "ranking" if has_candidates and is_yes_or_no else "classification"


def refuse_unclear(kind: Kind, rows: Sequence[Row], label_column: str) -> None:
    """Raise a `UserError` that asks for `--data.task` if the rows fit another kind as well as the guessed one."""
    labels = class_counts(rows)
    is_named = any(name in label_column.lower() for name in _CLASS_NAMES)
    if kind == "classification" and len(labels) > 3 and not is_named and None not in map(as_number, labels):
        raise UserError(
            f"{rows[0].where}: the labels {', '.join(sorted(labels, key=float))} could be scores or classes. "
            "Give --data.task similarity or --data.task classification."
        )
    if kind == "ranking" and 2 * len({(row.group, row.a.strip()) for row in rows}) > len(rows):
        raise UserError(
            f"{rows[0].where}: the rows are grouped by question, but have under two candidates for each on average. "
            "Give --data.task ranking or --data.task classification."
        )


def class_counts(rows: Sequence[Row]) -> Counter[str]:
    """Count the rows of each normalised label, without dropped rows."""
    counts = Counter[str]()
    for cell, count in Counter([row.label for row in rows if not row.dropped]).items():
        counts[normalised(cell)] += count
    return counts


def classification(rows: Sequence[Row], positive: str | None) -> Classification:
    """Build the classification task for a user's training rows.

    The main metric is `f1` if there are two classes and the rarer has under a third of the rows. Otherwise, it is
    accuracy.

    Args:
        rows: The training rows.
        positive: The positive one of two labels, or None to let `positive_label` choose.
    """
    counts = class_counts(rows)
    if len(counts) > MAX_CLASSES:
        raise UserError(
            f"{rows[0].where}: the label column has {len(counts):,} different values, such as "
            f"{rows[0].label[:40]!r}. Name the right column with --data.columns."
        )
    labels = sorted(counts)
    if positive is not None:
        require(
            len(labels) == 2 and normalised(positive) in labels,
            f"--data.positive {positive} must be one of exactly two labels. Found: {', '.join(labels[:20])}.",
        )
    if len(labels) == 2:
        chosen = normalised(positive or positive_label(sorted(labels, key=counts.__getitem__)))
        labels.sort(key=chosen.__eq__)
    is_imbalanced = len(labels) == 2 and min(counts.values()) < _IMBALANCED * counts.total()
    return Classification(tuple(labels), "f1" if is_imbalanced else "accuracy")


def right_or_wrong(rows: Sequence[Row], positive: str | None) -> Callable[[str], str]:
    """Return a function that turns the label of a right candidate into "1", and that of a wrong one into "0".

    Of two labels, the positive one is right. Of more grades, `positive` and all higher ones are right. Any other
    label is returned unchanged, for the task to report.
    """
    labels = class_counts(rows)
    grades = {label: grade for label in labels if (grade := as_number(label)) is not None}
    if len(grades) == len(labels) > 2 and (least := as_number(positive or "")) is not None:
        require(
            min(grades.values()) < least <= max(grades.values()),
            f"--data.positive {positive} must divide the grades, which run from {min(grades.values()):g} to "
            f"{max(grades.values()):g}, into right and wrong ones.",
        )
        note(f"Candidates with a grade of {least:g} or more count as right.")
        return lambda label: label if (grade := as_number(label)) is None else str(int(grade >= least))
    require(
        len(labels) == 2,
        f"Ranking needs two labels, for right and wrong candidates. Found: {', '.join(sorted(labels)[:20])}. Name the "
        "lowest grade that is right, as in --data.positive 2, or map the labels, as in --data.labels 'exact=1,*=0'.",
    )
    binary = dict(zip(classification(rows, positive).labels, "01", strict=True))
    return lambda label: binary.get(label, label)


def similarity(rows: Sequence[Row]) -> Similarity:
    """Build the similarity task whose scale covers the rows' scores, rounded outwards to whole numbers.

    Each whole number on the scale is one level, so 1 to 5 has five levels. If that would give fewer than 4 or more than
    11 levels, six are used.
    """
    scores = [score for row in rows if not row.dropped and (score := as_number(row.label)) is not None] or [0]
    low = math.floor(min(scores))
    high = max(math.ceil(max(scores)), low + 1)
    return Similarity(low, high, high - low + 1 if 3 <= high - low <= 10 else 6)
