"""Defines the layout of a run's folder, and reads its files without running any code from them."""

import hashlib
import json
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import yaml

from ..errors import UserError, reason, require
from ..files import replacing, write_json, write_text
from ..records import Pair
from . import layouts
from .config import read_config
from .paths import located, portable
from .record import FORMAT, RunRecord, with_paths
from .upgrade import led_by_f1

_LAST_OPTION = "wandb.upload_text"


@dataclass(frozen=True)
class Run:
    """The folder of a training run, finished or not. A `Run` can be passed wherever a path is expected.

    The members that read a file raise a `UserError` if that file is missing or damaged.

    Args:
        path: The folder, such as `Path("lightning_logs/isg-sick/version_0")`.
    """

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def config_file(self) -> Path:
        return self.path / "config.yaml"

    @property
    def schema_file(self) -> Path:
        return self.path / "schema.json"

    @property
    def encoder_folder(self) -> Path:
        """The folder with a pretrained encoder's tokenizer and configuration. Its weights are in the checkpoint."""
        return self.path / "encoder"

    @property
    def best_checkpoint(self) -> Path:
        """The checkpoint with the weights that had the best validation score."""
        return self.path / "checkpoints" / "best.ckpt"

    @property
    def weights_fingerprint(self) -> str:
        with self._reading(self.best_checkpoint), self.best_checkpoint.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]

    @property
    def last_checkpoint(self) -> Path:
        """The checkpoint with the full training state, from which an interrupted run resumes."""
        return self.path / "checkpoints" / "last.ckpt"

    @property
    def gold_file(self) -> Path:
        """The file with the test labels but not the texts, so that runs can be compared without the data set."""
        return self.path / "gold.json"

    @property
    def hashes_file(self) -> Path:
        """The file with a hash of each training pair. It can confirm a guessed pair, so it never leaves the run."""
        return self.path / "trained.npz"

    @property
    def log_file(self) -> Path:
        """The CSV file of the values that were logged during training."""
        return self.path / "logs" / "metrics.csv"

    @property
    def metrics_file(self) -> Path:
        """The file with the scores. It is written last, so a run that has it is finished."""
        return self.path / "metrics.json"

    @property
    def is_finished(self) -> bool:
        return self.metrics_file.exists()

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of `metrics.json`, as a plain dict."""
        return self.read(self.metrics_file)

    @property
    def record(self) -> RunRecord:
        """The content of `metrics.json`, as an object."""
        record = RunRecord.from_json(stored := self.metrics)
        if record.main_metric == "max_f1" and "data.split_rules" in read_config(self.config_file):
            return RunRecord.from_json(led_by_f1(stored))
        return record

    def check_config(self) -> None:
        """Raise a `UserError` if `config.yaml` is damaged. If it were cut short, defaults would fill the gap."""
        with self._reading(self.config_file):
            options = read_config(self.config_file)
            if _LAST_OPTION not in options:
                raise ValueError("it is cut short")
            layouts.check(options, {"model.name": str, "data.name": str, "seed": int, _LAST_OPTION: bool})

    def write_config(self, options: dict[str, Any]) -> None:
        """Write `config.yaml` from nested options."""
        write_text(self.config_file, yaml.safe_dump(portable(options, self.path), sort_keys=False, allow_unicode=True))

    def finish(self, record: RunRecord) -> None:
        """Write `metrics.json`, which marks the run as finished."""
        write_json(self.metrics_file, with_paths(record.to_json(), partial(portable, folder=self.path)))

    def write_gold(self, test: Sequence[Pair], is_ranking: bool, dev: Sequence[Pair] = ()) -> None:
        """Write `gold.json`. With the labels of `dev`, a threshold can be chosen later without the data set."""
        columns = gold_columns(test, is_ranking) | {"dev_label": [pair.label for pair in dev]}
        write_json(self.gold_file, {"format": FORMAT, **columns}, None)

    def write_hashes(self, **parts: Set[int]) -> None:
        import numpy as np

        arrays: dict[str, Any] = {name: np.array(sorted(part), np.uint64) for name, part in parts.items()}
        with replacing(self.hashes_file) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)

    def hashes(self, part: str) -> set[int]:
        """Return the hashes of all pairs that the weights were `trained` on, or only of those `inherited` by --init."""
        import numpy as np

        with self._reading(self.hashes_file), self.hashes_file.open("rb") as file, np.load(file) as arrays:
            return set(arrays[part].tolist())

    def predictions_file(self, split: str = "test") -> Path:
        return self.path / ("predictions.jsonl" if split == "test" else f"predictions-{split}.jsonl")

    def predictions(self, split: str = "test") -> list[dict[str, Any]]:
        """Return the stored predictions for a split: one dict for each pair, with its `id`, in the split's order."""
        with self._reading(file := self.predictions_file(split)):
            rows = [json.loads(line) for line in file.read_bytes().splitlines()]
            if self.is_finished:
                record = self.record
                layouts.check_predictions(rows, record.task.classes, record.is_outside)
                if len(rows) != record.pairs[split]:
                    raise ValueError(f"it has {len(rows)} rows, not {record.pairs[split]}")
        return rows

    def read(self, file: Path) -> dict[str, Any]:
        """Read one of the run's JSON files, and raise a `UserError` if it is damaged or has a newer format."""
        with self._reading(file):
            content = json.loads(file.read_bytes())
            require(
                content["format"] <= FORMAT,
                f"{self.path} has format {content['format']}, from a newer pairzoo; this one reads up to {FORMAT}. "
                "Upgrade pairzoo.",
            )
            if file == self.metrics_file:
                RunRecord.from_json(content).check()
                content = with_paths(content, partial(located, folder=self.path))
            elif file == self.schema_file:
                layouts.check_schema(content)
                content |= located({key: content[key] for key in ("parser", "encoder")}, self.path)
            elif file == self.gold_file:
                layouts.check_gold(content)
        return content

    @contextmanager
    def _reading(self, file: Path) -> Iterator[None]:
        try:
            yield
        except (
            OSError,
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            RecursionError,
            EOFError,
            BadZipFile,
        ) as error:
            raise self.damaged(file, error) from error

    def damaged(self, file: Path, cause: object) -> UserError:
        """Return an error, for the caller to raise, that names the damaged file and the cause."""
        return UserError(
            f"The run {self.path} is damaged: {file.name}: {reason(cause)}. "
            "Copy the whole folder again, or train again."
        )


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Load a checkpoint onto the CPU, accepting only tensors and plain values.

    The archive's checksums are verified first, because torch skips them.

    Raises:
        UserError: If the file is missing or damaged, or holds other objects.
    """
    import torch

    run = Run(path.parent.parent)
    try:
        with ZipFile(path) as archive:
            is_whole = archive.testzip() is None
        checkpoint = torch.load(path, "cpu", weights_only=True) if is_whole else None
    except MemoryError:
        raise
    except Exception as error:  # a damaged pickle can fail in any way
        raise run.damaged(path, error if isinstance(error, OSError) else "it is no file of plain weights") from error
    if not isinstance(checkpoint, dict) or "state_dict" not in checkpoint:
        raise run.damaged(path, "its content has changed")
    return checkpoint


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
