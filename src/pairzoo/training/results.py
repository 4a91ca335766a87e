"""Scores a fitted matcher, writes the files that are needed to load and compare its run, and reports on it."""

import importlib.metadata
import importlib.util
import platform
import textwrap
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__, recipes
from ..data.module import PairDataModule
from ..data.overlap import among
from ..files import write_json, write_json_lines, write_text
from ..inference.torch_backend import TorchBackend
from ..matcher import Matcher
from ..output.console import printable, table
from ..records import Pair, Prediction
from ..runs import FORMAT, Run
from ..runs.model_card import model_card
from ..runs.paths import portable
from ..runs.record import Caveat, RunRecord
from ..tasks import Task
from ..tasks.task import resampled_scores
from ..tasks.trivial import shortfall, trivial_answer
from .config import Config
from .devices import hardware
from .fitting import Fitted
from .initial import Parent

_EXAMPLES = 4


def save(
    run: Run, matcher: Matcher, data: PairDataModule, config: Config, fitted: Fitted, parent: Parent | None = None
) -> RunRecord:
    """Score the matcher, and write the run's predictions, schema, test labels and model card.

    Returns:
        The record for `metrics.json`. The caller writes that file last, because it marks the run as finished.
    """
    scored, warnings = _score_splits(run, matcher, data)
    if (fitted.trainer.global_step == 0 or matcher.optimization.lr == 0) and not matcher.has_trained_scores:
        text = (
            "Warning: the matcher's own layers were never trained, and most matchers start from random weights. "
            "Train for at least one step, with --trainer.max_epochs and --optimizer.lr above 0."
        )
        warnings.append(Caveat(text, "warning"))
    if fitted.best_epoch == 0 < fitted.trainer.global_step:
        warnings.append(
            Caveat("Training did not improve the dev score, so the run keeps its start's weights.", "start")
        )
    write_json(run.schema_file, {"format": FORMAT, **_portable_schema(run, matcher, data)})
    run.write_gold(data.pairs("test"), data.task.ranks_groups, data.pairs("dev"))
    run.write_hashes(trained=data.trained, inherited=data.inherited)
    record = RunRecord(
        model=config.model_name,
        data=data.name,
        preset=config.preset,
        seed=config.seed,
        encoder=matcher.word_encoder.name if matcher.word_encoder else None,
        pairs={name: len(dataset) for name, dataset in data.datasets.items()},
        **scored,
        partial=bool(data.partial_splits()),
        synthetic=data.synthetic,
        caveats=caveats(data, matcher, config, parent) + warnings,
        changes=config.changes,
        command=config.command,
        task_json=matcher.schema.task.to_json(),
        main_metric=data.task.main_metric,
        select_by=config.select_by,
        extra_fingerprint=data.extra.fingerprint,
        parent=parent,
        text_columns=data.text_columns,
        best_epoch=fitted.best_epoch,
        epochs=fitted.trainer.current_epoch,
        is_public=data.is_public,
        group_name=data.group_name,
        parser=data.parser.identity,
        vector_coverage=data.coverage,
        data_fingerprint=data.fingerprint,
        full_sizes=data.partial_splits(),
        dropped={name: dict(split.dropped) for name, split in data.splits().items()},
        cut={name: int(dataset.is_cut.sum()) for name, dataset in data.datasets.items()},
        parameters=parameters(matcher),
        versions=_versions(),
        hardware=hardware(fitted.trainer),
        fit_memory_mb=fitted.memory_mb,
    )
    write_text(run.path / "README.md", model_card(record, matcher.schema))
    return record


