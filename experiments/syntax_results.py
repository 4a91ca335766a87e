"""Builds the table and the figure of "Does syntax help?" from the recorded results."""

from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from pairzoo.analysis.statistics import Estimate, estimate
from pairzoo.output.drawing import ACCENT, FAINT, INK, styled, write
from pairzoo.output.markup import markdown_table

from .recorded import Recorded

_WITHOUT_SYNTAX = {  # None stands for a matcher that has no version without syntax
    "isg": "cross-encoder",
    "mpwim": "mpwim-seq",
    "aligned-arcs": "aligned-arcs, tree=false",
    "sembert": "cross-encoder",
    "syntax-bert": "cross-encoder",
    "him": "esim",
    "dgem": None,
    "diin": None,
}
_CHALLENGE_SETS = ("hans", "med", "breaking-nli", "glue-ax")
_SETS = [("paws", None), ("sick", None), ("snli", None), *(("snli", name) for name in _CHALLENGE_SETS)]
_CONTROLS = ("gain over no syntax", "gain over random trees")


class Gains(NamedTuple):
    """A matcher's score on one set, and its paired difference from each control, or None if that was not run."""

    data: str
    matcher: str
    score: float
    over_controls: list[Estimate | None]
    seeds: int


def gains(recorded: Recorded) -> list[Gains]:
    """Return a row for each set and matcher that has at least one recorded control."""
    rows = []
    for data, challenge in _SETS:
        systems = recorded.systems(data, challenge)
        for name in (name for name in _WITHOUT_SYNTAX if name in systems):
            own = systems[name]
            controls = [systems.get(x) if x else None for x in (_WITHOUT_SYNTAX[name], f"{name}, random_syntax=true")]
            if any(controls):
                differences = [estimate(own.resampled, x.resampled) if x else None for x in controls]
                seeds = min(len(group.commands) for group in [own, *controls] if group)
                rows.append(Gains(challenge or data, name, own.resampled[:, 0].mean(), differences, seeds))
    return rows


def syntax_table(recorded: Recorded) -> str:
    lines = []
    for row in gains(recorded):
        cells = ["{:+.3f} ({:+.3f} to {:+.3f})".format(*x[:3]) if x else "not run" for x in row.over_controls]
        if _WITHOUT_SYNTAX[row.matcher] is None:
            cells[0] = "no such control"
        lines.append([row.data, row.matcher, f"{row.score:.3f}", *cells, str(row.seeds)])
    return markdown_table(["data", "matcher", "score", *_CONTROLS, "seeds"], lines)


def draw_gains(recorded: Recorded, file: Path) -> None:
    """Draw each gain with its 95% interval, in colour if the interval excludes zero."""
    rows = gains(recorded)
    with styled():
        figure = Figure((8, 0.8 + 0.26 * len(rows)), layout="constrained")
        for column, ax in enumerate(figure.subplots(1, 2, sharex=True, sharey=True)):
            ax.axvline(0, color=FAINT, lw=1)
            for place, row in enumerate(rows):
                if gain := row.over_controls[column]:
                    colour = ACCENT if gain.low > 0 or gain.high < 0 else INK
                    ax.plot([gain.low, gain.high], [place, place], color=colour, lw=1.5)
                    ax.plot(gain.value, place, "o", color=colour, ms=4)
            ax.set_yticks(range(len(rows)), [f"{row.data}: {row.matcher}" for row in rows])
            ax.set(title=_CONTROLS[column], ylim=(len(rows) - 0.5, -0.5))
            ax.spines[["top", "right"]].set_visible(False)
        write(figure, file, "png")
