"""The commands that load a run, an export or `hf:NAME`, and use it. Each imports its work only when it runs."""

import json
import sys
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

import pairzoo

from ..errors import require
from ..output.console import note, table
from ..records import Options
from . import printing, process
from .declaring import COUNT, Command, flag, number, option, threshold, together

if TYPE_CHECKING:
    from ..inference.predictor import Predictor

_run = click.argument("run")
_finding = together(
    option("model", "FILE", "The code of a matcher that was trained from a file.", "loading"),
    option("parser", "P", "Where the run's spaCy pipeline is now.", "loading"),
    option("vectors", "FILE", "Where the run's vector file is now.", "loading"),
    option("parses", "FILE", "The texts as CoNLL-U, for a run that was trained on such a file.", "loading"),
    flag("allow_changed", "Go on although the parser or the vectors differ from the run's.", "loading"),
    flag("trust_code", "Import any code that the matcher's stored options name.", "loading"),
)
_loading = together(option("device", "D", "cpu (the default), cuda or cuda:1.", "loading"), _finding)
_scoring = together(
    option("batch_size", "N", "The pairs in a batch (default: by their lengths).", "arguments", type=COUNT),
    flag("symmetric", "Average over both orders of the two texts.", "loading"),
    _loading,
)
threshold_option = option(
    "threshold",
    "T",
    "A binary run's threshold, or a target such as precision=0.9 or recall=0.95 (default: the run's own).",
    "arguments",
    type=threshold,
)
_reading = together(
    option("data.sheet", "S", "The sheet of a workbook.", "arguments", key="sheet"),
    option("data.encoding", "E", "The encoding of a text file (default: detected).", "arguments", key="encoding"),
)
_lists = together(
    option("label", "L", "The label whose probability is the score (default: the positive one).", "arguments"),
    option("embedder", "RUN", "The bi-encoder for the shortlist (default: RUN if it is one, or MiniLM).", "arguments"),
    _reading,
    _scoring,
)


@click.command(cls=Command, passes="data.")
@_run
@option("data", "D", "The data set, file or folder to score (default: the run's own data).", "arguments")
@option("split", "S", "The split to score (default: test).", "arguments")
@flag("json", "Print the metrics as one flat JSON object.", "output")
@threshold_option
@_scoring
def evaluate(run: str, arguments: Options, options: Options, output: Options, loading: Options) -> None:
    """Score a trained run on a labelled split of any data.

    Labels are matched to the run's by name. A single unsplit file that the run was not trained on is scored whole. The
    command takes the --data.* options of `pairzoo train`. The result for a challenge set, such as hans, is also kept in
    the run's folder for `pairzoo compare`.
    """
    result = pairzoo.evaluate(_loaded(run, loading, cache_parses=True), options=options, **arguments)
    printing.print_metrics(result, as_json=bool(output))
    if not output and (rows := result.thresholds()):
        print(f"\n{table(['threshold', 'precision', 'recall', 'f1', ''], rows)}")


@click.command(cls=Command)
@_run
@click.argument("file", required=False)
@option("pair", "A B", "Predict for these two texts instead of a file.", nargs=2)
@option("out", "FILE", "Write the input's columns and the answers to a .csv, .parquet or .jsonl file instead.")
@threshold_option
@option("data.columns", "C", "The columns of the texts, as in training.", "arguments", key="columns")
@_reading
@_scoring
def predict(
    run: str, file: str | None, pair: tuple[str, str] | None, out: str | None, arguments: Options, loading: Options
) -> None:
    """Print a trained run's answer for each pair of a file.

    It prints a line of JSON for each row of FILE, in order. If FILE is omitted or is -, it reads standard input. A row
    that cannot be scored gets the key `error`, and a row whose text was truncated gets the key `cut`.
    """
    require(not (pair and (file or out)), "With --pair, leave out FILE and --out.")

    from ..inference import answering
    from ..io.writing import WRITERS

    source = file or "-"
    target = _output(out, WRITERS, loading, run, "/dev/stdin" if source == "-" else source) if out else None
    predictor = _loaded(run, loading)
    if isinstance(arguments.get("threshold"), str):
        from ..inference.thresholds import threshold_for

        arguments["threshold"] = threshold_for(predictor, arguments["threshold"])  # which notes how it chose
    if pair:
        print(json.dumps(answering.answer(predictor, pair, arguments.get("threshold"))))
    elif target:
        answering.write_answers(predictor, source, target, **arguments)
        note(f"Wrote {target}")
    else:
        sys.stdout.writelines(json.dumps(row) + "\n" for row in answering.answers(predictor, source, **arguments))


