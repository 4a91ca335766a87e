"""Infer the task from the labels of a user's training rows."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from ..errors import UserError, require
from ..records import Row
from ..tasks import Classification, Similarity
from ..tasks.labels import NO_LABEL, as_number, normalised
from .labels import positive_label

Kind = Literal["classification", "similarity", "ranking"]

_SCORE_NAMES = ("score", "sim", "relatedness")
_QUESTION_NAMES = ("question", "query")
_MAX_NUMBERED_CLASSES = 10
_MAX_CLASSES = 1000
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


def class_counts(rows: Sequence[Row]) -> Counter[str]:
    """Count the rows of each normalised label, without dropped rows and missing labels.

    -1 marks a missing label, except when the only labels are -1 and 1. Then it is a class.
    """
    counts = Counter(normalised(row.label) for row in rows if not row.dropped)
    classes = Counter({label: count for label, count in counts.items() if label not in NO_LABEL})
    return classes + Counter({"-1": counts["-1"]}) if set(classes) == {"1"} else classes


def classification(rows: Sequence[Row], positive: str | None, weighted: bool) -> Classification:
    """Build the classification task for a user's training rows.

    The main metric is `max_f1` if there are two classes and the rarer has under a third of the rows. Otherwise, it is
    accuracy.

    Args:
        rows: The training rows.
        positive: The positive one of two labels, or None to let `positive_label` choose.
        weighted: Whether to weight each class's loss in inverse proportion to its frequency.
    """
    counts = class_counts(rows)
    if len(counts) > _MAX_CLASSES:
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
    weights = tuple(counts.total() / (len(labels) * counts[label]) for label in labels)
    return Classification(
        tuple(labels), "max_f1" if is_imbalanced else "accuracy", class_weights=weights if weighted else None
    )


def similarity(rows: Sequence[Row]) -> Similarity:
    """Build the similarity task whose scale covers the rows' scores, rounded outwards to whole numbers.

    Each whole number on the scale is one level, so 1 to 5 has five levels. If that would give fewer than 4 or more than
    11 levels, six are used.
    """
    scores = [score for row in rows if not row.dropped and (score := as_number(row.label)) is not None] or [0]
    low = math.floor(min(scores))
    high = max(math.ceil(max(scores)), low + 1)
    return Similarity(low, high, high - low + 1 if 3 <= high - low <= 10 else 6)
