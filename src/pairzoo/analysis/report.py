"""This module holds `pairzoo.compare`, and the result that it returns."""

import os
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..errors import nearest, require
from ..files import PathLike, replacing, write_text
from ..io.hub import PREFIX
from ..output.drawing import styled, write
from ..output.markup import data_frame
from ..runs.outputs import output_file
from ..runs.search import searches_beside
from . import page, plots, tables
from .challenges import score_on_challenge_sets, with_challenges
from .comparison import Comparison
from .groups import RunGroup, find_runs, groups_of, runs_in
from .hub_rows import hub_runs
from .ledger import as_ledger
from .searches import SearchReport, trial_counts

FORMATS = (".md", ".csv", ".tex", ".html", ".pdf", ".svg", ".png")


class Report(Comparison):
    """The result of `pairzoo.compare`. Printing it gives the tables as Markdown."""

    inputs: Sequence[PathLike] = ()
    """The runs that were read, whose data `save` never replaces."""

    @property
    def scores(self) -> list[dict[str, Any]]:
        """A dict for each matcher on each data set, with its `mean`, `sd`, interval from `low` to `high`, and cost."""
        table = tables.score_table(self)
        return [dict(zip(table.header, row, strict=True)) for row in table.rows]

    @property
    def tests(self) -> list[dict[str, Any]]:
        """A dict for each paired test, with the `difference`, its interval, the `corrected_p` and the `verdict`."""
        return [
            {"data": test.first.benchmark, "model": test.first.matcher, "against": test.second.matcher}
            | dict(zip(("difference", "low", "high"), test.estimate, strict=False))
            | {"corrected_p": test.corrected_p, "verdict": test.verdict}
            for test in self.differences
        ]

    def to_pandas(self, table: str = "scores") -> Any:
        """Return `scores` or `tests` as a DataFrame."""
        require(table in ("scores", "tests"), f"to_pandas takes 'scores' or 'tests', not {table!r}.")
        return data_frame(getattr(self, table))

    def save(self, path: PathLike) -> None:
        """Write the tables as `.md`, `.csv`, `.tex` or `.html`, or draw the differences as `.pdf`, `.svg` or `.png`.

        Raises:
            UserError: The suffix is none of these, the file is a run's file or its data, or a figure would be empty.
        """
        file = output_file(path, FORMATS, self.inputs)
        suffix = file.suffix.lower()
        if suffix == ".tex":
            write_text(file, tables.as_latex(self, file.stem))
        elif as_text := {".md": tables.as_markdown, ".csv": tables.as_csv, ".html": page.as_html}.get(suffix):
            write_text(file, as_text(self))
        else:
            with styled(), replacing(file) as draft:
                write(plots.differences(self), draft, suffix[1:])

    def __str__(self) -> str:
        return tables.as_markdown(self)

    _repr_markdown_ = __str__


def compare(
    runs: PathLike | Iterable[PathLike] = "lightning_logs",
    *,
    baseline: str | None = None,
    metric: str | None = None,
    rename: Mapping[str, str] | None = None,
    challenges: bool = False,
) -> Report | SearchReport:
    """Compare finished runs, as the command `pairzoo compare` does.

    Of a search, only the finals are compared. If the folders hold nothing but trials, their dev scores are returned.

    Args:
        runs: A run, a folder with runs below it, or a list of those. `hf:NAME` in that list adds a row for a model from
            the Hub, which is scored on the runs' test pairs without training.
        baseline: The row to test every other against. Without it, every two rows are tested.
        metric: The metric of the tables and the tests. The default is each task's main metric.
        rename: A new name for some of the rows, by their present name or by their name with all changed options.
        challenges: Whether to first score each entailment run on the challenge sets that it has no result for.

    Raises:
        UserError: A folder holds no finished run, or `baseline`, `metric` or a name in `rename` fits no row.
    """
    given = [runs] if isinstance(runs, str | os.PathLike) else list(runs)
    models = [x for x in dict.fromkeys(given) if isinstance(x, str) and x.startswith(PREFIX)]
    folders = [x for x in given if x not in models]
    found, all_runs = find_runs(folders), runs_in(folders)
    if not found and (searches := searches_beside(all_runs)):
        return SearchReport(searches)
    require(bool(found), "Give at least one run to compare.")
    if challenges:
        score_on_challenge_sets(found)
    with ExitStack() as cleanup:
        hub = [x for name in models for x in hub_runs(name, found, Path(cleanup.enter_context(TemporaryDirectory())))]
        report = _report(groups_of(found + hub), baseline, metric, rename or {})
        weakref.finalize(report, cleanup.pop_all().close)  # the report reads the Hub models' runs as long as it lives
    report.inputs, report.trials = all_runs, trial_counts(all_runs)
    return report


def _report(arms: Sequence[RunGroup], baseline: str | None, metric: str | None, rename: Mapping[str, str]) -> Report:
    """Rename the rows, and compare them."""
    short = {arm.full_name: arm.matcher for arm in arms}
    rename = {short.get(old, old): new for old, new in rename.items()}
    baseline = baseline and short.get(baseline, baseline)
    names = sorted({arm.matcher for arm in arms})
    for old in rename:
        require(old in names, f"--rename must name a row, not {old!r}.{nearest(old, names)} Rows: {'; '.join(names)}.")
    for arm in arms:
        arm.matcher = rename.get(arm.matcher, arm.matcher)
    is_distinct = len({(arm.matcher, arm.benchmark) for arm in arms}) == len(arms)
    require(is_distinct, "--rename gives two rows on the same data one name. Give each its own.")
    return Report(arms, baseline and rename.get(baseline, baseline), metric)


def per_run(runs: Iterable[PathLike], challenges: bool = False, earlier: Path | None = None) -> str:
    """Return a CSV row for each run and test metric, merged with those of an `earlier` file. See `compare`."""
    found = find_runs(runs)
    score_on_challenge_sets(found if challenges else [])
    return as_ledger(map(with_challenges, found), earlier)
