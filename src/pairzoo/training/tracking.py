"""Holds the `--wandb.*` options, and logs a run's curves: always to a CSV file, and to Weights & Biases if it is on."""

import csv
import math
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger

from ..data.module import PairDataModule
from ..errors import UserError, python_command, require
from ..files import write_text
from ..machine import environment
from ..output.console import note
from ..records import Prediction
from ..runs import Run, RunRecord
from ..runs.paths import file_names_only, portable
from ..runs.search import withheld

if TYPE_CHECKING:
    from .config import Config

_MODES = ("online", "offline", "disabled", "dryrun", "run", "shared")

_WORST = 50
_STEP = "trainer/global_step"  # the key under which Lightning logs its step


@dataclass
class Tracking:
    """The `--wandb.*` options, which control logging to Weights & Biases.

    Args:
        enabled: Whether to log to W&B: online if you are logged in, and otherwise offline. `wandb offline` and `wandb
            disabled` are respected. `--wandb false` turns logging off, whatever WANDB_MODE says.
        project: The W&B project, by default WANDB_PROJECT or else pairzoo.
        name: The run's name, by default its matcher, data and seed. In a sweep, the values that vary follow.
        group: The run's group, by default its data set, or the sweep that it belongs to.
        tags: The run's tags, as in `baseline,draft`.
        upload_text: Whether the table of worst errors may show your own texts and labels.
    """

    enabled: bool = True
    project: str | None = None
    name: str | None = None
    group: str | None = None
    tags: list[str] | str | None = None
    upload_text: bool = False  # a run's config.yaml ends with this option, which shows that it is whole

    def __post_init__(self) -> None:
        require(all(len(tag) <= 64 for tag in self.tag_list), "Each of --wandb.tags may have 64 characters at most.")

    @property
    def tag_list(self) -> list[str]:
        tags = self.tags.split(",") if isinstance(self.tags, str) else self.tags or []
        return [tag.strip() for tag in tags if tag.strip()]

    @property
    def mode(self) -> str:
        return _mode_and_reason(self)[0]


def run_name(model: str, data: str, seed: int, values: Mapping[str, Any]) -> str:
    """Return a name such as `isg-sick-0 lr=0.001 batch_size=16`."""
    shown = (f"{key.split('.', 1)[-1]}={value}" for key, value in file_names_only(dict(values)).items())
    return " ".join([f"{model}-{data}-{seed}", *shown])


def tracking_state(tracking: Tracking) -> str:
    """Return a sentence that says whether a run would be online, offline or disabled, and why. It uses no network."""
    mode, reason = _mode_and_reason(tracking)
    plain = {"dryrun": "offline", "run": "online", "shared": "online"}.get(mode, mode)
    return f"{plain}, because {reason}."


def _mode_and_reason(tracking: Tracking) -> tuple[str, str]:
    """Return the mode and the reason for it. wandb supplies its settings and credentials, without prompt or network."""
    if not tracking.enabled:
        return "disabled", "of `--wandb false`"
    asked = os.environ.get("WANDB_MODE")
    require(not asked or asked in _MODES, f"WANDB_MODE is {asked!r}. Set it to online, offline or disabled.")
    if asked == "disabled":
        return asked, "WANDB_MODE is disabled"
    import wandb

    try:
        # `wandb.setup` starts a service that would report its own errors over the network, even for an offline run.
        with environment(WANDB_ERROR_REPORTING=os.environ.get("WANDB_ERROR_REPORTING", "false")):
            settings = wandb.setup().settings
    except (ValueError, wandb.Error) as error:
        raise UserError(f"Weights & Biases cannot start. Correct this, or add --wandb false.\n{error}") from error
    mode = asked or settings.mode
    if mode in ("offline", "dryrun", "disabled"):
        undo = "wandb enabled" if mode == "disabled" else "wandb online"
        return mode, f"WANDB_MODE is {mode}" if asked else f"wandb's settings say so, until you run `{undo}`"
    try:
        if _is_logged_in(settings):
            return mode, f"you are logged in to {settings.base_url}"
    except wandb.Error as error:
        return "offline", f"wandb cannot use your login ({str(error).rstrip('.')}): correct it to go online"
    return "offline", f"you are not logged in: run `{python_command('wandb', 'login')}` to go online"


def _is_logged_in(settings: Any) -> bool:
    import wandb

    if wandb.run is not None:  # `login` checks nothing while the caller has a wandb run open
        return bool(settings.api_key or settings.identity_token_file)
    was_silent, settings.silent = settings.silent, True  # otherwise `login` asks the server for the user's name
    try:
        return wandb.login(prompt=False, verify=False)
    finally:
        settings.silent = was_silent