@click.command(cls=Command)
@_run
@option("queries", "FILE", "The queries.", "arguments", required=True)
@option("candidates", "FILE", "The texts to choose from.", "arguments", required=True)
@option("top_k", "K", "The number of results for each query (default: 10).", "arguments", type=COUNT)
@option("shortlist", "N", "Score a query's N nearest candidates (default: 50, or all if few).", "arguments", type=COUNT)
@option("query_column", "C", "The queries' column in a table, by name or number. + joins several.", "arguments")
@option("candidate_column", "C", "The candidates' column in a table, by name or number. + joins several.", "arguments")
@_lists
def rank(run: str, arguments: Options, loading: Options) -> None:
    """Print the best candidates for each query.

    It prints a line of JSON for each query: {"query", "results": [{"index", "text", "score"}]}. Indices count from 0. A
    FILE has one text a line, or is a table. One of them may be - for standard input.
    """
    require({arguments["queries"], arguments["candidates"]} != {"-"}, "Only one of the lists can be standard input.")
    for row in pairzoo.rank(_loaded(run, loading), **arguments):
        print(json.dumps(row))


@click.command(cls=Command)
@_run
@click.argument("file", default="-")
@option("threshold", "T", "The lowest score of a duplicate, or a target as in predict.", "arguments", type=threshold)
@option(
    "shortlist", "N", "Score the closest pairs, N for each text (default: 3, or all if few).", "arguments", type=COUNT
)
@option("column", "C", "The texts' column in a table, by name or number. + joins several.", "arguments")
@_lists
def dedupe(run: str, file: str, arguments: Options, loading: Options) -> None:
    """Print the clusters of duplicates in a list of texts.

    It prints a line of JSON for each cluster of two or more: {"indices", "texts", "representative"}. Indices count from
    0. FILE has one text a line, or is a table. If FILE is omitted or is -, it reads standard input.
    """
    for cluster in pairzoo.dedupe(_loaded(run, loading), file, **arguments):
        print(json.dumps(cluster))


@click.command(cls=Command, passes="data.")
@_run
@option("out", "DIR", "The folder to write. It must be new or empty.", "arguments", required=True)
@threshold_option
@flag("int8", "Compute with 8-bit weights, which makes a transformer faster and moves its scores.", "arguments")
@option("max_loss", "X", "The largest fall on dev that --int8 may cause (default: 0.005).", "arguments", type=number)
@option("data", "D", "The data on whose dev split that fall is measured (default: the run's own).", "arguments")
@option("format", "F", "onnx, or for sentence-transformers: transformers, or a bi-encoder's embeddings.", "arguments")
@flag("json", "Print what the checks measured as one flat JSON object.", "output")
@_finding
def export(run: str, arguments: Options, options: Options, output: Options, loading: Options) -> None:
    """Write a run as a folder that predicts without torch.

    The commands predict, evaluate, rank and dedupe take that folder in place of the run. It is checked against the run
    first. With --data, the command takes the --data.* options of `pairzoo train`.
    """
    from ..runs.outputs import output_folder

    output_folder(arguments["out"])  # before the run is loaded
    result = pairzoo.export(_loaded(run, loading, cache_parses=True), options=options, **arguments)
    note(f"Wrote {result.path}")
    facts = {name: x for name, x in asdict(result).items() if x is not None} | {"path": str(result.path)}
    print(json.dumps(facts) if output else result.summary())


@click.command(cls=Command)
@_run
@click.argument("a")
@click.argument("b")
@option("out", "FILE", "Write a .html, .png, .svg, .pdf or .json file (default: JSON on stdout).")
@_loading
def explain(run: str, a: str, b: str, out: str | None, loading: Options) -> None:
    """Show the word alignment behind the prediction for A and B.

    For a matcher that aligns no words, such as cross-encoder or hf:NAME, it shows how the prediction changes when each
    word is left out.
    """
    predictor = _loaded(run, loading)

    from ..inference.explanation import FORMATS

    target = _output(out, FORMATS, loading, run) if out else None
    explanation = predictor.explain(a, b)
    if target:
        explanation.save(target)
        note(f"Wrote {out}")
    else:
        print(json.dumps(explanation.to_json()))


def _output(out: str, formats: Collection[str], loading: Options, *inputs: str) -> Path:
    from ..runs.outputs import output_file

    named = [loading[key] for key in ("model", "parser", "vectors", "parses") if key in loading]
    return output_file(out, formats, [*inputs, *named])


def _loaded(run: str, loading: Options, cache_parses: bool = False) -> "Predictor":
    process.prepare_to_load(Path(run).expanduser())
    return pairzoo.load(run, cache_parses=cache_parses, **loading)
