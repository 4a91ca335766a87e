"""usage: python -m pairzoo.experiments.results_page [--shared] [RUN_OR_FOLDER]...

Record the given runs, and rewrite the tables and figures of README.md and docs/results.md, and all of
experiments/significance.md. Run this from the checkout's root.

  --shared    the runs shared their machine with other work, so the tables leave out their times
"""

import re
import sys
from pathlib import Path
from statistics import mean

from pairzoo.analysis.groups import find_runs, runs_in
from pairzoo.analysis.published import is_other_system, published_figure
from pairzoo.analysis.statistics import estimate, holm
from pairzoo.analysis.tables import difference_cells
from pairzoo.errors import UserError
from pairzoo.output.markup import markdown_table
from pairzoo.runs.search import searches_beside

from . import zoo_results
from .export_results import export_table
from .recorded import METRICS, Recorded, RecordedGroup
from .study_results import finals, headline_table, record_trials, search_table, study_table
from .syntax_results import draw_gains, strong_control_table, syntax_table

_STATIC_BASELINES = ("treelstm", "infersent", "sse", "decatt", "esim", "esim-tree", "esim-seq-tree", "re2")
_BERT, _MINILM = "encoder=bert-base-uncased", "encoder=all-MiniLM-L6-v2"
_QUESTIONS = {  # for each question, the pairs of systems to compare on every data set that has both
    "Does ISG beat the cross-encoder, which is the same model without the graph?": [("isg", "cross-encoder")],
    "Over BERT-base, does ISG beat the cross-encoder, and does it beat ISG over MiniLM?": [
        (f"isg, {_BERT}", f"cross-encoder, {_BERT}"),
        (f"isg, {_BERT}", "isg"),
    ],
    "Does ISG beat the cross-encoder when both use the `paper` preset?": [
        ("isg, paper, max_epochs=2", "cross-encoder, paper, max_epochs=2")
    ],
    "Does ISG do better on real trees and tags than on random ones?": [("isg", "isg, random_syntax=true")],
    "Does each step from PWIM to mPWIM help: first the deeper network, and then the TreeLSTM?": [
        ("mpwim-seq", "pwim"),
        ("mpwim", "mpwim-seq"),
    ],
    "Does ISG beat mPWIM when each has its default inputs?": [("isg", "mpwim")],
    "Does `aligned-arcs` over MiniLM beat the cross-encoder?": [
        (f"aligned-arcs, {_MINILM}, max_epochs={epochs}", "cross-encoder") for epochs in (2, 4)
    ],
    "Do ISG and mPWIM beat the baselines that have the same inputs?": [
        ("isg", "isg-gcn"),
        *(("mpwim", name) for name in _STATIC_BASELINES),
    ],
}
_INTRODUCTION = """\
# Significance tests

`make results` writes this report from the recorded runs, so do not edit it.
[Benchmarks and results](../docs/results.md) has the scores, their caveats and the conclusions.

Each row is a [paired test](../docs/evaluate.md#compare-runs) of the main metric of `matcher` minus that of `against`.
The p-values are corrected within each table, and the intervals are not. `seeds` is the smaller of the two sides'
numbers of seeds. With one seed, a test shows only whether these two trained models differ, and not whether they would
differ after retraining."""
_BLOCK = re.compile(r"(<!-- results: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def updated(page: str, recorded: Recorded) -> str:
    """Return the page with each of its results tables generated again from the recorded results.

    A table stands between `<!-- results: NAME -->` and `<!-- end -->`. NAME is `headline`, `study`, `search`,
    `syntax`, `strong-control`, `exports` or a data set.
    """
    tables = {
        "headline": headline_table,
        "study": study_table,
        "search": search_table,
        "syntax": syntax_table,
        "strong-control": strong_control_table,
    }

    def table(name: str) -> str:
        if name == "exports":
            return export_table()
        return tables[name](recorded) if name in tables else _scores(recorded, name)

    return _BLOCK.sub(lambda block: f"{block[1]}{table(block[2])}\n{block[3]}", page)


def significance_report(recorded: Recorded) -> str:
    """Return the text of `experiments/significance.md`, which has a table of paired tests under each question."""
    sections = (f"## {question}\n\n{_differences(recorded, names)}" for question, names in _QUESTIONS.items())
    return "\n\n".join([_INTRODUCTION, *sections]) + "\n"


def _scores(recorded: Recorded, data: str) -> str:
    (main, *others), is_timed = METRICS[data], data == zoo_results.DATA
    short_names = {final.commands[0]: final.name for final in finals(recorded, data).values()}
    lines = [
        [
            short_names.get(system.commands[0], system.name),
            system.score_cell(main),
            _published(system, main),
            *(system.score_cell(metric) for metric in others),
            f"{mean(system.values(main, 'dev')):.3f}",
            len(system.commands),
            f"{int(system.rows[0]['train_pairs']):,}{system.partial_mark}",
            *(zoo_results.cost_cells(system) if is_timed else [_minutes(system)]),
        ]
        for system in sorted(recorded.systems(data).values(), key=lambda system: -mean(system.values(main, "dev")))
    ]
    costs = zoo_results.COST_COLUMNS if is_timed else ["minutes"]
    return markdown_table(["matcher", main, "published", *others, "dev", "seeds", "train pairs", *costs], lines)


def _differences(recorded: Recorded, names: list[tuple[str, str]]) -> str:
    pairs = [
        (systems[a], systems[b])
        for systems in map(recorded.systems, METRICS)
        for a, b in names
        if a in systems and b in systems
    ]
    tests = [estimate(a.resampled, b.resampled) for a, b in pairs]
    lines = [
        [a.rows[0]["data"], a.name, b.name, *difference_cells(test, p, digits=3), min(len(a.commands), len(b.commands))]
        for (a, b), test, p in zip(pairs, tests, holm([test.p for test in tests]), strict=True)
    ]
    return markdown_table(["data", "matcher", "against", "difference", "95% interval", "p", "seeds"], lines)


def _published(system: RecordedGroup, metric: str) -> str:
    row = system.rows[0]
    figure = published_figure(row["model"], row["data"], metric, row["encoder"])
    return "" if figure is None or is_other_system(system.changes) else f"{figure:.3f}"


def _minutes(system: RecordedGroup) -> str:
    """Return the mean time in minutes of the runs that had their machine to themselves, or "" if none had."""
    seconds = [float(row["seconds"]) for row in system.rows if row["shared"] != "True"]
    return f"{mean(seconds) / 60:.1f}" if seconds else ""


def main(words: list[str]) -> None:
    recorded, paths = Recorded(), [word for word in words if word != "--shared"]
    recorded.add(find_runs(paths), shared="--shared" in words)
    record_trials(recorded, searches_beside(runs_in(paths)))
    for page in map(Path, ["README.md", "docs/results.md"]):
        page.write_text(updated(page.read_text(encoding="utf-8"), recorded), encoding="utf-8")
    Path("experiments/significance.md").write_text(significance_report(recorded), encoding="utf-8")
    draw_gains(recorded, Path("docs/images/syntax.png"))
    zoo_results.draw_accuracy_against_speed(recorded, Path("docs/images/scitail.png"))


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except UserError as error:
        sys.exit(f"pairzoo: {error}")
