"""Scores a fitted matcher, and writes the files that are needed to load its run elsewhere and to compare it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor

from ..data.module import PairDataModule
from ..inference.scoring import score
from ..matcher import Matcher
from ..options.config import Config
from ..output.console import progress
from ..records import Pair, Prediction
from ..runs import FORMAT, Run, identity
from ..runs.caveats import caveats
from ..runs.model_card import model_card
from ..runs.record import Caveat, RunRecord
from ..system.folders import write_json, write_json_lines, write_text
from ..system.hardware import hardware
from ..system.paths import portable
from .fitting import Fitted
from .initial import Parent


def save(
    run: Run, matcher: Matcher, data: PairDataModule, config: Config, fitted: Fitted, parent: Parent | None = None
) -> RunRecord:
    """Score the matcher, and write the run's predictions, schema, test labels and model card.

    Returns:
        The record for `metrics.json`. The caller writes that file last, because it marks the run as finished.
    """
    scored, warnings = _score_splits(run, matcher, data)
    if (fitted.trainer.global_step == 0 or matcher.optimization.lr == 0) and not (parent and parent["head"] == "kept"):
        text = (
            "Warning: the matcher's own layers were never trained, and most matchers start from random weights. "
            "Train for at least one step, with --trainer.max_epochs and --optimizer.lr above 0."
        )
        warnings.append(Caveat(text, "warning"))
    write_json(run.schema_file, {"format": FORMAT, **_portable_schema(run, matcher, data)})
    write_json(run.gold_file, {"format": FORMAT, **gold_columns(data.pairs("test"), data.task.ranks_groups)}, None)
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
        caveats=caveats(data, matcher, parent) + warnings,
        changes=config.changes,
        command=config.command,
        task_json=matcher.schema.task.to_json(),
        main_metric=data.task.main_metric,
        select_by=config.select_by,
        extra_fingerprint=data.extra.fingerprint,
        parent=parent,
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
        parameters=identity.parameters(matcher),
        versions=identity.versions(),
        hardware=hardware(fitted.trainer),
    )
    write_text(run.path / "README.md", model_card(record, matcher.schema))
    return record


def _score_splits(run: Run, matcher: Matcher, data: PairDataModule) -> tuple[dict[str, Any], list[Caveat]]:
    """Score every split except train, and write its predictions. Return the scores and any warnings.

    The validation split comes first, because it may set the threshold with which the other splits are decoded.
    """
    task, warnings = matcher.schema.task, []
    scores: dict[str, Any] = {}
    by_group, statistics = {}, {}
    for name in data.scored_splits:
        pairs = data.pairs(name)
        scored = score(matcher, progress(data.scoring_loader(name), desc=f"Scoring {name}"))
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
    matcher.schema = replace(matcher.schema, task=task)
    return {"scores": scores, "by_group": by_group, "statistics": statistics}, warnings


def _is_constant(probabilities: Tensor, predictions: Sequence[Prediction]) -> bool:
    if "label" in predictions[0]:
        return len({row["label"] for row in predictions}) == 1
    return bool((probabilities - probabilities[0]).abs().max() < 1e-4)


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


def gold_columns(pairs: Sequence[Pair], is_ranking: bool) -> dict[str, list[Any]]:
    """Return the content of `gold.json`: each pair's label, group, length in words and Jaccard word overlap.

    In a ranking task the group is replaced by a number, because it may be the text of the question.
    """
    numbers: dict[str | None, int] = {}
    words = [(set(pair.a.lower().split()), set(pair.b.lower().split())) for pair in pairs]
    return {
        "label": [pair.label for pair in pairs],
        "group": [str(numbers.setdefault(pair.group, len(numbers))) if is_ranking else pair.group for pair in pairs],
        "words": [pair.a.count(" ") + pair.b.count(" ") + 2 for pair in pairs],
        "overlap": [round(len(a & b) / len(a | b), 3) for a, b in words],
    }
