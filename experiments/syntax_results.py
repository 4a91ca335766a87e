"""Builds the tables and the figure of "Does syntax help?" from the recorded results."""

from pathlib import Path
from statistics import mean
from typing import NamedTuple

from matplotlib.figure import Figure

from pairzoo.analysis.statistics import Estimate, estimate
from pairzoo.output.drawing import ACCENT, FAINT, INK, styled, write
from pairzoo.output.markup import markdown_table

from .recorded import Recorded, with_interval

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

_STRONG_ENCODER = "encoder=nli-deberta-v3-xsmall"
_OVER_STRONG_ENCODER = ("cross-encoder", "isg", "aligned-arcs")  # the control comes first
_HARD_SLICES = {"hans": ("subsequence/non-entailment", "constituent/non-entailment")}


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
        cells = [with_interval(x) if x else "not run" for x in row.over_controls]
        if _WITHOUT_SYNTAX[row.matcher] is None:
            cells[0] = "no such control"
        lines.append([row.data, row.matcher, f"{row.score:.3f}", *cells, str(row.seeds)])
    return markdown_table(["data", "matcher", "score", *_CONTROLS, "seeds"], lines)


def strong_control_table(recorded: Recorded) -> str:
    """Return each matcher's score over the NLI encoder, and its paired gain over the cross-encoder."""
    lines = []
    for data, challenge in _SETS:
        systems = recorded.systems(data, challenge).values()
        found = {x.rows[0]["model"]: x for x in systems if _STRONG_ENCODER in x.name}
        if found.keys() >= set(_OVER_STRONG_ENCODER):
            control, *others = groups = [found[name] for name in _OVER_STRONG_ENCODER]
            differences = [with_interval(estimate(x.resampled, control.resampled)) for x in others]
            lines.append([challenge or data, *(f"{x.resampled[:, 0].mean():.3f}" for x in groups), *differences])
            for part in _HARD_SLICES.get(challenge or data, ()):
                scores = (mean(x.values(f"{challenge}/accuracy/{part}")) for x in groups)
                lines.append([f"{challenge}, {part}", *(f"{x:.3f}" for x in scores), *[""] * len(others)])
    return markdown_table(["data", *_OVER_STRONG_ENCODER, *(f"gain of {x}" for x in _OVER_STRONG_ENCODER[1:])], lines)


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
