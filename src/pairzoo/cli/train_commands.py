"""The commands that train, and those that come before training. Each imports its work only when it runs."""

import json
import shlex
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import click

from ..errors import Interrupted, require
from ..output.console import note, table
from ..records import Options
from . import printing, process
from .declaring import COUNT, Command, chosen_value, flag, option, together, whole_numbers

config_option = click.option(
    "--config",
    metavar="FILE",
    multiple=True,
    type=lambda text: Path(text).expanduser(),
    help="Read options from YAML, such as a run's config.yaml. The command line overrides them.",
)
_run_options = together(
    option(
        "model", "M", "A matcher (see `pairzoo list`) or a .py file. The default, auto, picks a trained one.", "options"
    ),
    option("data", "D", "A data set (see `pairzoo list`), your own file or folder, or a .py file.", "options"),
    option("preset", "P", "paper (the default with a CUDA GPU) or small (the default elsewhere).", "options"),
    option("seed", "N", "The seed of the weights, the batch order and dropout (default: 0).", "options"),
    option("init", "RUN", "Fine-tune a finished run, or hf:NAME. --model is then not needed.", "options"),
    option("select_by", "X", "The dev metric that chooses the checkpoint (default: the main one).", "options"),
    config_option,
    flag("trust_code", "Let a config, a resumed run or a sweep file name code other than Lightning's and pairzoo's."),
)
_seeds_option = option("seeds", "0,1,2", "Train one run with each of these seeds.", type=whole_numbers)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


@click.command(cls=Command, passes="", add_help_option=False)
@_run_options
@_seeds_option
@option("folds", "K", "Cross-validate. The runs of --seeds and --folds go under one folder.", type=COUNT)
@option("out", "DIR", "The run's folder. Repeating the command resumes or skips the run there.", "options")
@option("resume", "RUN", "Continue an interrupted run. No other option is needed.", "options")
@option("wandb", "false", "Log nothing to Weights & Biases, not even offline.", "options")
@flag("print_config", "Print every option's value, and stop.")
@click.option(
    "--help",
    "listed",
    type=click.Choice(["usual", "all"]),
    is_flag=False,
    flag_value="usual",
    help="With --model and --data, also list their usual --model.*, --data.*, --optimizer.*, --trainer.* and --wandb.* "
    "options, or all of them.",
)
def train(
    options: Options,
    config: list[Path],
    trust_code: bool,
    seeds: list[int] | None,
    folds: int | None,
    print_config: bool,
    listed: str | None,
) -> None:
    """Train a matcher, and score it.

    The validation split (dev) chooses the checkpoint, and the test split is scored once.
    """
    if listed:
        print(click.get_current_context().get_help())
        if listed == "usual" and not (options or config):
            return
        options = options if config or "data" in options else {"model": "isg", "data": "probe"} | options

    from ..catalog import is_file
    from ..runs.search import withheld
    from ..training.jobs import stop_with_sweep
    from ..training.request import Request

    stop_with_sweep()
    request = Request.of(options, config, trust_code)  # a wrong name is refused before torch is imported
    process.import_lightning()

    from ..training.api import train_repeatedly
    from ..training.config import resolve
    from ..training.experiment import Experiment
    from ..training.help import option_help
    from ..training.results import closing_report

    if listed:
        print(f"\nThe options of {request.model} on {request.data}, with their defaults:")
        print(option_help(request, everything=listed == "all"))
    elif print_config:
        print(resolve(request).yaml, end="")
    elif seeds or folds:
        from ..analysis.report import compare

        process.tune_for_speed()
        runs = train_repeatedly(options, config, trust_code, seeds, folds)
        print(f"{compare(runs)}\nSaved {len(runs)} runs in {runs[0].path.parent}")
    else:
        process.tune_for_speed()
        experiment = Experiment(resolve(request), every_gpu=True)
        try:
            run = experiment.run()
        except Interrupted as stop:  # a run's config alone never runs code, so the printed command must name it
            code = [f"--{key}={x}" for key, x in {"model": request.model, "data": request.data}.items() if is_file(x)]
            stop.args = (f"{stop} {shlex.join(code + ['--trust_code'] * trust_code)}".rstrip(),)
            raise
        if experiment.is_first_rank:
            trial = f"Saved {run.path}, a trial of a search. Its dev/main is {run.record.main_score('dev'):.4f}."
            print(trial if withheld([run]) else closing_report(run, experiment.data.pairs("test")))


