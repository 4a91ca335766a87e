"""Finds a spaCy pipeline on disk and reads its vocabulary without loading it. It fetches the default one if missing."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from ..errors import UserError, python_command
from ..files import cache_folder, cache_root
from ..output.console import is_hidden, note, shown_on_any_rank

DEFAULT_PARSER = "en_core_web_lg"
_CONDA_PACKAGE = f"spacy-model-{DEFAULT_PARSER}=3.8"
_CONDA_CLIENTS = ("micromamba", "mamba", "conda")
_STDERR = 2


def pipeline_folder(name: str) -> Path:
    """Return the folder of a pipeline, given its package name or path. Install the default pipeline if necessary.

    Raises:
        UserError: If any other pipeline is missing, or if the default one cannot be installed.
    """
    folder = find_pipeline(name)
    if folder is None and name == DEFAULT_PARSER:
        with shown_on_any_rank():
            _install_default()
        folder = find_pipeline(name)
    if folder is None:
        raise UserError(
            f"The spaCy pipeline {name!r} is not installed. Install it with:\n"
            f"  {python_command('spacy', 'download', name)}\n"
            "or give a pipeline's folder with --data.parser."
        )
    return folder


def find_pipeline(name: str) -> Path | None:
    """Return the folder of a pipeline, given its package name or path, or None if it is not installed."""
    if Path(name, "config.cfg").is_file():
        return Path(name)
    spec = importlib.util.find_spec(name) if name.isidentifier() else None
    package = Path(spec.origin).parent if spec and spec.origin else cache_root() / "parsers" / name
    if not os.path.exists(meta_file := package / "meta.json"):  # noqa: PTH110 (which never raises)
        return None
    meta = json.loads(meta_file.read_text(encoding="utf-8"))
    return meta_file.with_name(f"{meta['lang']}_{meta['name']}-{meta['version']}")


def _install_default() -> None:
    """Put the default pipeline, which is not on PyPI, into the cache folder.

    It comes from conda-forge if a conda client is available. Otherwise, or if that fails, `spacy download` is used.
    """
    note(f"Installing the parser {DEFAULT_PARSER} (400 MB, once)")
    folder = cache_folder("parsers")
    # Install next to the destination, so that one rename makes the whole package appear at once.
    with FileLock(folder / ".lock"), tempfile.TemporaryDirectory(dir=folder, prefix=".installing-") as scratch:
        for number, installer in enumerate([_with_conda, _with_spacy]):
            if find_pipeline(DEFAULT_PARSER) is None and installer(target := Path(scratch, str(number))):
                for meta_file in list(target.glob(f"**/{DEFAULT_PARSER}/meta.json"))[:1]:
                    shutil.rmtree(folder / DEFAULT_PARSER, ignore_errors=True)
                    meta_file.parent.rename(folder / DEFAULT_PARSER)


def _with_conda(target: Path) -> bool:
    client = next(filter(None, map(shutil.which, _CONDA_CLIENTS)), None)
    if client is None:
        return False
    command = [client, "create", "--yes", "--no-deps", "--prefix", str(target)]
    command += ["--override-channels", "--channel", "conda-forge", _CONDA_PACKAGE]
    if Path(client).name != "micromamba":
        command.append("python")  # conda finds site-packages only in an environment that has a Python
    return _succeeds(command)


def _with_spacy(target: Path) -> bool:
    return _succeeds([sys.executable, "-m", "spacy", "download", DEFAULT_PARSER, "--no-deps", "--target", str(target)])


def _succeeds(command: list[str]) -> bool:
    """Run an installer, and return whether it succeeded.

    The installer draws its progress on stdout. That is redirected to stderr, because our stdout is reserved for
    results.
    """
    result = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL if is_hidden() else _STDERR,
        stderr=subprocess.PIPE,
        env=os.environ | {"CONDA_REGISTER_ENVS": "false"},  # keep the scratch environment out of `conda env list`
        text=True,
        check=False,
    )
    if result.returncode:
        last_line = result.stderr.strip().rpartition("\n")[2] or f"exit code {result.returncode}"
        note(f"{Path(command[0]).name} failed: {last_line[:200]}")
    return result.returncode == 0


def vector_rows(pipeline: Path) -> dict[int, int]:
    """Return the row of each word's vector by its `get_string_id`. This is empty if the pipeline has no such table."""
    path = pipeline / "vocab" / "key2row"
    return _read(path.absolute(), path.stat().st_mtime_ns) if path.exists() else {}


@lru_cache(maxsize=2)
def _read(path: Path, modified: int) -> dict[int, int]:
    """Read the table. `modified` only keys the cache, so that a changed file is read again."""
    import srsly

    return srsly.read_msgpack(path)
