"""This module draws the figures of a comparison. Call its functions within `styled()`.

An arm is a group of runs that differ only in their seed.
"""

import itertools
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ..errors import require
from ..output.console import printable
from ..output.drawing import ACCENT, FAINT, INK, MUTED
from ..tasks.task import LOWER_IS_BETTER
from . import breakdown
from .comparison import Comparison, Difference
from .curves import learning_curve
from .groups import RunGroup
from .published import published
from .tables import possible

_FEATURES = {"words": ("words in both texts", ".0f"), "overlap": ("share of words in common", ".2f")}
_COSTS = {
    "train_seconds": "training time (s)",
    "pairs_per_second": "prediction (pairs/s)",
    "memory_mb": "peak memory (MB)",
}
_MARKERS = "osD^vPX"
_WIDTH = 11
_WIDEST_LINEAR = 20  # costs that differ by a larger factor get a logarithmic axis


def differences(comparison: Comparison) -> Figure:
    """Draw each tested difference with its 95% interval, in a panel for each benchmark, at the width of a paper's page.

    Raises:
        UserError: No benchmark has two rows to compare.
    """
    require(
        bool(comparison.differences),
        "The figure shows differences, and no two rows share their data. Add runs, or give --out a .html file.",
    )
    panels = [list(tests) for _, tests in itertools.groupby(comparison.differences, lambda x: x.first.benchmark)]
    figure = Figure((6.5, 0.55 + 0.35 * len(panels) + 0.3 * len(comparison.differences)), layout="constrained")
    axes = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=list(map(len, panels)))[:, 0]
    for ax, tests in zip(axes, panels, strict=True):
        ax.axvline(0, color=MUTED, lw=0.8)
        for row, test in enumerate(tests):
            ax.plot(test.estimate[1:3], [row, row], color=INK, lw=1.2)
            ax.plot(test.estimate.value, row, "o", color=INK, ms=5, mfc=INK if test.is_significant else "white")
        arm = tests[0].first
        lower = ", lower is better" * (arm.metric in LOWER_IS_BETTER)
        ax.set_title(f"{printable(arm.benchmark)}{' †' * arm.record.partial}: {arm.metric}{lower}", size=9, loc="right")
        _label_rows(ax, list(map(_subtraction, tests)))
    axes[-1].xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    marks = ["difference and 95% interval", "filled: corrected p under 0.05"]
    marks += ["‡ one seed"] * any(arm.seeds == 1 for arm in comparison.arms)
    marks += ["† partial data"] * any(arm.record.partial for arm in comparison.arms)
    figure.supxlabel("; ".join(marks), size=8)
    return figure


def intervals(comparison: Comparison, arms: Sequence[RunGroup]) -> Figure:
    """Draw each arm's mean and 95% interval, the score of each seed, and the published score."""
    figure = Figure((_WIDTH, 0.9 + 0.3 * len(arms)), layout="constrained")
    ax, metric = figure.subplots(), arms[0].metric
    for row, arm in enumerate(arms):
        (mean, low, high, _), style = comparison.estimates[arm], _style(comparison, arm)
        ax.plot(possible(low, high, metric), [row, row], color=style["color"], lw=2)
        ax.plot(arm.test_scores, [row] * len(arm.runs), "|", color=MUTED, ms=10)
        ax.plot(mean, row, **style)
        if (figure_in_paper := published(arm)) is not None:
            ax.plot(figure_in_paper, row, "x", color=ACCENT)
    ax.set_xlabel(f"test {metric}: mean and 95% interval, | each seed, × published")
    _label_rows(ax, list(map(_shown, arms)))
    return figure


def by_feature(comparison: Comparison, arms: Sequence[RunGroup]) -> Figure:
    """Draw each arm's score by the length of the pairs and by their word overlap."""
    figure = _panels(comparison, arms, len(_FEATURES))
    for ax, (feature, (title, form)) in zip(figure.axes, _FEATURES.items(), strict=True):
        bins = breakdown.bins(arms[0].task, arms[0].pairs, arms[0].gold[feature])
        for arm in arms:
            ax.plot([breakdown.score_on(arm, part.rows) for part in bins], ms=4, **_style(comparison, arm))
        ax.set_xticks(range(len(bins)), [f"{x.low:{form}}–{x.high:{form}}\nn = {len(x.rows):,}" for x in bins], size=7)
        ax.set(xlabel=title, ylabel=arms[0].metric)
    return figure