@click.command(cls=Command, passes="")
@_run_options
def prepare(options: Options, config: list[Path], trust_code: bool) -> None:
    """Download and parse all that a run needs, without training.

    It takes the options of `pairzoo train`. With none, it installs only the parser.
    """
    if not (options or config):
        from ..text.pipeline import DEFAULT_PARSER, pipeline_folder

        pipeline_folder(DEFAULT_PARSER)
        note(f"The parser {DEFAULT_PARSER} is ready.")
        return

    from ..training.request import Request

    request = Request.of(options, config, trust_code)

    from ..training.config import resolve
    from ..training.experiment import Experiment

    Experiment(resolve(request)).prepare()
    note("Ready to train.")


@click.command(cls=Command, passes="")
@click.argument("files", metavar="FILE...", nargs=-1)
@option("out", "DIR", "The folder for the runs and their logs (default: lightning_logs/sweeps/NAME).")
@option("gpus", "0,1", "Run trials in parallel, one at a time on each of these GPUs.", type=_names)
@option("count", "N", "Run N trials of each file (default: its run_cap, or its whole grid).", type=COUNT)
@_seeds_option
@option("folds", "K", "Cross-validate each setting.", type=COUNT)
@option("final_seeds", "0,1,2", "Train each file's best setting with these seeds, and compare.", type=whole_numbers)
@option("final_data", "D,E", "Train the finals on these data sets (default: the one searched).", type=_names)
@flag("dry_run", "Check each trial's options, print its command, and stop.")
@_run_options
def sweep(files: list[str], dry_run: bool, **arguments: Any) -> int:
    """Run grid or random sweeps from files in W&B's format, and compare the best of each.

    FILE is a sweep file, or the name of one in experiments/sweeps/. No account is needed, and running the command again
    resumes the sweep. Any option of `pairzoo train` is passed to every trial, and overrides the files. The settings are
    ranked by their validation score, averaged over seeds and folds. Only the finals of --final_seeds are compared on
    the test split. The exit code is 1 if any run failed.
    """
    from ..training import sweeps

    result = sweeps.sweep(files, dry_run=dry_run, **arguments)
    print("\n".join(result.commands) if dry_run else str(result).rstrip("\n"))
    return 1 if result.failed else 0


@click.command(cls=Command, passes="data.")
@click.argument("name", metavar="D", required=False)
@option("data", "D", "The same as D.", "options", hidden=True)
@flag("json", "Print the summary as one JSON object.", "output")
@option("dump", "SPLIT", "Print a split's pairs as JSON Lines. Of one unsplit file, train is all its rows.")
@flag("sentences", "Print each distinct text on its own line, as input for another parser (see --data.parses).")
@config_option
def data(
    name: str | None, options: Options, output: Options, dump: str | None, sentences: bool, config: list[Path]
) -> None:
    """Download, check and summarise a data set, or print its pairs.

    D is a data set (see `pairzoo list`), or your own file or folder. The command takes the --data.* options of
    `pairzoo train`, such as --data.columns, and parses nothing.
    """
    options["data"] = chosen_value("data", [x for x in (name, options.get("data")) if x])

    from .. import catalog
    from ..data.summary import summarise
    from ..inference.run_data import inherited_by
    from ..options import data_source

    module = catalog.data_module(*data_source(options, config))
    module.inherited = inherited_by(config)
    if dump is not None:
        sys.stdout.writelines(json.dumps(pair._asdict()) + "\n" for pair in module.dump(dump))
    elif sentences:
        process.exact_output().writelines(text + "\n" for text in module.texts())
    else:
        print(json.dumps(summarise(module), indent=2) if output else printing.data_summary(summarise(module)))


@click.command(cls=Command)
@flag("json", "Print the report as one JSON object.", "output")
def doctor(output: Options) -> None:
    """Check that this machine can train.

    It checks torch, the GPUs, the parser, W&B and the disks, and downloads nothing.
    The exit code is 2 if training cannot start.
    """
    from ..training import preflight

    report = preflight.doctor()
    print(json.dumps(report) if output else printing.doctor_table(report))
    require(report["ready"], "\n".join(["Training cannot start.", *report["problems"]]))


@click.command("list", cls=Command)
def list_names() -> None:
    """List the matchers, the data sets and the presets.

    A matcher's parameters are those of the presets paper and small, without frozen word vectors.
    """
    from .. import catalog, recipes

    auto = [recipes.AUTO, None, None, "The default: one of these, by the task and the language."]
    families = defaultdict(list, {"trained start": [auto]})
    for name, description in catalog.matchers().items():
        facts = recipes.listed(name)
        row = [name, facts.get("reads"), facts.get("parameters"), description]
        families[facts.get("family") or "other"].append(row)
    first, *others = families
    header = ["reads", "parameters", "description"]
    tables = [table([f"matcher: {x}", *header], families[x]) for x in [first, *sorted(others)]]
    sections = {"data set": catalog.data_sets(), "preset": recipes.PRESETS}
    print("\n\n".join(tables + [table([kind, "description"], entries.items()) for kind, entries in sections.items()]))
