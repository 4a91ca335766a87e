"""Scores the predictions of a system from outside pairzoo, and keeps them as a run, for `pairzoo score`."""

from collections.abc import Sequence
from pathlib import Path

from .. import __version__, catalog
from ..data.module import PairDataModule
from ..data.overlap import repeats
from ..errors import require
from ..files import PathLike, real, write_json_lines
from ..io.system_output import read_predictions
from ..options import data_source, typed_options
from ..output.console import note
from ..records import Options, Prediction
from ..runs import Run
from ..runs.config import without_runtime_options
from ..runs.outputs import output_folder
from ..runs.record import Caveat, RunRecord
from .evaluation import Evaluation, note_dropped, note_if_partial
from .run_data import inherited_by

# A config of another run may set these, but they say nothing about this system.
_OF_TRAINING = """batch_size max_words split_words parser parses arcs random_syntax ranking_negatives weight_classes
extra_train""".split()


def score_file(
    file: Path,
    options: Options,
    config_files: Sequence[Path] = (),
    split: str = "test",
    out: PathLike | None = None,
    name: str | None = None,
    seed: int | None = None,
) -> Evaluation:
    """Read another system's predictions for a split of the data that `options` and `config_files` describe.

    With `out`, they are also kept as a run in that folder. See `keep_predictions` for `name` and `seed`.
    """
    require(out is not None or name is seed is None, "--name and --seed describe the run that --out keeps. Add --out.")
    require(out is None or split == "test", "--out keeps predictions for the test split only. Leave --split out.")
    source, arguments = data_source(options, config_files)
    data = catalog.data_module(source, arguments)
    data.inherited = inherited_by(config_files)
    pairs = data.pairs(split)
    require(bool(pairs), f"The {split} split of {data.name} has no pairs to score.")
    listed = data.listed(split)
    scored_as = range(len(pairs)) if data.has_protocol or split == "train" else repeats(listed.pairs, data.task)
    predictions = read_predictions(file, listed, scored_as, data.task)
    note_dropped(data.split(split))
    note_if_partial(data, split)
    if out is not None:
        run = keep_predictions(Path(out).expanduser(), data, source, arguments, predictions, name, seed or 0)
        note(f"Kept as a run in {run.path}")
    return Evaluation(data, split, data.task, pairs, predictions)


def keep_predictions(
    folder: Path,
    data: PairDataModule,
    source: str,
    options: Options,
    predictions: Sequence[Prediction],
    name: str | None = None,
    seed: int = 0,
    caveats: Sequence[Caveat] = (),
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
        caveats: What is known of the system. The default says that nothing is.
    """
    run, task, pairs, name = Run(output_folder(folder)), data.task, data.pairs("test"), name or folder.absolute().name
    scores = task.metrics(pairs, predictions)
    require(task.main_metric in scores, f"Runs on {data.name} are compared by {task.main_metric}, which needs scores.")
    defaults = typed_options(catalog.data_class(source), "data", {}, {})
    partial = {split: size for split, size in data.partial_splits().items() if split == "test"}
    unknown = [Caveat(f"{name} was scored from a file, so pairzoo does not know how it was trained or chosen.")]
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
        caveats=[*(caveats or unknown), *(Caveat(text, "warning") for text in task.warnings(pairs, predictions))],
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
    real(folder).mkdir(parents=True, exist_ok=True)
    config = {
        "seed": seed,
        "model": {"name": name},
        "data": {"name": source, **options},
        "wandb": {"upload_text": False},
    }
    run.write_config(config)
    rows = ({**row, "id": pair.id} for pair, row in zip(pairs, predictions, strict=True))
    write_json_lines(run.predictions_file(), ({key: x for key, x in row.items() if key != "line"} for row in rows))
    run.write_gold(pairs, task.ranks_groups)
    if data.inherited:  # the splits depend on them
        run.write_hashes(trained=set(), inherited=data.inherited)
    run.finish(record)
    return run
