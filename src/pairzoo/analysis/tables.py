"""This module arranges a comparison in tables, and formats them as Markdown, LaTeX or CSV.

An arm is a group of runs that differ only in their seed.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ..output.latex import PACKAGES, latex_table, latex_text
from ..output.markup import csv_table, markdown_table, markdown_text
from ..tasks.task import LOWER_IS_BETTER
from .challenges import SliceScore
from .comparison import Comparison, Difference
from .costs import Cost
from .groups import FoldGroup, RunGroup
from .published import published
from .settings import settings
from .statistics import Estimate, estimate

# The kinds of caveat that concern a matcher, and not its data.
_OF_ONE_ROW = ("warning", "parent", "extra", "control", "start", "stand-in")
_PAPER_DIGITS = 3


class Table(NamedTuple):
    """A table with a title, independent of any output format."""

    title: str
    header: list[str]
    rows: list[list[Any]]
    best: Collection[tuple[int, int]] = ()
    """The cells, as (row, column), that hold the best score of their column."""
    caption: str = ""
    """What a reader must know to read the table."""


def tables(comparison: Comparison, digits: int = 4) -> list[Table]:
    """Return the tables of scores, settings, details, differences and slices, leaving out any that is empty."""
    found = [_matrix(comparison, digits), _settings(comparison), _details(comparison, digits)]
    found += [_differences(comparison, digits), _slices(comparison)]
    return [table for table in found if table.rows]


def notes(comparison: Comparison) -> list[str]:
    """Return the footnotes, which concern all tables and give the runs' caveats."""
    arms = comparison.arms
    found = []
    if any(isinstance(arm, FoldGroup) for arm in arms):
        found.append("With folds, the mean ± is over all runs. Intervals and tests pool the test pairs of all folds.")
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
        if text.kind not in ("synthetic", "trivial")  # the table of scores already says these
    )
    return found + list(dict.fromkeys(caveats))


def as_markdown(comparison: Comparison) -> str:
    parts = []
    for table in tables(comparison):
        parts += [f"## {table.title}", markdown_table(table.header, table.rows), markdown_text(table.caption)]
    parts.append("\n".join(f"- {markdown_text(text)}" for text in notes(comparison)))
    return "\n\n".join(filter(None, parts)) + "\n"


def as_latex(comparison: Comparison, name: str) -> str:
    """Return the tables and their notes as LaTeX. The best scores are bold.

    A table's label is made from `name` and its title, as in `tab:name-scores`, so that a paper can hold several files.
    """
    parts = [f"% Needs {PACKAGES}."]
    for title, header, rows, best, caption in tables(comparison, _PAPER_DIGITS):
        label = "tab:" + re.sub(r"[^a-z0-9]+", "-", f"{name}-{title.split()[0]}".lower())
        caption = f"{title}. {caption}".strip() + " The best score of each column is bold." * bool(best)
        parts.append(latex_table(header, rows, caption, label, best))
    if small_print := "".join(f"\\noindent {latex_text(text)}\\par\n" for text in notes(comparison)):
        parts.append(f"{{\\footnotesize\n{small_print}}}")
    return "\n\n".join(parts) + "\n"


def as_csv(comparison: Comparison) -> str:
    """Return `score_table` as CSV text."""
    table = score_table(comparison)
    return csv_table(table.header, ([round(x, 6) if isinstance(x, float) else x for x in row] for row in table.rows))


def score_table(comparison: Comparison) -> Table:
    """Return a table of numbers with a row for each arm, including its difference from the baseline if there is one.

    The slices of challenge sets follow, with metrics such as `accuracy/Logic`.
    """
    header = "model data metric mean sd low high seeds published partial parameters seconds".split() + [*Cost._fields]
    against = _against_baseline(comparison)
    rows = []
    for arm in comparison.arms:
        mean, low, high, _ = comparison.estimates[arm]
        row = [arm.matcher, arm.benchmark, arm.metric, mean, _spread(arm), low, high, arm.seeds]
        row += [published(arm), arm.record.partial, *_size_and_seconds(arm), *comparison.costs[arm]]
        if comparison.baseline:
            test = against.get(arm)
            row += [*test.estimate[:3], test.corrected_p, test.verdict] if test else [None] * 5
        rows.append([*row, float(comparison.trivial[arm.benchmark][0]), not comparison.is_trivial(arm)])
    header += "difference difference_low difference_high corrected_p verdict".split() if comparison.baseline else []
    header += ["trivial", "beats_trivial"]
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


