"""Writes the tables of README.md and docs/results.md from the CSV files here. Run it from the checkout's root."""

import csv
import re
import shlex
import statistics
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from pairzoo.comparing.published import published_figure
from pairzoo.markup import markdown_table

_FOLDER = Path(__file__).parent
_HEADLINE = ("isg", "cross-encoder", "mpwim")
_METRICS = {  # the one that dev selects on, and a second
    "sick": ("pearson", "spearman"),
    "sts2014": ("pearson", "spearman"),
    "wikiqa": ("map", "mrr"),
    "trecqa": ("map", "mrr"),
    "pit2015": ("max_f1", "f1"),
    "twitter": ("max_f1", "f1"),
    "scitail": ("accuracy", "f1"),
    "quora": ("accuracy", "f1"),
    "snli": ("accuracy",),
    "probe": ("accuracy", "hard/accuracy"),
}
_BLOCK = re.compile(r"(<!-- results: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)

Row = dict[str, str]


@dataclass
class System:
    """The rows of runs that differ in their seed alone."""

    data: str
    name: str
    rows: list[Row]

    def values(self, column: str = "value", metric: str | None = None) -> list[float]:
        return [float(row[column]) for row in self.rows if row["metric"] == (metric or _METRICS[self.data][0])]

    def mean(self, column: str = "value") -> float:
        return statistics.mean(self.values(column))

    def score(self, metric: str | None = None) -> str:
        values = self.values(metric=metric)
        return f"{statistics.mean(values):.3f}" + (f" ± {statistics.stdev(values):.3f}" if len(values) > 1 else "")

    @property
    def published(self) -> str:
        """Empty for a changed recipe, whose name is longer than the matcher's."""
        figure = published_figure(self.name, self.data, _METRICS[self.data][0])
        return "" if figure is None else f"{figure:.3f}"

    @property
    def partial(self) -> str:
        return " (partial)" * (self.rows[0]["partial"] == "True")


def updated(page: str) -> str:
    """A block names `headline`, `differences`, or a data set."""
    tables = {"headline": _headline, "differences": _differences}
    return _BLOCK.sub(lambda x: f"{x[1]}{tables[x[2]]() if x[2] in tables else _scores(x[2])}\n{x[3]}", page)


def read(name: str) -> list[Row]:
    return list(csv.DictReader((_FOLDER / name).read_text("utf-8").splitlines()))


def systems(data: str) -> list[System]:
    """In the order of their dev scores."""
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in read("results.csv"):
        if row["data"] == data:
            rows[_name(row)].append(row)
    return sorted((System(data, *item) for item in rows.items()), key=lambda system: -system.mean("dev"))


def comparisons() -> list[tuple[str, Row]]:
    """Each row of `comparisons/<data>.<baseline>.csv`, with that baseline."""
    files = sorted((_FOLDER / "comparisons").glob("*.csv"))
    return [(file.stem.partition(".")[2], row) for file in files for row in read(f"comparisons/{file.name}")]


def _headline() -> str:
    lines = []
    for data, (metric, *_) in _METRICS.items():
        found = {system.name: system for system in systems(data)}
        if data != "probe" and found.keys() >= set(_HEADLINE):
            mpwim, scores = found["mpwim"], [found[name].score() for name in _HEADLINE]
            lines.append([data + mpwim.partial, metric, *scores, mpwim.published])
    return markdown_table(["data", "metric", *_HEADLINE, "mpwim, published"], lines)


def _scores(data: str) -> str:
    main, *others = _METRICS[data]
    lines = [
        [
            system.name,
            system.score(),
            system.published,
            *map(system.score, others),
            f"{system.mean('dev'):.3f}",
            len(system.values()),
            f"{int(system.mean('train_pairs')):,}{system.partial}",
            f"{system.mean('seconds') / 60:.1f}",
        ]
        for system in systems(data)
    ]
    return markdown_table(["matcher", main, "published", *others, "dev", "seeds", "train pairs", "minutes"], lines)


def _differences() -> str:
    lines = [
        [
            row["data"],
            row["model"],
            baseline,
            f"{float(row['difference']):+.3f}",
            f"{float(row['difference_low']):+.3f} to {float(row['difference_high']):+.3f}",
            f"{p:.3f}" if (p := float(row["corrected_p"])) >= 0.001 else "under 0.001",
            "no" if "seed variation unknown" in row["verdict"] else "yes",
        ]
        for baseline, row in comparisons()
        if row["difference"]
    ]
    return markdown_table(["data", "matcher", "against", "difference", "95% interval", "p", "counts seeds"], lines)


def _name(row: Row) -> str:
    """The matcher, with its preset unless that is `small`, and the options that follow the seed."""
    words = shlex.split(row["command"])
    options = words[words.index("--seed") + 2 :]
    changes = [f"{key.partition('.')[2]}={Path(x).name}" for key, x in zip(options[::2], options[1::2], strict=True)]
    return ", ".join([row["model"], *[row["preset"]] * (row["preset"] != "small"), *changes])


if __name__ == "__main__":
    for page in map(Path, ["README.md", "docs/results.md"]):
        page.write_text(updated(page.read_text(encoding="utf-8")), encoding="utf-8")