def learning_curves(comparison: Comparison, arms: Sequence[RunGroup]) -> Figure | None:
    """Draw each run's validation score and training loss over the epochs. Return None if no run has a log."""
    keys = f"dev/{arms[0].metric}", "train/loss"
    curves = {key: [(arm, x) for arm in arms for run in arm.runs if len(x := learning_curve(run, key))] for key in keys}
    curves = {key: own for key, own in curves.items() if own}
    if not curves:
        return None
    figure = _panels(comparison, [arm for arm in arms if not arm.record.is_outside], len(curves))
    for ax, (key, own) in zip(figure.axes, curves.items(), strict=True):
        for arm, points in own:
            ax.plot(*points.T, lw=1, ms=3, alpha=0.8, **_style(comparison, arm))
        ax.set(xlabel="epochs", ylabel=key.replace("/", " "), xlim=(0, None))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def against_cost(comparison: Comparison, arms: Sequence[RunGroup]) -> Figure:
    """Draw each arm's score and its interval against each cost. The arms must come from one kind of machine."""
    costs = {
        title: {arm: value for arm in arms if (value := getattr(comparison.costs[arm], name)) is not None}
        for name, title in _COSTS.items()
    }
    costs = {title: own for title, own in costs.items() if own}
    figure = _panels(comparison, arms, len(costs), sharey=True)
    for ax, (title, own) in zip(figure.axes, costs.items(), strict=True):
        for arm, cost in own.items():
            (mean, low, high, _), style = comparison.estimates[arm], _style(comparison, arm)
            ax.plot([cost, cost], possible(low, high, arm.metric), color=style["color"], lw=1)
            ax.plot(cost, mean, **style)
        if 0 < _WIDEST_LINEAR * min(own.values()) < max(own.values()):
            ax.set_xscale("log")
            ax.minorticks_off()
            ax.xaxis.set_major_formatter("{x:,.10g}")  # Matplotlib's own labels are formulas, which `styled` turns off
        else:
            ax.set_xlim(0, 1.1 * max(own.values()) or 1)
        ax.set_xlabel(title)
    figure.axes[0].set_ylabel(f"test {arms[0].metric}")
    return figure


def _panels(comparison: Comparison, arms: Sequence[RunGroup], count: int, sharey: bool = False) -> Figure:
    """Return a figure with a row of empty axes, and a legend of the arms."""
    figure = Figure((_WIDTH, max(2.6, 0.22 * len(arms))), layout="constrained")
    for ax in figure.subplots(1, count, sharey=sharey, squeeze=False)[0]:
        ax.spines[["top", "right"]].set_visible(False)
    lines = [Line2D([], [], ms=4, **_style(comparison, arm)) for arm in arms]
    figure.legend(lines, list(map(_shown, arms)), loc="outside right upper", frameon=False, fontsize=8)
    return figure


def _label_rows(ax: Axes, names: Sequence[str]) -> None:
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.grid(axis="x", color=FAINT, lw=0.4)
    ax.spines[["top", "right"]].set_visible(False)


def _style(comparison: Comparison, arm: RunGroup) -> dict[str, Any]:
    """Return the colour and the marker that an arm's row has in every figure."""
    number = comparison.matchers.index(arm.matcher)
    return {"color": f"C{number}", "marker": _MARKERS[number % len(_MARKERS)]}


def _subtraction(test: Difference) -> str:
    """Return the label "first − second", on two lines if it is long."""
    first, second = (_shown(arm) + " ‡" * (arm.seeds == 1) for arm in (test.first, test.second))
    return f"{first} − {second}" if len(first + second) <= 44 else f"{first}\n− {second}"


def _shown(arm: RunGroup) -> str:
    name = printable(arm.matcher)
    return name if len(name) <= 44 else f"{name[:20]}…{name[-23:]}"