def _matrix(comparison: Comparison, digits: int) -> Table:
    """Return the table of scores, with a row for each matcher and a column for each benchmark."""
    against, cells = _against_baseline(comparison), {}
    for arm in comparison.arms:
        spread, test = _spread(arm), against.get(arm)
        text = f"{comparison.estimates[arm].value:.{digits}f}" + ("" if spread is None else f" ± {spread:.{digits}f}")
        text += " ‡" * (arm.seeds == 1)
        if arm.record.partial:
            text += " †"
        text += " §" * comparison.is_trivial(arm)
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
        scores = {arm.matcher: round(comparison.estimates[arm].value, digits) for arm in comparison.best_first(name)}
        tied = [matcher for matcher, score in scores.items() if score == next(iter(scores.values()))]
        best += [(comparison.matchers.index(matcher), column) for matcher in tied]
    caption = ["The mean ± the standard deviation over seeds, on the test split."]
    if any(arm.record.partial for arm in comparison.arms):
        caption.append("† Partial data: not comparable with published figures.")
    if any(arm.seeds == 1 for arm in comparison.arms):
        caption.append("‡ One seed: its interval and tests count the test pairs alone.")
    if floors := {x.benchmark: comparison.trivial[x.benchmark][0] for x in comparison.arms if comparison.is_trivial(x)}:
        listed = "; ".join(f"{score:.{digits}f} on {name}" for name, score in floors.items())
        caption.append(f"§ Not detectably better than giving every pair the same answer, which scores {listed}.")
    if comparison.baseline:
        caption.append(f"↑ and ↓: better and worse than {comparison.baseline}, at a corrected p under 0.05.")
    return Table("Scores", ["matcher", *header], rows, best, " ".join(caption))


def _settings(comparison: Comparison) -> Table:
    """Return the table of the settings that differ between the rows. Its caption has those that all share.

    A matcher has several rows only if its settings depend on the benchmark.
    """
    found = settings([arm for arm in comparison.arms if arm not in comparison.challenges], comparison.trials)
    first = next(iter(found.values()), {})
    differing = [key for key in first if any(own[key] != first[key] for own in found.values())]
    shared = {key: value for key, value in first.items() if key not in differing and value is not None}
    if not differing:  # a table says it better than a caption alone
        differing, shared = list(shared), {}
    data = defaultdict[tuple[Any, ...], list[str]](list)
    for arm in sorted(found, key=lambda arm: arm.matcher):
        data[arm.matcher, *(found[arm][key] for key in differing)].append(arm.benchmark)
    by_data = len(data) > len({arm.matcher for arm in found})
    rows = [[name, ", ".join(where) if by_data else None, *values] for (name, *values), where in data.items()]
    caption = f"In all rows: {'; '.join(f'{key} = {value}' for key, value in shared.items())}." if shared else ""
    return _without_empty_columns(Table("Settings", ["matcher", "data", *differing], rows, caption=caption))


def _details(comparison: Comparison, digits: int) -> Table:
    """Return the table with each score beside its interval and its cost. Several kinds of machine get numbers."""
    header = ["data", "matcher", "mean", "95% interval", "published", "seeds", "train pairs", "parameters"]
    header += ["training (s)", "prediction (pairs/s)", "memory (MB)", "machine"]
    rows, machines = [], {name: number for number, name in enumerate(comparison.machines, 1)}
    for arm in comparison.arms:
        mean, low, high, _ = comparison.estimates[arm]
        figure, record, (seconds, speed, memory, machine) = published(arm), arm.record, comparison.costs[arm]
        row: list[Any] = [f"{arm.benchmark} †" if record.partial else arm.benchmark, arm.matcher, f"{mean:.{digits}f}"]
        row += [" to ".join(f"{x:.{digits}f}" for x in possible(low, high, arm.metric)), figure and f"{figure:.3f}"]
        row += [arm.seeds, record.pairs.get("train"), _size_and_seconds(arm)[0]]
        row += [
            None if seconds is None else f"{seconds:,.1f}",
            *(None if x is None else round(x) for x in (speed, memory)),
        ]
        rows.append([*row, machines[machine] if machine and len(machines) > 1 else None])
    caption = "Intervals count test pairs and seeds."
    if len(machines) > 1:
        listed = "; ".join(f"{number} = {name}" for name, number in machines.items())
        caption += f" Costs are means over runs, and comparable only on the same machine: {listed}."
    elif machines:
        caption += f" Costs are means over runs, on {comparison.machines[0]}."
    return _without_empty_columns(Table("Details", header, rows, caption=caption))


def _without_empty_columns(table: Table) -> Table:
    kept = [place for place in range(len(table.header)) if any(row[place] is not None for row in table.rows)]
    header, *rows = ([row[place] for place in kept] for row in [table.header, *table.rows])
    return table._replace(header=header, rows=rows)


def _differences(comparison: Comparison, digits: int) -> Table:
    rows = [
        [
            test.first.benchmark,
            test.first.matcher,
            test.second.matcher,
            *difference_cells(test.estimate, test.corrected_p, digits),
            test.verdict,
        ]
        for test in comparison.differences
    ]
    header = ["data", "matcher", "against", "difference", "95% interval", "p", "verdict"]
    return Table("Differences", header, rows, caption=f"p is corrected for {len(rows)} comparison(s) by Holm's method.")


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


def _size_and_seconds(arm: RunGroup) -> tuple[int | None, float | None]:
    """Return the number of parameters and a whole run's mean seconds. Another system's output has neither."""
    seconds = float(np.mean([record.seconds for record in arm.records]))
    return (None, None) if arm.record.is_outside else (arm.record.parameters, seconds)
