"""This module formats a comparison as one self-contained HTML page.

An arm is a group of runs that differ only in their seed.
"""

from collections.abc import Sequence

from matplotlib.figure import Figure

from ..output.drawing import styled, svg
from ..output.marking import with_marked_texts
from ..output.markup import html_page
from . import breakdown, plots
from .comparison import Comparison
from .groups import RunGroup
from .tables import notes, tables


def as_html(comparison: Comparison) -> str:
    """Return a page with the comparison's tables, and the figures of each benchmark.

    If a benchmark has several arms, the page also lists the pairs on which the best arm disagrees most with the
    baseline. If the best arm is the baseline, or there is no baseline, the second best arm takes that place.
    """
    sections = []
    for name, arms in comparison.benchmarks.items():
        best, *others = comparison.best_first(name)
        rival = next((arm for arm in others if arm.matcher == comparison.baseline), others[0] if others else None)
        figures, pairs = {}, None
        with styled():
            figures["Scores"] = plots.intervals(comparison, [best, *others])
            if best not in comparison.challenges:  # its slices have their own table
                figures |= _figures(comparison, arms)
                pairs = rival and breakdown.disagreements(best, rival)
        if pairs and pairs.header[:2] == ["a", "b"]:
            pairs = pairs._replace(rows=with_marked_texts(pairs.rows, 0))
        sections.append((name, {title: svg(figure) for title, figure in figures.items()}, pairs))
    return html_page("comparison.html", tables=tables(comparison), notes=notes(comparison), sections=sections)


def _figures(comparison: Comparison, arms: Sequence[RunGroup]) -> dict[str, Figure]:
    """Return the further figures of a benchmark by their titles. Each kind of machine has its own figure of costs."""
    figures = {}
    for machine in comparison.machines:
        if len(own := [arm for arm in arms if comparison.costs[arm].machine == machine]) > 1:
            figures[f"Score against cost, on {machine}"] = plots.against_cost(comparison, own)
    if curves := plots.learning_curves(comparison, arms):
        figures["Learning curves, with a line for each run"] = curves
    return figures | {"By length and by word overlap": plots.by_feature(comparison, arms)}
