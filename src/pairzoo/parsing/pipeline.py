"""Find a spaCy pipeline on disk without loading it, and install the default pipeline if it is missing."""

import importlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from filelock import FileLock

from ..errors import UserError, python_command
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
    if spec is None or spec.origin is None or not (meta_file := Path(spec.origin).with_name("meta.json")).exists():
        return None
    meta = json.loads(meta_file.read_text(encoding="utf-8"))
    return meta_file.with_name(f"{meta['lang']}_{meta['name']}-{meta['version']}")


def import_spacy_without_torch() -> None:
    """Import spaCy, and keep it from importing torch, unless the program has imported one of them already.

    spaCy imports torch whenever that is installed, which costs seconds and hundreds of megabytes. Only pipelines with
    a transformer use it, and this process can then no longer load those.
    """
    if "torch" in sys.modules or "spacy" in sys.modules:
        return
    sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        importlib.import_module("spacy")
    finally:
        del sys.modules["torch"]


def _install_default() -> None:
    """Install the default pipeline, which is not on PyPI.

    It comes from conda-forge if a conda client is available. Otherwise, or if that fails, `spacy download` is used.
    """
    note(f"Installing the parser {DEFAULT_PARSER} (400 MB, once)")
    site_packages = Path(sysconfig.get_path("purelib"))
    try:
        with FileLock(site_packages / f".{DEFAULT_PARSER}.lock"):
            importlib.invalidate_caches()
            if find_pipeline(DEFAULT_PARSER) is None and not _install_with_conda(site_packages):
                _succeeds([sys.executable, "-m", "spacy", "download", DEFAULT_PARSER])
    except OSError as error:
        note(f"Cannot write to {site_packages}: {error.strerror}")
    importlib.invalidate_caches()


def _install_with_conda(site_packages: Path) -> bool:
    client = next(filter(None, map(shutil.which, _CONDA_CLIENTS)), None)
    if client is None:
        return False
    # Install next to the destination, so that one rename makes the whole package appear at once.
    with tempfile.TemporaryDirectory(dir=site_packages, prefix=".parser-") as scratch:
        prefix = Path(scratch, "env")
        command = [client, "create", "--yes", "--no-deps", "--prefix", str(prefix)]
        command += ["--override-channels", "--channel", "conda-forge", _CONDA_PACKAGE]
        if Path(client).name != "micromamba":
            command.append("python")  # conda finds site-packages only in an environment that has a Python
        if not _succeeds(command):
            return False
        package = next((path.parent for path in prefix.glob(f"**/{DEFAULT_PARSER}/meta.json")), None)
        if package is None:
            return False
        for folder in [*package.parent.glob(f"{DEFAULT_PARSER}-*.dist-info"), package]:
            shutil.rmtree(site_packages / folder.name, ignore_errors=True)
            folder.rename(site_packages / folder.name)
    return True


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
