"""This module arranges a comparison in tables, and formats them as Markdown, LaTeX or CSV.

An arm is a group of runs that differ only in their seed.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ..output.markup import csv_table, latex_table, latex_text, markdown_table, markdown_text
from ..tasks.task import LOWER_IS_BETTER
from .challenges import SliceScore
from .comparison import Comparison, Difference
from .groups import FoldGroup, RunGroup
from .published import published
from .statistics import Estimate, estimate

_OF_ONE_ROW = ("warning", "parent", "extra")  # the kinds of caveat that concern a matcher, and not its data


class Table(NamedTuple):
    """A table with a title, independent of any output format."""

    title: str
    header: list[str]
    rows: list[list[Any]]
    best: Collection[tuple[int, int]] = ()
    """The cells, as (row, column), that hold the best score of their column."""


def tables(comparison: Comparison) -> list[Table]:
    """Return the tables of scores, details, differences and slices, leaving out any that has no rows."""
    found = [_matrix(comparison), _details(comparison), _differences(comparison), _slices(comparison)]
    return [table for table in found if table.rows]


def notes(comparison: Comparison) -> list[str]:
    """Return the footnotes, which explain the tables' symbols and give the runs' caveats."""
    arms = comparison.arms
    found = ["Test scores: the mean ± the standard deviation over seeds. Intervals count test pairs and seeds."]
    if any(arm.record.partial for arm in arms):
        found.append("† Partial data: not comparable with published figures.")
    if any(isinstance(arm, FoldGroup) for arm in arms):
        found.append("With folds, the mean ± is over all runs. Intervals and tests pool the test pairs of all folds.")
    if any(arm.seeds == 1 for arm in arms):
        found.append("‡ One seed: its interval and tests count the test pairs alone.")
    if comparison.baseline:
        found.append(f"↑ and ↓: better and worse than {comparison.baseline}, at a corrected p under 0.05.")
    if comparison.differences:
        found.append(f"p is corrected for {len(comparison.differences)} comparison(s) by Holm's method.")
    if any(arm.is_numbered for arm in arms):
        found.append("#2 and on: the same name, but other data, source code, parser or recipe. Never averaged.")
    if any(published(arm) for arm in arms):
        found.append("Published figures come from the papers' own sizes, encoders and parsers.")
    two_way = {arm.benchmark for arm in comparison.challenges if len({x.label for x in arm.pairs}) > arm.task.outputs}
    found += [
        f"{name}: the runs have two labels, so neutral and contradiction count as one." for name in sorted(two_way)
    ]
    caveats = (
        f"{arm.matcher} on {arm.benchmark}: {text}" if text.kind in _OF_ONE_ROW else f"{arm.benchmark}: {text}"
        for arm in arms
        if arm not in comparison.challenges
        for record in arm.records
        for text in record.caveats
        if text.kind not in ("control", "synthetic")  # the names of the row and the column already say this
    )
    return found + list(dict.fromkeys(caveats))


def as_markdown(comparison: Comparison) -> str:
    parts = [f"## {table.title}\n\n{markdown_table(table.header, table.rows)}" for table in tables(comparison)]
    return "\n\n".join([*parts, "".join(f"- {markdown_text(text)}\n" for text in notes(comparison))])


def as_latex(comparison: Comparison) -> str:
    """Return the tables and their notes as LaTeX, which needs the package booktabs. The best scores are bold."""
    parts = [f"% {table.title}\n{latex_table(table.header, table.rows, table.best)}" for table in tables(comparison)]
    small_print = "".join(f"{latex_text(text)}\\par\n" for text in notes(comparison))
    return "\n\n".join(["% Needs \\usepackage{booktabs}.", *parts, f"{{\\footnotesize\n{small_print}}}\n"])


def as_csv(comparison: Comparison) -> str:
    """Return `score_table` as CSV text."""
    table = score_table(comparison)
    return csv_table(table.header, ([round(x, 6) if isinstance(x, float) else x for x in row] for row in table.rows))


def score_table(comparison: Comparison) -> Table:
    """Return a table of numbers with a row for each arm, including its difference from the baseline if there is one.

    The slices of challenge sets follow, with metrics such as `accuracy/Logic`.
    """
    header = "model data metric mean sd low high seeds published partial parameters seconds".split()
    against = _against_baseline(comparison)
    rows = []
    for arm in comparison.arms:
        mean, low, high, _ = comparison.estimates[arm]
        row = [arm.matcher, arm.benchmark, arm.metric, mean, _spread(arm), low, high, arm.seeds]
        row += [published(arm), arm.record.partial, *_cost(arm)]
        if comparison.baseline:
            test = against.get(arm)
            row += [*test.estimate[:3], test.corrected_p, test.verdict] if test else [None] * 5
        rows.append(row)
    header += "difference difference_low difference_high corrected_p verdict".split() if comparison.baseline else []
    for arm in comparison.challenges:
        for score in (x for x in arm.slice_scores if (x.name, x.metric) != ("all", arm.metric)):
            mean, low, high = _bounded(score)
            row = [arm.matcher, arm.benchmark, f"{score.metric}/{score.name}".removesuffix("/all"), mean, None, low]
            row += [high, arm.seeds, None, arm.record.partial]
            rows.append(row + [None] * (len(header) - len(row)))
    return Table("Scores", header, rows)


def possible(low: float, high: float, metric: str) -> tuple[float, float]:
    """Return an interval without any part that lies outside the range of an error or of a correlation."""
    return (max(low, 0), high) if metric in LOWER_IS_BETTER else (max(low, -1), min(high, 1))


def difference_cells(difference: Estimate, p: float, digits: int = 4) -> list[str]:
    """Format a difference as three table cells: its size, its interval and its p-value."""
    value, low, high = (f"{x:+.{digits}f}" for x in difference[:3])
    return [value, f"{low} to {high}", f"{p:.3f}" if p >= 0.001 else "under 0.001"]


def _matrix(comparison: Comparison) -> Table:
    """Return the table of scores, with a row for each matcher and a column for each benchmark."""
    against, cells = _against_baseline(comparison), {}
    for arm in comparison.arms:
        spread, test = _spread(arm), against.get(arm)
        text = f"{comparison.estimates[arm].value:.4f}" + ("" if spread is None else f" ± {spread:.4f}")
        text += " ‡" * (arm.seeds == 1)
        if arm.record.partial:
            text += " †"
        if test and test.is_significant:
            text += " ↑" if test.first_is_ahead else " ↓"
        cells[arm.matcher, arm.benchmark] = text
    header = [
        f"{name}{' (synthetic)' if arms[0].record.synthetic else ''}: {arms[0].metric}"
        for name, arms in comparison.benchmarks.items()
    ]
    rows = [[name, *(cells.get((name, data), "") for data in comparison.benchmarks)] for name in comparison.matchers]
    best = []
    for column, name in enumerate(comparison.benchmarks, 1):
        scores = {arm.matcher: round(comparison.estimates[arm].value, 4) for arm in comparison.best_first(name)}
        tied = [matcher for matcher, score in scores.items() if score == next(iter(scores.values()))]
        best += [(comparison.matchers.index(matcher), column) for matcher in tied]
    return Table("Scores", ["matcher", *header], rows, best)


def _details(comparison: Comparison) -> Table:
    header = ["data", "matcher", "mean", "95% interval", "published", "seeds", "train pairs", "parameters", "seconds"]
    rows = []
    for arm in comparison.arms:
        mean, low, high, _ = comparison.estimates[arm]
        figure, record = published(arm), arm.record
        row = [
            f"{arm.benchmark} †" if record.partial else arm.benchmark,
            arm.matcher,
            mean,
            "{:.4f} to {:.4f}".format(*possible(low, high, arm.metric)),
        ]
        parameters, seconds = _cost(arm)
        row += [figure and f"{figure:.3f}", arm.seeds, record.pairs.get("train"), parameters]
        rows.append([*row, None if seconds is None else round(seconds)])
    return Table("Details", header, rows)


def _differences(comparison: Comparison) -> Table:
    rows = [
        [
            test.first.benchmark,
            test.first.matcher,
            test.second.matcher,
            *difference_cells(test.estimate, test.corrected_p),
            test.verdict,
        ]
        for test in comparison.differences
    ]
    return Table("Differences", ["data", "matcher", "against", "difference", "95% interval", "p", "verdict"], rows)


def _slices(comparison: Comparison) -> Table:
    """Return the table of the challenge sets' slices, with a column for each matcher."""
    rows: dict[tuple[Any, ...], dict[str, str]] = {}
    for arm in comparison.challenges:
        for score in arm.slice_scores:
            cells = rows.setdefault((arm.benchmark, score.name, score.pairs, score.metric), {})
            cells[arm.matcher] = "{:.3f} ({:.3f} to {:.3f})".format(*_bounded(score))
    matchers = sorted({arm.matcher for arm in comparison.challenges})
    return Table(
        "Challenge sets by slice, with 95% intervals",
        ["data", "slice", "pairs", "metric", *matchers],
        [[*names, *(cells.get(matcher, "") for matcher in matchers)] for names, cells in rows.items()],
    )


def _bounded(score: SliceScore) -> list[float]:
    """Return a slice's mean score and the ends of its interval, within the range that the metric can take."""
    return np.clip(estimate(score.resampled)[:3], 0 if score.metric == "accuracy" else -1, 1).tolist()


def _against_baseline(comparison: Comparison) -> dict[RunGroup, Difference]:
    return {test.first: test for test in comparison.differences if comparison.baseline}


def _spread(arm: RunGroup) -> float | None:
    """Return the standard deviation of the test metric over the runs, or None if there is only one run."""
    return float(np.std(arm.test_scores, ddof=1)) if len(arm.runs) > 1 else None


def _cost(arm: RunGroup) -> tuple[int | None, float | None]:
    """Return the number of parameters and the mean seconds of a run. They are unknown for another system's output."""
    seconds = float(np.mean([record.seconds for record in arm.records]))
    return (None, None) if arm.record.is_outside else (arm.record.parameters, seconds)
