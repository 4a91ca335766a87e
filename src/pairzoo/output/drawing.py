"""Gives all Matplotlib figures one style, in which the user's text is never interpreted as maths or TeX."""

import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

INK, MUTED, FAINT, ACCENT = "#1f2933", "#66717e", "#b9c0c8", "#c2410c"

_STYLE: Any = {
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,  # a $ is a dollar sign, and does not start a formula
    "text.usetex": False,
    "axes.edgecolor": FAINT,
    "axes.titlesize": 10,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "svg.fonttype": "none",  # leave text to the browser, whose fonts cover more writing systems
    "pdf.fonttype": 42,
}
_LOCK = threading.RLock()  # Matplotlib's settings are global
_MAX_PIXELS = 8000
_SMALLEST_SCALE = 0.75


@contextmanager
def styled() -> Iterator[None]:
    """Apply the shared style, and hide warnings about missing glyphs. Only one thread draws at a time."""
    with _LOCK, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def write(figure: Figure, target: Any, kind: str) -> None:
    """Save a figure to a path or a file object. `kind` is the format, such as `png`."""
    with styled():
        figure.savefig(target, format=kind, dpi=min(200, _MAX_PIXELS / max(figure.get_size_inches())))


def svg(figure: Figure) -> str:
    """Return a figure as an `<svg>` element that can be placed inside an HTML page.

    The page may shrink it to fit, but only as far as its text stays legible.
    """
    text = io.StringIO()
    write(figure, text, "svg")
    drawing = text.getvalue()[text.getvalue().index("<svg") :]
    drawing = drawing.replace("<svg", f'<svg style="min-width: {_SMALLEST_SCALE * figure.get_figwidth():.2f}in"', 1)
    return re.sub(r"<metadata>.*?</metadata>|<style.*?</style>", "", drawing, count=2, flags=re.DOTALL)
