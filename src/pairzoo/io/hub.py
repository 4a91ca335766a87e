"""Read the small JSON files that describe a model on the Hugging Face Hub or in a folder."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import UserError, reason
from ..files import cache_folder, cache_root

PREFIX = "hf:"
"""The start of a name that stands for a Hub model where a run is expected, as in `hf:facebook/bart-large-mnli`."""


def name_and_revision(model: str) -> tuple[str, str | None]:
    """Split `NAME@REVISION`, which pins a Hub model to a commit, a tag or a branch. A folder's name is never split."""
    name, _, revision = model.partition("@")
    is_folder = os.path.isdir(os.path.expanduser(model))  # noqa: PTH111, PTH112 (which never raise)
    return (name, revision) if revision and not is_folder else (model, None)


def model_file(name: str, file: str) -> Any:
    """Return the content of one of a model's JSON files, or None if the model has no such file."""
    path = model_path(name, file)
    try:
        return path and json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read {path}: {reason(error)}. Copy or download the model again.") from error


def model_path(name: str, file: str) -> Path | None:
    """Return where one of a model's files is on this machine, or None if the model has no such file.

    The cache is tried first, so that a model that has been used before needs no network.

    Raises:
        UserError: If the model cannot be found.
    """
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    absent = cache_root() / "absent" / hashlib.sha256(f"{name}/{file}".encode()).hexdigest()[:16]
    if os.path.exists(absent):  # noqa: PTH110 (which never raises)
        return None
    try:
        if (folder := Path(name).expanduser()).is_dir():
            return folder / file if (folder / file).exists() else None
        model, revision = name_and_revision(name)
        path = try_to_load_from_cache(model, file, revision=revision) or hf_hub_download(model, file, revision=revision)
        return Path(path) if isinstance(path, str) and Path(path).exists() else None
    except (OSError, ValueError) as error:
        # A mirror's 404 lacks the Hub's header that names the cause, so it arrives wrapped in another error, and the
        # Hub's own cache does not remember it.
        if any(getattr(getattr(x, "response", None), "status_code", None) == 404 for x in (error, error.__cause__)):
            with suppress(UserError, OSError):
                if file != "config.json":  # without that file, the model itself is missing, and may yet appear
                    (cache_folder("absent") / absent.name).touch()
            return None
        raise UserError(
            f"Cannot read {file} of the model {name!r}: {str(error).strip().splitlines()[0]}\n"
            "Check the name on huggingface.co and the network, or give a model's folder."
        ) from error


def has_classifier(config: dict[str, Any]) -> bool:
    """Return whether a model's `config.json` says that it has a trained sequence-classification head."""
    return any(name.endswith("ForSequenceClassification") for name in config.get("architectures") or [])
