"""This module formats a comparison as one self-contained HTML page.

An arm is a group of runs that differ only in their seed.
"""

from collections.abc import Sequence

from matplotlib.figure import Figure

from ..output.console import printable
from ..output.drawing import ACCENT, FAINT, MUTED, styled, svg
from ..output.markup import html_page
from . import breakdown
from .comparison import Comparison
from .groups import RunGroup
from .published import published
from .tables import notes, possible, tables

_FEATURES = {"words": ("words in both texts", ".0f"), "overlap": ("share of words in common", ".2f")}
_MARKERS = "osD^vP"


def as_html(comparison: Comparison) -> str:
    """Return a page with the comparison's tables, and two figures for each benchmark.

    If a benchmark has several arms, the page also lists the pairs on which the best arm disagrees most with the
    baseline. If the best arm is the baseline, or there is no baseline, the second best arm takes that place.
    """
    sections = []
    for name, arms in comparison.benchmarks.items():
        best, *others = comparison.best_first(name)
        rival = next((arm for arm in others if arm.matcher == comparison.baseline), others[0] if others else None)
        with styled():
            figures = [svg(_intervals(comparison, [best, *others]))]
            if best in comparison.challenges:  # its slices have their own table
                rival = None
            else:
                figures.append(svg(_by_feature(comparison, arms)))
        sections.append((name, figures, rival and breakdown.disagreements(best, rival)))
    return html_page("comparison.html", tables=tables(comparison), notes=notes(comparison), sections=sections)


def _colour(comparison: Comparison, arm: RunGroup) -> str:
    return f"C{comparison.matchers.index(arm.matcher)}"


def _intervals(comparison: Comparison, arms: Sequence[RunGroup]) -> Figure:
    """Draw each arm's mean and 95% interval, the score of each seed, and the published score."""
    figure = Figure((9, 0.9 + 0.3 * len(arms)), layout="constrained")
    ax, metric = figure.subplots(), arms[0].metric
    for row, arm in enumerate(arms):
        mean, low, high, _ = comparison.estimates[arm]
        ax.plot(possible(low, high, metric), [row, row], color=_colour(comparison, arm), lw=2)
        ax.plot(arm.test_scores, [row] * len(arm.runs), "|", color=MUTED, ms=10)
        ax.plot(mean, row, "o", color=_colour(comparison, arm))
        if (figure_in_paper := published(arm)) is not None:
            ax.plot(figure_in_paper, row, "x", color=ACCENT)
    ax.set_yticks(range(len(arms)), [_shown(arm) for arm in arms])
    ax.set(xlabel=f"test {metric}: mean and 95% interval, | each seed, × published", ylim=(len(arms) - 0.5, -0.5))
    ax.grid(axis="x", color=FAINT, lw=0.4)
    ax.spines[["top", "right"]].set_visible(False)
    return figure


def _by_feature(comparison: Comparison, arms: Sequence[RunGroup]) -> Figure:
    """Draw each arm's score by the length of the pairs and by their word overlap."""
    figure = Figure((9, max(2.6, 0.22 * len(arms))), layout="constrained")
    for ax, (feature, (title, form)) in zip(figure.subplots(1, 2), _FEATURES.items(), strict=True):
        bins = breakdown.bins(arms[0].task, arms[0].pairs, arms[0].gold[feature])
        lines = [
            ax.plot(
                [breakdown.score_on(arm, part.rows) for part in bins],
                marker=_MARKERS[number % len(_MARKERS)],
                ms=4,
                color=_colour(comparison, arm),
            )[0]
            for number, arm in enumerate(arms)
        ]
        ax.set_xticks(range(len(bins)), [f"{x.low:{form}}–{x.high:{form}}\nn = {len(x.rows):,}" for x in bins], size=7)
        ax.set(xlabel=title, ylabel=arms[0].metric)
        ax.spines[["top", "right"]].set_visible(False)
    figure.legend(lines, [_shown(arm) for arm in arms], loc="outside right upper", frameon=False, fontsize=8)
    return figure


def _shown(arm: RunGroup) -> str:
    name = printable(arm.matcher)
    return name if len(name) <= 44 else f"{name[:20]}…{name[-23:]}"
