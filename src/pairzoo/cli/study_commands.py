"""The commands that study predictions, and load no model. Each imports its work only when it runs."""

import sys
from pathlib import Path

import click

import pairzoo

from ..errors import require
from ..files import write_text
from ..io.hub import PREFIX
from ..output.console import note
from ..records import Options
from . import printing
from .declaring import Command, flag, option
from .train_commands import config_option
from .use_commands import threshold_option


@click.command(cls=Command)
@click.argument("runs", metavar="[RUN_OR_FOLDER]...", nargs=-1)
@option("baseline", "M", "Test every matcher against M (default: every two matchers).", "arguments")
@option("metric", "X", "Compare by this metric, such as auc, instead of each task's main one.", "arguments")
@click.option("--rename", metavar="A=B", multiple=True, help="Call the row A by the name B. Repeat it for several.")
@flag("challenges", "First score each entailment run on the challenge sets that it has no result for.")
@option("out", "FILE", "Write a .md, .csv, .tex or .html file, or draw the differences as .pdf, .svg or .png.")
@flag("per_run", "Write a CSV row for each run and test metric instead, merged with the rows in FILE.")
def compare(
    runs: list[str], arguments: Options, rename: list[str], challenges: bool, out: str | None, per_run: bool
) -> None:
    """Compare runs, with intervals, significance tests and costs.

    It takes the finished runs in these folders (default: lightning_logs). Runs are averaged only if they differ in
    nothing but their seed or their fold. hf:NAME adds a row for that model, without training. Without --out, the tables
    go to stdout as Markdown.
    """
    from ..analysis import report
    from ..analysis.groups import runs_in
    from ..runs.outputs import output_file

    runs = runs if any(not run.startswith(PREFIX) for run in runs) else [*runs, "lightning_logs"]
    file = output_file(out, [".csv"] if per_run else report.FORMATS, runs_in(runs)) if out else None
    names = [text.rpartition("=") for text in rename]
    require(all(old and new for old, _, new in names), "--rename takes a row's name and a new one, as in isg=ISG.")
    if per_run:
        require(not (names or "metric" in arguments), "--per_run lists every metric under each run's own name.")
        text = report.per_run(runs, challenges, earlier=file)
        write_text(file, text) if file else sys.stdout.write(text)
    else:
        result = pairzoo.compare(runs, rename={old: new for old, _, new in names}, challenges=challenges, **arguments)
        result.save(file) if file else sys.stdout.write(str(result))
    if file:
        note(f"Wrote {file}")


@click.command(cls=Command)
@click.argument("run")
@option("against", "RUN2", "Also show what one run gets right and the other wrong.", "arguments")
@option("by", "COLUMN", "Also score the pairs by a column of your own file.", "arguments")
@option("split", "S", "The split to study (default: test). Use dev while you still change the matcher.", "arguments")
@threshold_option
@option("data", "D", "Where the run's file or folder is now, if it has moved.", "arguments")
@option("out", "FILE", "Write everything to a .html or .md file, or the wrong pairs to a .csv or .jsonl file.")
def errors(run: str, arguments: Options, out: str | None) -> None:
    """Show a run's wrong pairs, and where it goes wrong.

    It gives the scores by class, by length and by any column. RUN may be a folder of folds, which are pooled.
    It reads the run's stored predictions and its data. With --out, stdout shows only the scores.
    """
    from ..analysis.study import FORMATS
    from ..runs.outputs import output_file

    if out is not None:
        output_file(out, FORMATS)  # before the data is read; `save` then knows the inputs too
    study = pairzoo.study_errors(run, **arguments)
    if out:
        study.save(out)
        note(f"Wrote {out}")
    print(study.text(with_pairs=not out))


@click.command(cls=Command, passes="data.")
@click.argument("file")
@option("data", "D", "The data set, file or folder that the predictions are for.", "options")
@option("split", "S", "The split to score (default: test).", "arguments")
@config_option
@option("out", "RUN", "Also keep the test predictions as a run, for `compare` and `errors`.", "arguments")
@option("name", "N", "That run's name in tables (default: its folder's name).", "arguments")
@option("seed", "N", "That run's seed, if you keep several.", "arguments", type=click.IntRange(min=0))
@flag("json", "Print one flat JSON object. A domain's metrics have names such as pearson/headlines.", "output")
def score(file: str, options: Options, config: list[Path], arguments: Options, output: Options) -> None:
    """Compute the official metrics for any system's predictions.

    FILE is a run's predictions.jsonl, or has one score or label per line, in the order of `pairzoo data D --dump test`.
    The organisers' formats of PIT-2015, STS and WikiQA also work, and so does a table of ids and predictions. The
    command takes the --data.* options of `pairzoo train`.
    """
    from ..inference.outside import score_file

    printing.print_metrics(score_file(Path(file).expanduser(), options, config, **arguments), as_json=bool(output))
