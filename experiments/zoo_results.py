"""Adds each matcher's size and speed to its SciTail score, in the table and in a figure.

`speeds.csv` holds the speeds. `make bench ARGS=zoo` measures them all on one idle machine, so unlike the times of the
recorded runs, they can be compared with each other.
"""

import csv
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from matplotlib.figure import Figure

from pairzoo import recipes
from pairzoo.files import write_text
from pairzoo.output.drawing import ACCENT, INK, styled, write
from pairzoo.output.markup import csv_table

from .recorded import Recorded, RecordedGroup

DATA = "scitail"
COST_COLUMNS = ("parameters", "training minutes", "pairs/s")

_FILE = Path(str(resources.files("pairzoo.experiments"))) / "speeds.csv"
_SIDES = [
    ((4, 0), "left", "center"),
    ((-4, 0), "right", "center"),
    ((2, -3), "left", "top"),
    ((0, 3), "center", "bottom"),
]


class Speed(NamedTuple):
    """A matcher's number of parameters, and its pairs per second in training and in prediction."""

    parameters: int
    training: float
    prediction: float


def store_speeds(speeds: Mapping[str, Speed]) -> None:
    rows = ([name, x.parameters, f"{x.training:.1f}", f"{x.prediction:.1f}"] for name, x in sorted(speeds.items()))
    write_text(_FILE, csv_table(["model", *Speed._fields], rows))


def stored_speeds() -> dict[str, Speed]:
    _, *rows = csv.reader(_FILE.read_text("utf-8").splitlines())
    return {name: Speed(int(size), float(training), float(prediction)) for name, size, training, prediction in rows}


def cost_cells(system: RecordedGroup) -> list[str]:
    """Return a system's cells under `COST_COLUMNS`. They are empty unless it is a timed matcher's `small` recipe."""
    if (speed := stored_speeds().get(system.name)) is None:
        return [""] * len(COST_COLUMNS)
    epochs = recipes.options(system.name, DATA, "small")["trainer.max_epochs"]
    minutes = epochs * int(system.rows[0]["train_pairs"]) / speed.training / 60
    return [f"{speed.parameters:,}", f"{minutes:.1f}", f"{speed.prediction:,.0f}"]


def draw_accuracy_against_speed(recorded: Recorded, file: Path) -> None:
    """Draw each matcher's test accuracy against its prediction speed, in colour if it reads a parse tree."""
    systems = recorded.systems(DATA)
    places = {
        name: (speed.prediction, mean(systems[name].values("accuracy")))
        for name, speed in stored_speeds().items()
        if name in systems
    }
    with styled():
        figure = Figure((8, 5.5), layout="constrained")
        ax = figure.subplots()
        for name, (x, y) in places.items():
            reads = recipes.listed(name).get("reads") or ""
            ax.plot(x, y, "o", color=ACCENT if "tree" in reads or "arcs" in reads else INK, ms=4)
        ax.set(xscale="log", xlabel="predicted pairs/s, from parsed texts", ylabel="test accuracy on SciTail")
        ax.margins(x=0.1)  # room for the names
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.spines[["top", "right"]].set_visible(False)
        _label(figure, places)
        write(figure, file, "png")


def _label(figure: Figure, places: Mapping[str, tuple[float, float]]) -> None:
    """Write each name on the first side of its point where it covers the fewest points and earlier names."""
    (ax,) = figure.axes
    figure.draw_without_rendering()
    taken = [point.get_window_extent() for point in ax.lines]
    for name, place in places.items():
        labels = [ax.annotate(name, place, at, textcoords="offset points", ha=x, va=y, size=8) for at, x, y in _SIDES]
        best = min(labels, key=lambda label: label.get_window_extent().count_overlaps(taken))
        taken.append(best.get_window_extent())
        for label in set(labels) - {best}:
            label.remove()