def _score_splits(run: Run, matcher: Matcher, data: PairDataModule) -> tuple[dict[str, Any], list[Caveat]]:
    """Score every split except train, and write its predictions. Return the scores, the speed and any warnings.

    The validation split comes first, because it may set the threshold with which the other splits are decoded.
    """
    task, warnings = matcher.schema.task, []
    scores: dict[str, Any] = {}
    by_group, statistics, seconds = {}, {}, 0.0
    for name in data.scored_splits:
        pairs, started = data.pairs(name), time.perf_counter()
        scored = TorchBackend(matcher).scored(data.datasets[name], title=f"Scoring {name}")
        seconds += time.perf_counter() - started
        if name == "dev":
            task = task.calibrated(pairs, scored.probabilities)
        predictions = task.decode(scored.probabilities)
        rows = ({"id": pair.id, **row} for pair, row in zip(pairs, predictions, strict=True))
        write_json_lines(run.predictions_file(name), rows)
        scores[name], statistics[name] = task.metrics(pairs, predictions), scored.statistics
        if data.group_name:
            by_group[name] = task.metrics_by_group(pairs, predictions)
        if name == "test" and len(pairs) > 1 and _is_constant(scored.probabilities, predictions):
            text = (
                "Warning: the matcher predicts one value for every test pair, so it has learned nothing of use. "
                "Try another --optimizer.lr, or more data."
            )
            warnings.append(Caveat(text, "warning"))
        if name == "test" and len(pairs) > 1 and len({pair.label for pair in pairs}) == 1:
            warnings.append(
                Caveat("Warning: every test pair has the same label, so the scores mean little.", "warning")
            )
        if name == "test":
            warnings += [Caveat(text, "warning") for text in task.warnings(pairs, predictions)]
            warnings += _against_trivial(task, pairs, predictions)
    matcher.schema = replace(matcher.schema, task=task)
    speed = round(sum(len(data.pairs(name)) for name in scores) / seconds, 2)
    return {"scores": scores, "by_group": by_group, "statistics": statistics, "pairs_per_second": speed}, warnings


