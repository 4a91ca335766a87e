"""A run's curves: always as CSV, and in Weights & Biases unless that is turned off."""

import contextlib
import csv
import netrc
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger

from ..console import note
from ..data.module import PairDataModule
from ..errors import require
from ..records import Prediction
from ..runs import Run, write_text

_WORST = 50
_MODES = ("online", "offline", "disabled", "dryrun", "run", "shared")


@dataclass
class Tracking:
    """
    Args:
        enabled: Online if you are logged in, and otherwise offline. `--wandb false` turns it off, and
            WANDB_MODE wins over both.
        project: WANDB_PROJECT, or else pairzoo, unless given.
        upload_text: Whether the table of worst errors may show texts and labels from your own files.
    """

    enabled: bool = True
    project: str | None = None
    upload_text: bool = False

    @property
    def mode(self) -> str:
        mode = os.environ.get("WANDB_MODE")
        require(not mode or mode in _MODES, f"WANDB_MODE is {mode!r}. Set it to online, offline or disabled.")
        return mode or ("disabled" if not self.enabled else "online" if _is_logged_in() else "offline")


class Tracker:
    """The same keys for every matcher, and a group for each benchmark, so that their runs share charts."""

    def __init__(self, logs: Sequence[Logger], wandb_run: Any = None, upload_text: bool = False) -> None:
        self.loggers = [*logs, *([WandbLogger(experiment=wandb_run)] if wandb_run else [])]
        self.wandb_run, self.upload_text = wandb_run, upload_text

    def log_results(self, record: Mapping[str, Any], data: PairDataModule, dev: Sequence[Prediction]) -> None:
        if self.wandb_run is None:
            return
        import wandb

        scores = {f"{split}/{name}": x for split in data.split_names[1:] for name, x in record[split].items()}
        scores |= {f"{split}/main": record[split][data.task.main_metric] for split in data.split_names[1:]}
        facts = {key: record[key] for key in ("parameters", "seconds", "partial", "synthetic", "caveats")}
        columns, rows = self._worst_errors(data, dev)
        self.wandb_run.log({**scores, "dev/worst_errors": wandb.Table(columns=columns, data=rows)})
        self.wandb_run.summary.update(facts)

    def _worst_errors(self, data: PairDataModule, dev: Sequence[Prediction]) -> tuple[list[Any], list[list[Any]]]:
        shows_text = data.is_public or self.upload_text
        rows = [
            [number, data.task.error(pair.label, row)]
            + [pair.id, pair.a, pair.b, str(pair.label), str(row.get("label", row.get("score")))] * shows_text
            for number, (pair, row) in enumerate(zip(data.pairs("dev"), dev, strict=True), 1)
        ]
        columns = ["row", "error"] + ["id", "a", "b", "gold", "predicted"] * shows_text
        return columns, sorted(rows, key=lambda row: row[1], reverse=True)[:_WORST]


@contextmanager
def tracked(run: Run, tracking: Tracking, options: Mapping[str, Any], model: str, data: str) -> Iterator[Tracker]:
    wandb_run = None
    if tracking.mode != "disabled":
        names = {"name": f"{model}-{data}-{options['seed']}", "group": data, "job_type": model}
        wandb_run = _start_wandb(run, tracking, config=dict(options), **names)
    exit_code = 1
    try:
        yield Tracker([_csv_log(run)], wandb_run, tracking.upload_text)
        exit_code = 0
    finally:
        if wandb_run is not None:
            wandb_run.finish(exit_code)


def _csv_log(run: Run) -> CSVLogger:
    """Lightning's logger starts afresh, so a resumed run hands it the rows from before."""
    file, earlier = run.path / "logs" / "metrics.csv", []
    if file.exists() and run.last_checkpoint.exists():
        with file.open(newline="") as lines:
            earlier = [row for row in csv.DictReader(lines) if None not in row.values()]  # a kill may tear one
    file.unlink(missing_ok=True)
    logger = CSVLogger(run.path, name="", version="logs")
    for row in earlier:
        logger.experiment.log_metrics({key: value for key, value in row.items() if value}, int(row["step"] or 0))
    return logger


def _start_wandb(run: Run, tracking: Tracking, **description: Any) -> Any:
    mode = tracking.mode
    if mode != "online":
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    folder = run.path / "wandb"
    folder.mkdir(exist_ok=True)
    if not (folder / "id").exists():  # a resumed run goes on under it
        write_text(folder / "id", os.environ.get("WANDB_RUN_ID") or uuid.uuid4().hex[:12])

    def start(mode: Any) -> Any:
        return wandb.init(
            project=tracking.project or os.environ.get("WANDB_PROJECT") or "pairzoo",
            id=(folder / "id").read_text(),
            dir=run.path,
            mode=mode,
            resume="allow" if mode == "online" else None,
            reinit="create_new",
            # The console shows users' text.
            settings=wandb.Settings(silent=True, console="off", save_code=False, disable_git=True, init_timeout=30),
            **description,
        )

    try:
        wandb_run = start(mode)
    except wandb.Error as error:
        note(f"Weights & Biases cannot start {mode}: {error}")
        wandb_run = start("offline")
    note(f"Weights & Biases: {'offline, in ' + str(folder) if wandb_run.offline else wandb_run.url}")
    return wandb_run


def _is_logged_in() -> bool:
    """Without asking the client, which would prompt, or call its server."""
    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    host = urlsplit(os.environ.get("WANDB_BASE_URL") or "https://api.wandb.ai").netloc
    for file in [os.environ["NETRC"]] if "NETRC" in os.environ else ["~/.netrc", "~/_netrc"]:
        with contextlib.suppress(OSError, ValueError, netrc.NetrcParseError):
            return host in netrc.netrc(Path(file).expanduser()).hosts
    return False
