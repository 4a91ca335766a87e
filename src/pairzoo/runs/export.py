"""Defines the layout of an exported folder, and reads and writes its `export.json`."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import UserError, reason, require
from ..files import write_json
from . import layouts
from .paths import located
from .record import with_paths
from .upgrade import upgraded_options

EXPORT_FORMAT = 2

_LAYOUT = {
    "title": str,
    "encoder": dict | None,
    "record": dict | None,
    "options": dict,
    "featurizer": {"kind": str},
    "reads_syntax": bool,
    "reads_entities": bool,
    "parser_needs_torch": bool,
    "embeds": bool,
    "int8": bool,
    "checksums": dict[str, int],
}


@dataclass(frozen=True)
class Export:
    """A folder that `pairzoo export` wrote."""

    path: Path

    @property
    def manifest_file(self) -> Path:
        """The file that describes the export, and has a checksum for itself and for each of the others."""
        return self.path / "export.json"

    @property
    def model_file(self) -> Path:
        """The ONNX model from a batch to its probabilities or, for a bi-encoder, from texts to their vectors."""
        return self.path / "model.onnx"

    @property
    def head_file(self) -> Path:
        """A bi-encoder's ONNX model from two vectors to their probabilities."""
        return self.path / "head.onnx"

    @property
    def exists(self) -> bool:
        return self.manifest_file.is_file()

    def needs_spacy_alone(self) -> bool:
        """Return whether loading imports spaCy, for a pipeline that needs no torch. It does not check the files."""
        from ..text.words import AT_SPACES  # imported late, because it loads NumPy

        with self.reading(self.manifest_file):
            manifest = json.loads(self.manifest_file.read_bytes())
            return manifest.get("parser") != AT_SPACES and not manifest.get("parser_needs_torch")

    def write(self, manifest: dict[str, Any]) -> None:
        """Write `export.json`, with the checksums of the files that are in the folder now."""
        files = sorted(x for x in self.path.rglob("*") if x.is_file() and x != self.manifest_file)
        checksums = {file.relative_to(self.path).as_posix(): _checksum(file) for file in files}
        content = json.loads(json.dumps({"format": EXPORT_FORMAT, **manifest, "checksums": checksums}))
        write_json(self.manifest_file, content | {"own_checksum": _own_checksum(content)})

    def read(self) -> dict[str, Any]:
        """Return the content of `export.json`. Raise a `UserError` if any file is damaged, or the format is newer."""
        manifest = self.manifest()
        for name, checksum in manifest["checksums"].items():
            with self.reading(file := self.path / name):
                if not file.is_file() or _checksum(file) != checksum:
                    raise ValueError("it is missing, cut short or changed")
        return manifest

    def manifest(self) -> dict[str, Any]:
        """Return the content of `export.json` as `read` does, without checking the other files."""
        with self.reading(self.manifest_file):
            manifest = json.loads(self.manifest_file.read_bytes())
            require(
                manifest["format"] <= EXPORT_FORMAT,
                f"{self.path} has export format {manifest['format']}, from a newer pairzoo; this one reads up to "
                f"{EXPORT_FORMAT}. Upgrade pairzoo.",
            )
            stored = manifest.pop("own_checksum", None)
            if (stored is not None or manifest["format"] > 1) and stored != _own_checksum(manifest):
                raise ValueError("it has changed")
            layouts.check(manifest, _LAYOUT)
            layouts.check_schema(manifest)
            manifest["options"] = upgraded_options(located(manifest["options"], self.path))
            if manifest["record"]:
                manifest["record"] = with_paths(manifest["record"], partial(located, folder=self.path))
        return manifest

    @contextmanager
    def reading(self, file: Path) -> Iterator[None]:
        """Report an error in the block as damage to this file."""
        try:
            yield
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise UserError(
                f"The export {self.path} is damaged: {file.name}: {reason(error)}. "
                "Copy the whole folder again, or export again."
            ) from error


def only_predicts(path: object, job: str) -> UserError:
    """Return the error for an export that was given for a job which needs a run."""
    return UserError(f"{path} is an export, which only predicts. To {job}, give the run's own folder.")


def refuse_export(path: Path, job: str) -> None:
    if Export(path).exists:
        raise only_predicts(path, job)


def _own_checksum(manifest: dict[str, Any]) -> int:
    """Return a checksum of the values, which a change of line endings or indentation leaves as it is."""
    return zlib.crc32(json.dumps(manifest, sort_keys=True).encode())


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as content:
        while block := content.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum
