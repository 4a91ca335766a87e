"""usage: python -m pairzoo.experiments.results_page [RUN_OR_FOLDER]...

Records these runs, and rewrites the tables of README.md and docs/results.md. Run it from the checkout's root.
"""

import re
import sys
from pathlib import Path
from statistics import mean, stdev

from pairzoo.comparing.arms import find_runs
from pairzoo.comparing.published import published_figure
from pairzoo.comparing.statistics import estimate, holm
from pairzoo.errors import UserError
from pairzoo.markup import markdown_table

from .recorded import Recorded, System

METRICS = {  # the one that dev selects on, and a second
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
_HEADLINE = ("isg", "cross-encoder", "mpwim")
_TESTED = [("isg", "cross-encoder"), ("isg", "mpwim"), ("mpwim", "mpwim-seq"), ("mpwim-seq", "pwim")]
_BLOCK = re.compile(r"(<!-- results: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def updated(page: str, recorded: Recorded) -> str:
    """A block names `headline`, `differences`, or a data set."""

    def table(name: str) -> str:
        across_data = {"headline": _headline, "differences": _differences}
        return across_data[name](recorded) if name in across_data else _scores(recorded, name)

    return _BLOCK.sub(lambda block: f"{block[1]}{table(block[2])}\n{block[3]}", page)


def _headline(recorded: Recorded) -> str:
    lines = []
    for data, (metric, *_) in METRICS.items():
        systems = recorded.systems(data)
        if data != "probe" and systems.keys() >= set(_HEADLINE):
            mpwim, scores = systems["mpwim"], [_score(systems[name], metric) for name in _HEADLINE]
            lines.append([data + _partial(mpwim), metric, *scores, _published(mpwim, metric)])
    return markdown_table(["data", "metric", *_HEADLINE, "mpwim, published"], lines)


def _scores(recorded: Recorded, data: str) -> str:
    main, *others = METRICS[data]
    lines = [
        [
            system.name,
            _score(system, main),
            _published(system, main),
            *(_score(system, metric) for metric in others),
            f"{mean(system.values(main, 'dev')):.3f}",
            len(system.commands),
            f"{int(system.rows[0]['train_pairs']):,}{_partial(system)}",
            f"{mean(system.values(main, 'seconds')) / 60:.1f}",
        ]
        for system in sorted(recorded.systems(data).values(), key=lambda system: -mean(system.values(main, "dev")))
    ]
    return markdown_table(["matcher", main, "published", *others, "dev", "seeds", "train pairs", "minutes"], lines)


def _differences(recorded: Recorded) -> str:
    lines = []
    for data in METRICS:
        systems = recorded.systems(data)
        pairs = [(systems[a], systems[b]) for a, b in _TESTED if a in systems and b in systems]
        tests = [estimate(recorded.resampled(a), recorded.resampled(b)) for a, b in pairs]
        lines += [
            [
                data,
                a.name,
                b.name,
                f"{test.value:+.3f}",
                f"{test.low:+.3f} to {test.high:+.3f}",
                f"{p:.3f}" if p >= 0.001 else "under 0.001",
                "yes" if min(len(a.commands), len(b.commands)) > 1 else "no",
            ]
            for (a, b), test, p in zip(pairs, tests, holm([test.p for test in tests]), strict=True)
        ]
    return markdown_table(["data", "matcher", "against", "difference", "95% interval", "p", "counts seeds"], lines)


def _score(system: System, metric: str) -> str:
    values = system.values(metric)
    return f"{mean(values):.3f}" + (f" ± {stdev(values):.3f}" if len(values) > 1 else "")


def _published(system: System, metric: str) -> str:
    """Empty for a changed recipe, whose name goes on after the matcher's and the preset's."""
    figure = published_figure(system.name.removesuffix(", paper"), system.rows[0]["data"], metric)
    return "" if figure is None else f"{figure:.3f}"


def _partial(system: System) -> str:
    return " (partial)" * (system.rows[0]["partial"] == "True")


def main(folders: list[str]) -> None:
    recorded = Recorded()
    recorded.add(find_runs(folders))
    for page in map(Path, ["README.md", "docs/results.md"]):
        page.write_text(updated(page.read_text(encoding="utf-8"), recorded), encoding="utf-8")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except UserError as error:
        sys.exit(f"pairzoo: {error}")
