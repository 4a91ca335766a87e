"""This module draws the figures of an explanation.

Sizes are in inches. A figure grows with its texts, so that the font size stays the same. Long texts are set
more tightly, so that those of 25 words fit the width of a page.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyArrowPatch, Rectangle
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from ..output.console import printable
from ..output.drawing import ACCENT, FAINT, INK, MUTED, styled
from .explanation import Arc, ExplanationRecord, Matrix, Sentence, WordEffects

_CELL, _ARC_LEVEL, _BETWEEN_TEXTS, _MARGIN = 0.26, 0.24, 1.25, 0.15
_SMALLEST_CELL, _MAP_SIDE, _PAGE_WIDTH = 0.155, 3.9, 12.2
_LINE_WIDTH, _LINE_HEIGHT = 9, 0.58
_LONGEST_WORD = 24
_MAPS_IN_OVERVIEW = 3
_BLUE = "#2563a8"


class Panel(NamedTuple):
    """A rectangular part of a figure, with its size and a function that draws it."""

    width: float
    height: float
    draw: Callable[[Callable[..., Axes]], None]
    """Its argument is a function `axes(left, bottom, width, height)`, which creates axes within the panel."""


def overview(explanation: ExplanationRecord) -> Figure:
    """Return one figure with the prediction, the two parses, up to three further heat maps, and the alignment.

    For a matcher that aligns no words, the figure has the prediction and the effect of each word.
    """
    with styled():
        titles = [[_caption(explanation.headline, 12)], [_caption(explanation.summary, 8)]]
        if effects := explanation.effects:
            legend = f"Each number is how far {effects.measured} falls without the word. Blue words support it."
            return _figure([*titles, *_effects(explanation, effects), [_caption(legend, 8)]])
        *maps, alignment = _heat_maps(explanation)
        return _figure([*titles, [_trees(explanation)], *_wrapped([*maps[:_MAPS_IN_OVERVIEW], alignment])])


def trees(explanation: ExplanationRecord) -> Figure:
    """Return a figure of the two texts, with their parses and the links between them, or with their words' effects."""
    with styled():
        return _figure(_effects(explanation, explanation.effects) if explanation.effects else [[_trees(explanation)]])


def heat_maps(explanation: ExplanationRecord) -> list[Figure]:
    """Return a separate figure for each heat map, starting with the alignment."""
    with styled():
        *maps, alignment = _heat_maps(explanation)
        return [_figure([[panel]]) for panel in [alignment, *maps]]


def _figure(rows: Sequence[Sequence[Panel]]) -> Figure:
    """Draw rows of panels from top to bottom, with each row centred."""
    width = max(sum(panel.width for panel in row) for row in rows) + 2 * _MARGIN
    height = sum(max(panel.height for panel in row) for row in rows) + 2 * _MARGIN
    figure, top = Figure((width, height)), height - _MARGIN
    for row in rows:
        left = (width - sum(panel.width for panel in row)) / 2
        for panel in row:

            def axes(x: float, y: float, w: float, h: float, x0: float = left, y0: float = top - panel.height) -> Axes:
                return figure.add_axes(((x0 + x) / width, (y0 + y) / height, w / width, h / height))

            panel.draw(axes)
            left += panel.width
        top -= max(panel.height for panel in row)
    return figure


def _wrapped(panels: Sequence[Panel]) -> list[list[Panel]]:
    """Divide panels into rows that fit the page."""
    rows: list[list[Panel]] = []
    for panel in panels:
        if not rows or sum(x.width for x in [*rows[-1], panel]) > _PAGE_WIDTH:
            rows.append([])
        rows[-1].append(panel)
    return rows


def _caption(text: str, points: float) -> Panel:
    width = _width(printable(text), points)

    def draw(axes: Callable[..., Axes]) -> None:
        ax = axes(0, 0, width, 0.35)
        ax.set_axis_off()
        ax.text(0.5, 0.6, printable(text), ha="center", va="center", size=points)

    return Panel(width, 0.35, draw)


def _effects(it: ExplanationRecord, effects: WordEffects) -> list[list[Panel]]:
    """Return a row for each text, in which the words are shaded by their effects on one common scale."""
    largest = max(abs(effect or 0) for effect in [*effects.a, *effects.b]) or 1
    panels = [_shaded("a", it.a.words, effects.a, largest), _shaded("b", it.b.words, effects.b, largest)]
    return [[panel._replace(width=max(x.width for x in panels))] for panel in panels]  # so that both start at the left


