"""Keeps the test predictions of a system from outside pairzoo as a run, for `pairzoo score --out`."""

from collections.abc import Sequence
from pathlib import Path

from .. import __version__
from ..data.module import PairDataModule
from ..errors import require
from ..options import catalog
from ..options.config import typed_options
from ..records import Prediction
from ..runs import FORMAT, Run
from ..runs.config import Options, without_runtime_options
from ..runs.record import Caveat, RunRecord
from ..system.folders import write_json, write_json_lines
from .results import gold_columns

# A config of another run may set these, but they say nothing about this system.
_OF_TRAINING = (
    "batch_size max_words parser parses arcs random_syntax ranking_negatives weight_classes extra_train".split()
)


def keep_predictions(
    folder: Path,
    data: PairDataModule,
    source: str,
    options: Options,
    predictions: Sequence[Prediction],
    name: str | None = None,
    seed: int = 0,
) -> Run:
    """Write a run that has test predictions and their scores, but no model.

    Args:
        folder: The run's folder, which must be new or empty.
        data: The data module, which was built from `source` and `options`.
        source: The data's name or path.
        options: The data module's arguments.
        predictions: A prediction for each test pair, in order.
        name: The system's name in tables. The default is the folder's name.
        seed: Tells apart several runs of one system.
    """
    run, task, pairs, name = Run(folder), data.task, data.pairs("test"), name or folder.absolute().name
    require(not folder.exists() or not any(folder.iterdir()), f"{folder} is not empty. Choose another --out.")
    scores = task.metrics(pairs, predictions)
    require(task.main_metric in scores, f"Runs on {data.name} are compared by {task.main_metric}, which needs scores.")
    defaults = typed_options(catalog.data_class(source), "data", {}, {})
    partial = {split: size for split, size in data.partial_splits().items() if split == "test"}
    caveats = [Caveat(f"{name} was scored from a file, so pairzoo does not know how it was trained or chosen.")]
    record = RunRecord(
        model=name,
        data=data.name,
        preset="outside",
        seed=seed,
        encoder=None,
        pairs={"test": len(pairs)},
        scores={"test": scores},
        by_group={"test": task.metrics_by_group(pairs, predictions)} if data.group_name else {},
        statistics={},
        partial=bool(partial),
        synthetic=data.synthetic,
        caveats=caveats + [Caveat(text, "warning") for text in task.warnings(pairs, predictions)],
        changes=without_runtime_options(
            {f"data.{key}": x for key, x in options.items() if x != defaults[key] and key not in _OF_TRAINING}
        ),
        command=f"pairzoo score --data {data.name} --name {name} --seed {seed}",
        task_json=task.to_json(),
        main_metric=task.main_metric,
        best_epoch=0,
        epochs=0,
        is_public=data.is_public,
        group_name=data.group_name,
        parser="",
        vector_coverage=None,
        data_fingerprint=data.fingerprint,
        full_sizes=partial,
        dropped={"test": dict(data.split("test").dropped)},
        cut={},
        is_outside=True,
        parameters=0,
        versions={"pairzoo": __version__},
        hardware={"device": "cpu", "devices": 0, "processor": ""},
    )
    folder.mkdir(parents=True, exist_ok=True)
    config = {
        "seed": seed,
        "model": {"name": name},
        "data": {"name": source, **options},
        "wandb": {"upload_text": False},
    }
    run.write_config(config)
    rows = ({**row, "id": pair.id} for pair, row in zip(pairs, predictions, strict=True))
    write_json_lines(run.predictions_file(), ({key: x for key, x in row.items() if key != "line"} for row in rows))
    write_json(run.gold_file, {"format": FORMAT, **gold_columns(pairs, task.ranks_groups)}, None)
    run.finish(record)
    return run
