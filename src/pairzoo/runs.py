"""A run's folder: its layout, and the writing of its files."""

import itertools
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import UserError
from .folders import replacing

FORMAT = 1
ROOT = Path("lightning_logs")


@dataclass(frozen=True)
class Run:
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
    def best_checkpoint(self) -> Path:
        return self.path / "checkpoints" / "best.ckpt"

    @property
    def metrics_file(self) -> Path:
        """Written last: a run that has it is finished."""
        return self.path / "metrics.json"

    @property
    def metrics(self) -> dict[str, Any]:
        return json.loads(self.metrics_file.read_text(encoding="utf-8"))

    def predictions_file(self, split: str = "test") -> Path:
        return self.path / ("predictions.jsonl" if split == "test" else f"predictions-{split}.jsonl")

    @classmethod
    def create(cls, name: str, config: str, out: Path | None = None) -> "Run":
        """Claims `out`, or the next free `lightning_logs/<name>/version_N`, by writing its config."""
        folders = [out] if out else (ROOT / name / f"version_{number}" for number in itertools.count())
        for folder in folders:
            try:
                if _is_free(folder) and cls(folder)._claim(config):
                    return cls(folder)
            except OSError as error:
                raise UserError(
                    f"Cannot write the run to {folder}: {error.strerror}. Choose another folder with --out."
                ) from error
        raise _taken(out)

    def _claim(self, config: str) -> bool:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            with self.config_file.open("x", encoding="utf-8") as file:  # only one of two racing runs can
                file.write(config)
        except FileExistsError:
            return False
        return True


def check_free(out: Path | None) -> None:
    if out and not _is_free(out):
        raise _taken(out)


def _is_free(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def _taken(out: Path | None) -> UserError:
    return UserError(f"{out} is not an empty folder, and a run overwrites nothing. Choose another --out.")


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def write_json_lines(path: Path, rows: Iterable[Any]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