def _shaded(name: str, words: Sequence[str], effects: Sequence[float | None], largest: float) -> Panel:
    """Return a panel with a text's words in wrapped lines, each in a shaded box above its effect."""
    form = "+z.3f" if largest >= 0.01 else "+z.1e"
    numbers = ["" if effect is None else format(effect, form) for effect in effects]
    boxes, left, line = [], 0.0, 0
    for word, number in zip(words, numbers, strict=True):
        size = max(_width(_shown(word), 11), _width(number, 7)) + 0.12
        if left + size > _LINE_WIDTH:
            left, line = 0, line + 1
        boxes.append((left, line * _LINE_HEIGHT, size))
        left += size + 0.03
    indent = 0.25
    width, height = indent + max(x + size for x, _, size in boxes), (line + 1) * _LINE_HEIGHT + 0.15

    def draw(axes: Callable[..., Axes]) -> None:
        ax = axes(0, 0, width, height)
        ax.set(xlim=(-indent, width - indent), ylim=(height - 0.1, -0.1))
        ax.set_axis_off()
        ax.text(-indent, 0.15, name, va="center_baseline", color=MUTED, style="italic")
        for word, number, effect, (x, y, size) in zip(words, numbers, effects, boxes, strict=True):
            share = (effect or 0) / largest
            ax.add_patch(
                Rectangle((x, y), size, 0.3, color=_BLUE if share > 0 else ACCENT, alpha=0.55 * abs(share), lw=0)
            )
            ax.text(x + size / 2, y + 0.15, _shown(word), ha="center", va="center_baseline", size=11)
            ax.text(x + size / 2, y + 0.35, number, ha="center", va="top", size=7, color=MUTED)

    return Panel(width, height, draw)


def _trees(it: ExplanationRecord) -> Panel:
    """Return a panel with one parse above the other, lines between linked words, and marked arcs in colour.

    The marked arcs are the broken ones, which are dashed, or else the matched ones.
    """
    sentences = it.a, it.b
    words = [np.array([_width(_shown(word), 11) for word in s.words]) for s in sentences]
    widths = [np.maximum(side + 0.2, 0.62) for side in words]
    if max(side.sum() for side in widths) > _PAGE_WIDTH:
        widths = [np.maximum(side + 0.1, 0.42) for side in words]
    width = max(side.sum() for side in widths)
    places = [(width - side.sum()) / 2 + side.cumsum() - side / 2 for side in widths]
    levels = [_levels(sentence.arcs) for sentence in sentences]
    above, below = (_ARC_LEVEL * max(side, default=0) + 0.5 for side in levels)
    height, rows = above + _BETWEEN_TEXTS + below + 0.15, (below + _BETWEEN_TEXTS + 0.15, below + 0.15)

    def draw(axes: Callable[..., Axes]) -> None:
        ax = axes(0, 0, width, height)
        ax.set(xlim=(0, width), ylim=(0, height))
        ax.set_axis_off()
        for side, (sentence, outward) in enumerate(zip(sentences, (1, -1), strict=True)):
            _words(ax, sentence, places[side], rows[side], outward)
            marked = it.broken_arcs[side] if it.broken_arcs else [pair[side] for pair in it.matched_arcs]
            for number, (arc, level) in enumerate(zip(sentence.arcs, levels[side], strict=True)):
                line = ("dashed" if it.broken_arcs else "solid") if number in marked else None
                _arc(ax, arc, places[side], rows[side] + 0.3 * outward, level * outward, line)
        scores = np.array(it.alignment)
        strengths = (scores - scores.min()) / (np.ptp(scores) or 1)
        for i, j in it.links:
            ends = [places[0][i], places[1][j]], [rows[0] - 0.14, rows[1] + 0.14]
            ax.plot(*ends, color=_BLUE, alpha=0.2 + 0.8 * strengths[i, j] ** 2, lw=0.6 + 1.6 * strengths[i, j] ** 2)

    return Panel(width, height, draw)


def _words(ax: Axes, sentence: Sentence, places: np.ndarray, row: float, outward: int) -> None:
    for word, tag, x in zip(sentence.words, sentence.tags, places, strict=True):
        ax.text(x, row, _shown(word), ha="center", va="center_baseline", size=11)
        ax.text(x, row + 0.2 * outward, _shown(tag), ha="center", va="center_baseline", size=7, color=MUTED)