class Tracker:
    """Holds a run's loggers, and sends its final results to Weights & Biases.

    Every matcher logs the same keys, so that runs share charts. The trial of a search logs no test score.
    """

    def __init__(
        self, logs: Sequence[Logger], wandb_run: Any = None, upload_text: bool = False, shows_test: bool = True
    ) -> None:
        self.loggers = [*logs, *([WandbLogger(experiment=wandb_run)] if wandb_run else [])]
        self.wandb_run, self.upload_text, self.shows_test = wandb_run, upload_text, shows_test

    def log_results(self, record: RunRecord, data: PairDataModule, dev: Sequence[Prediction]) -> None:
        """Send the final scores and a table of the worst validation errors to Weights & Biases, if it is in use."""
        if self.wandb_run is None:
            return
        import wandb

        splits = data.scored_splits if self.shows_test else ["dev"]
        scores = {f"{split}/{name}": x for split in splits for name, x in record.scores[split].items()}
        scores |= {f"{split}/main": record.main_score(split) for split in splits}
        facts = {key: getattr(record, key) for key in ("parameters", "seconds", "partial", "synthetic", "caveats")}
        columns, rows = self._worst_errors(data, dev)
        try:
            self.wandb_run.log({**scores, "dev/worst_errors": wandb.Table(columns=columns, data=rows)})
        except wandb.Error as error:  # unlike a number, a table can be logged only while the server answers
            note(f"Weights & Biases cannot take the table of worst errors: {error}")
            self.wandb_run.log(scores)
        self.wandb_run.summary.update(facts)

    def _worst_errors(self, data: PairDataModule, dev: Sequence[Prediction]) -> tuple[list[Any], list[list[Any]]]:
        shows_text = data.is_public or self.upload_text
        rows = [
            [number, data.task.error(pair.label, row)]
            + [pair.id, pair.a, pair.b, str(pair.label), str(row.get("label", row.get("score")))]
            for number, (pair, row) in enumerate(zip(data.pairs("dev"), dev, strict=True), 1)
        ]
        columns = ["row", "error", "id", "a", "b", "gold", "predicted"] if shows_text else ["row", "error"]
        return columns, [row[: len(columns)] for row in sorted(rows, key=lambda row: row[1], reverse=True)[:_WORST]]


@contextmanager
def tracked(run: Run, config: "Config", data: str, steps: float = math.inf) -> Iterator[Tracker]:
    """Start the run's loggers, yield their `Tracker`, and close the Weights & Biases run afterwards.

    `steps` is the number of training steps in the checkpoint from which the run resumes.
    """
    wandb_run, tracking = None, config.tracking
    if (mode := tracking.mode) != "disabled":
        agents_sweep = os.environ.get("WANDB_SWEEP_ID")  # `wandb agent` does not say which values vary
        name = tracking.name or run_name(config.model_name, data, config.seed, config.changes if agents_sweep else {})
        labels = {"name": name, "group": tracking.group or agents_sweep or data, "job_type": config.model_name}
        wandb_run = _start_wandb(run.path, tracking, mode, config=dict(config.options), **labels)
    exit_code = 1
    try:
        yield Tracker([_csv_log(run, steps)], wandb_run, tracking.upload_text, shows_test=not withheld([run]))
        exit_code = 0
    finally:
        if wandb_run is not None:
            wandb_run.finish(exit_code)


def log_tables(folder: Path, tracking: Tracking, group: str, tables: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    """Log each list of rows as a table, in a W&B run that is stored in a sweep's folder and joins its group."""
    if (mode := tracking.mode) == "disabled":
        return
    import wandb

    wandb_run = _start_wandb(folder, tracking, mode, name=f"comparison {group}", group=group, job_type="comparison")
    try:
        filled = {key: rows for key, rows in tables.items() if rows}
        wandb_run.log({key: wandb.Table(list(x[0]), [list(row.values()) for row in x]) for key, x in filled.items()})
    except wandb.Error as error:
        note(f"Weights & Biases cannot take the comparison: {error}")
    finally:
        wandb_run.finish()


class _RunLog(CSVLogger):
    def log_hyperparams(self, params: Any = None) -> None:
        super().log_hyperparams(portable(dict(params or {}), Path(self.save_dir)))


def _csv_log(run: Run, steps: float) -> CSVLogger:
    """Return the run's CSV logger. A resumed run gives it the earlier rows, because Lightning starts a new file.

    The rows from after the checkpoint are left out, because those steps are taken again.
    """
    file, earlier = run.log_file, []
    if file.exists() and run.last_checkpoint.exists():
        with file.open(newline="", errors="replace") as lines:
            earlier = [row for row in csv.DictReader(lines) if None not in row.values()]  # skip a truncated row
    file.unlink(missing_ok=True)
    logger = _RunLog(run.path, name="", version="logs")
    for row in earlier:
        if row.get("step", "").isdecimal() and int(row["step"]) < steps:
            logger.experiment.log_metrics({key: value for key, value in row.items() if value}, int(row["step"]))
    logger.save()
    return logger


def _start_wandb(home: Path, tracking: Tracking, mode: str, **description: Any) -> Any:
    import wandb

    folder = home / "wandb"
    folder.mkdir(exist_ok=True)
    if not (folder / "id").exists():  # a resumed run keeps its id
        write_text(folder / "id", os.environ.get("WANDB_RUN_ID") or uuid.uuid4().hex[:12])

    run_id, settings = (folder / "id").read_text(), wandb.setup().settings

    def start(mode: Any, run_id: str) -> Any:
        return wandb.init(
            project=tracking.project or os.environ.get("WANDB_PROJECT") or "pairzoo",
            id=run_id,
            dir=home,
            tags=tracking.tag_list or None,
            mode=mode,
            resume="allow" if mode == "online" else None,
            reinit="create_new",
            settings=wandb.Settings(
                silent=True,
                console="off",  # the console output may contain the user's texts
                save_code=False,
                disable_git=True,
                init_timeout=30,
                finish_timeout=settings.finish_timeout or 120,  # otherwise a lost server blocks the run for ever
            ),
            **description,
        )

    try:
        wandb_run = start(mode, run_id)
    except wandb.Error as error:
        problem = f"Weights & Biases cannot start {mode}: {error}"
        require(not settings.sweep_id, f"{problem}\nA trial of `wandb agent` needs the server for its score.")
        note(problem)
        wandb_run = start("offline", f"{run_id}-offline")  # wandb's service still holds the id that failed
    # Chart by training step. Lightning sets this axis only on a run that it starts itself.
    # The final scores are logged without a step, so `step_sync` gives them the last one.
    wandb_run.define_metric(_STEP)
    wandb_run.define_metric("*", step_metric=_STEP, step_sync=True)
    note(f"Weights & Biases: {'offline, in ' + str(folder) if wandb_run.offline else wandb_run.url}")
    return wandb_run
