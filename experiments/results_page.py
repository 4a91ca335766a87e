"""Writes the tables of README.md and docs/results.md from results.csv. Run it from the checkout's root."""

import csv
import re
import shlex
import statistics
from collections import defaultdict
from importlib import resources
from pathlib import Path

from pairzoo.markup import markdown_table

_MAIN_METRICS = ("pearson", "map", "max_f1", "accuracy")
_BY_ACCURACY = ("snli", "quora", "scitail", "probe")
_HEADLINE = ("isg", "cross-encoder", "mpwim")
_BLOCK = re.compile(r"(<!-- results: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)

Row = dict[str, str]


def updated(page: str) -> str:
    """A block names `headline`, or the data sets that it shows."""
    return _BLOCK.sub(lambda block: f"{block[1]}{_table(block[2].split())}\n{block[3]}", page)


def _table(names: list[str]) -> str:
    arms: dict[tuple[str, str], list[Row]] = defaultdict(list)
    results = _read("results.csv")
    for row in results:
        is_shown = row["data"] in names or (
            names == ["headline"] and _system(row) in _HEADLINE and row["data"] != "probe"
        )
        if is_shown and row["metric"] == _main_metric(row["data"], results):
            arms[row["data"], _system(row)].append(row)
    lines = sorted((_line(system, rows) for (_, system), rows in arms.items()), key=lambda x: x[2], reverse=True)
    header = ["data", "matcher", "test", "published", "dev", "seeds", "train pairs", "minutes"]
    return markdown_table(header, sorted(lines, key=lambda line: line[0]))


def _line(system: str, rows: list[Row]) -> list[str]:
    first = rows[0]
    test, dev, seconds = ([float(row[column]) for row in rows] for column in ("value", "dev", "seconds"))
    same = (x for x in _read("published.csv") if all(x[key] == first[key] for key in ("model", "data", "metric")))
    return [
        f"{first['data']}, {first['metric']}",
        system,
        f"{statistics.mean(test):.3f}" + (f" ± {statistics.stdev(test):.3f}" if len(test) > 1 else ""),
        next((row["value"] for row in same if system == first["model"]), ""),
        f"{statistics.mean(dev):.3f}",
        str(len(rows)),
        f"{int(first['train_pairs']):,}" + " (partial)" * (first["partial"] == "True"),
        f"{statistics.mean(seconds) / 60:.1f}",
    ]


def _system(row: Row) -> str:
    """The matcher, with its preset unless that is `small`, and the options that follow the seed."""
    words = shlex.split(row["command"])
    options = words[words.index("--seed") + 2 :]
    changes = [f"{key.partition('.')[2]}={Path(x).name}" for key, x in zip(options[::2], options[1::2], strict=True)]
    return ", ".join([row["model"], *[row["preset"]] * (row["preset"] != "small"), *changes])


def _main_metric(data: str, results: list[Row]) -> str:
    metrics = {row["metric"] for row in results if row["data"] == data}
    return "accuracy" if data in _BY_ACCURACY else next(name for name in _MAIN_METRICS if name in metrics)


def _read(name: str) -> list[Row]:
    return list(csv.DictReader((resources.files("pairzoo.experiments") / name).read_text("utf-8").splitlines()))


if __name__ == "__main__":
    for page in map(Path, ["README.md", "docs/results.md"]):
        page.write_text(updated(page.read_text(encoding="utf-8")), encoding="utf-8")