def _against_trivial(task: Task, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> list[Caveat]:
    """Return a warning unless the predictions are detectably better than the trivial answer, by the main metric."""
    metric = task.main_metric
    trivial = trivial_answer(task, pairs, metric)
    own, floor = resampled_scores(task, pairs, [predictions], metric)[0], trivial.resampled(metric)
    if not (verdict := shortfall(own, floor, metric)):
        return []
    text = (
        f"Warning: on the {len(pairs):,} test pairs, the matcher is {verdict} than the trivial answer, {trivial.name}: "
        f"its {metric} is {own[0]:.3f} against {floor[0]:.3f}."
    )
    return [Caveat(text, "trivial")]


def _is_constant(probabilities: np.ndarray, predictions: Sequence[Prediction]) -> bool:
    if "label" in predictions[0]:
        return len({row["label"] for row in predictions}) == 1
    return bool(np.abs(probabilities - probabilities[0]).max() < 1e-4)


def _portable_schema(run: Run, matcher: Matcher, data: PairDataModule) -> dict[str, Any]:
    """Return the content of `schema.json`, and save the encoder's files in the run.

    The parser and frozen word vectors are too large to copy, so only their names and fingerprints are stored.
    """
    folder = Path(data.parser_name)
    encoder = matcher.word_encoder
    outside = {
        "parser": str(folder.absolute()) if folder.is_dir() else data.parser_name,
        "parser_fingerprint": data.parser.fingerprint,
        "encoder": encoder.save(run.encoder_folder) if encoder else None,
    }
    return matcher.schema.to_json() | portable(outside, run.path)


def caveats(data: PairDataModule, matcher: Matcher, config: Config, parent: Parent | None = None) -> list[Caveat]:
    """Return the caveats that follow from the data and the matcher, and so are known before training."""
    found = [Caveat(f"{data.name} is synthetic: generated from a grammar.", "synthetic")] if data.synthetic else []
    found += [
        Caveat(f"Partial data: {name} has {len(data.pairs(name)):,} pairs, not the full {size:,}.", "partial")
        for name, size in data.partial_splits().items()
    ]
    if sampled := data.sampling_caveat:
        found.append(Caveat(sampled, "sampled"))
    if data.random_syntax:
        found.append(Caveat("A control: the trees, tags and entity types are random.", "control"))
    if (lists := data.candidate_lists) and lists.unused:
        text = f"The ranking loss leaves out {lists.unused:,} training pairs: their question has one label only."
        found.append(Caveat(text))
    found += [Caveat(text, "extra") for text in data.extra.notes]
    if (start := recipes.start(config.model)) and "model.encoder" not in config.changes:
        found.append(Caveat(f"It starts from {config.model_options['encoder']}, {start}", "start"))
    if parent:
        trained = f", {parent['model']} trained on {parent['data']}" if parent["data"] else ""
        found.append(Caveat(f"Fine-tuned from {parent['source']}{trained}.", "parent"))
        if parent["fingerprint"] and not data.inherited:
            text = f"Warning: the pairs that {parent['source']} was trained on are unknown, so some may be scored here."
            found.append(Caveat(text, "warning"))
    for name in data.scored_splits:
        if seen := len(among(data.pairs(name), data.trained)):
            text = f"The protocol of {data.name} keeps {seen:,} {name} pair(s) that were also trained on."
            found.append(Caveat(text, "overlap"))
    found += [Caveat(text, "warning") for text in data.language_warnings]
    found += [Caveat(text, "warning") for text in (matcher.word_encoder.caveats if matcher.word_encoder else ())]
    found += [Caveat(text, "stand-in") for text in matcher.stand_ins]
    encoder = matcher.word_encoder.name if matcher.word_encoder else ""
    return found + [Caveat(text, "seen") for text in data.encoder_caveats(encoder)]


def closing_report(run: Run, test: Sequence[Pair]) -> str:
    """Return the run's caveats, its scores beside the trivial answer's, and example predictions for `test`."""
    record = run.record
    metrics = list(record.scores["test"])
    title = (
        f"{record.model} on {record.data}, preset {record.preset}, seed {record.seed}: "
        f"epoch {record.best_epoch}, chosen by {record.selected_on}"
    )
    trivial = trivial_answer(record.task, test, record.main_metric)
    rows = [[split, record.pairs[split], *scores.values()] for split, scores in record.scores.items()]
    rows.insert(2, [f"test, {trivial.name}", len(test), *map(trivial.metrics.get, metrics)])
    parts = [
        "\n".join(map(printable, [title, *record.caveats])),
        table(["split", "pairs", *metrics], rows),
    ]
    if by_group := [
        [split, group, *values.values()]
        for split, groups in record.by_group.items()
        for group, values in groups.items()
        if split != "dev"
    ]:
        parts.append(table(["split", record.group_name or "", *metrics], by_group))
    return "\n\n".join([*parts, _examples(run, test), f"Saved in {run.path} after {record.seconds:.0f} s"])


def _examples(run: Run, test: Sequence[Pair]) -> str:
    """Format a few test predictions. They are evenly spaced through the split, not picked for being right."""
    predictions, task = run.predictions(), run.record.task
    threshold = task.decision_threshold
    rule = f" ({task.positive} if its probability reaches the threshold {threshold:.4g})" if task.positive else ""
    lines = [f"Example test predictions:{rule}"]
    for row in sorted({(len(test) - 1) * step // (_EXAMPLES - 1) for step in range(_EXAMPLES)}):
        pair = test[row]
        lines += [
            f"  a: {textwrap.shorten(pair.a, 200)}",
            f"  b: {textwrap.shorten(pair.b, 200)}",
            f"     predicted {task.format_prediction(predictions[row])}, gold {pair.label}",
        ]
    return "\n".join(map(printable, lines))


def parameters(matcher: Matcher) -> int:
    return sum(parameter.numel() for parameter in matcher.parameters())


def _versions() -> dict[str, str]:
    """Return the versions of the libraries. spaCy may be absent, because a run on CoNLL-U parses does not need it."""
    packages = ("torch", "lightning", "transformers", "torch-geometric", "spacy")
    installed = [name for name in packages if importlib.util.find_spec(name.replace("-", "_"))]
    versions = {name: importlib.metadata.version(name) for name in installed}
    return {"pairzoo": __version__, "python": platform.python_version(), **versions}
