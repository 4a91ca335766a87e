"""Matplotlib with one style, for figures in which users' text stays text."""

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
    "text.parse_math": False,  # a $ is a dollar
    "text.usetex": False,
    "axes.edgecolor": FAINT,
    "axes.titlesize": 10,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "svg.fonttype": "none",  # the browser's fonts have the scripts that Matplotlib's lack
    "pdf.fonttype": 42,
}
_LOCK = threading.RLock()  # Matplotlib's settings are global
_MAX_PIXELS = 8000


@contextmanager
def styled() -> Iterator[None]:
    with _LOCK, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def write(figure: Figure, target: Any, kind: str) -> None:
    with styled():
        figure.savefig(target, format=kind, dpi=min(200, _MAX_PIXELS / max(figure.get_size_inches())))


def svg(figure: Figure) -> str:
    """To stand inside a page."""
    text = io.StringIO()
    write(figure, text, "svg")
    drawing = text.getvalue()[text.getvalue().index("<svg") :]
    return re.sub(r"<metadata>.*?</metadata>|<style.*?</style>", "", drawing, count=2, flags=re.DOTALL)