def _arc(ax: Axes, arc: Arc, places: np.ndarray, base: float, level: int, line: str | None) -> None:
    """Draw an arc in colour with this style of line or, if that is None, faintly."""
    end, top = places[arc.dependent], base + _ARC_LEVEL * level
    way = np.sign(end - places[arc.head])
    start, bend, rise = places[arc.head] + way * 0.16 / abs(level), way * 0.08, np.sign(level) * 0.08
    corners = [(start, base), (start, top - rise), (start, top), (start + bend, top)]
    corners += [(end - bend, top), (end, top), (end, top - rise), (end, base)]
    codes = [Path.MOVETO, *[Path.LINETO, Path.CURVE3, Path.CURVE3] * 2, Path.LINETO]
    colour, thickness = (ACCENT, 1.4) if line else (FAINT, 0.9)
    arrow = FancyArrowPatch(path=Path(corners, codes), arrowstyle="-|>", mutation_scale=7)
    ax.add_patch(arrow).set(color=colour, lw=thickness, ls=line or "solid")
    style: dict[str, Any] = {"ha": "center", "va": "bottom" if level > 0 else "top", "size": 7}
    ax.text((start + end) / 2, top + rise / 5, _shown(arc.relation), color=ACCENT if line else MUTED, **style)


def _levels(arcs: Sequence[Arc]) -> list[int]:
    """Return the drawing height of each arc, which is one level above the highest shorter arc that it overlaps."""
    spans, levels = [sorted(arc[:2]) for arc in arcs], [0] * len(arcs)
    for number in sorted(range(len(arcs)), key=lambda n: spans[n][1] - spans[n][0]):
        left, right = spans[number]
        levels[number] = 1 + max(level for level, (x, y) in zip(levels, spans, strict=True) if x < right and left < y)
    return levels


def _heat_maps(it: ExplanationRecord) -> list[Panel]:
    """Return a panel for each matrix of the explanation, with the alignment last."""
    panels = [_heat_map(name, matrix, it.a.words, it.b.words) for name, matrix in it.maps.items()]
    if it.arc_alignment and it.arc_alignment[0]:
        names = [[f"{arc.relation} → {s.words[arc.dependent]}" for arc in s.arcs] for s in (it.a, it.b)]
        panels.append(_heat_map("relation affinity", it.arc_alignment, names[0], names[1], it.matched_arcs))
    return [*panels, _heat_map("alignment", it.alignment, it.a.words, it.b.words, it.links)]


def _heat_map(
    title: str, matrix: Matrix, rows: Sequence[str], columns: Sequence[str], marked: Sequence[tuple[int, int]] = ()
) -> Panel:
    rows, columns = [_shown(name) for name in rows], [_shown(name) for name in columns]
    left, under = max(map(_width, rows)) + 0.15, max(map(_width, columns)) * 0.87 + 0.25
    cell = float(np.clip(_MAP_SIDE / max(len(rows), len(columns)), _SMALLEST_CELL, _CELL))
    width, height = cell * len(columns), cell * len(rows)

    def draw(axes: Callable[..., Axes]) -> None:
        ax = axes(left, under, width, height)
        image = ax.imshow(matrix, cmap="Blues", aspect="auto", interpolation="none", label=title)
        ax.set_title(_shown(title, 40), loc="left", color=INK)
        ax.set_yticks(range(len(rows)), rows)
        ax.set_xticks(range(len(columns)), columns, rotation=60, ha="right", va="center", rotation_mode="anchor")
        ax.tick_params(length=0, pad=4)
        for i, j in marked:
            ax.add_patch(Rectangle((j - 0.46, i - 0.46), 0.92, 0.92, fill=False, color=ACCENT, lw=1.4))
        bar = ax.figure.colorbar(image, cax=axes(left + width + 0.07, under, 0.07, height))
        bar.set_ticks(image.get_clim(), labels=[f"{value:.2f}" for value in image.get_clim()], size=7)
        bar.ax.tick_params(length=0, pad=2)

    return Panel(left + max(width + 0.65, _width(_shown(title, 40), 10) + 0.1), under + height + 0.3, draw)


def _shown(word: str, longest: int = _LONGEST_WORD) -> str:
    word = printable(word)
    return word if len(word) <= longest else f"{word[: longest - 1]}…"


def _width(text: str, points: float = 9) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=points), ismath=False)[0] / 72
