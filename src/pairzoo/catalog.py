"""Finds matchers and data sets by name. Listing them reads their files and imports nothing heavy."""

import ast
import importlib
import inspect
from importlib import resources
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, TypeVar

from . import recipes
from .errors import UserError, nearest

if TYPE_CHECKING:
    from .data.module import PairDataModule
    from .matcher import Matcher

T = TypeVar("T")

_MODELS, _DATA = "pairzoo.models", "pairzoo.datamodules"


def matchers() -> dict[str, str]:
    """Each matcher's one-line description: one per file in `models/`, and one per variant recipe."""
    return dict(sorted((_summaries(_MODELS) | recipes.descriptions()).items()))


def data_sets() -> dict[str, str]:
    return _summaries(_DATA)


def check_names(model: str | None, data: str | None) -> None:
    for kind, name, known in [("matcher", model, matchers()), ("data set", data, data_sets())]:
        if name is not None and name not in known:
            raise UserError(f"There is no {kind} {name!r}.{nearest(name, known)} Known: {', '.join(known)}.")


def matcher_class(name: str) -> "type[Matcher]":
    from .matcher import Matcher

    check_names(name, None)
    files = _summaries(_MODELS)
    source = next(ancestor for ancestor in reversed(recipes.lineage(name)) if ancestor in files)
    return _only_subclass(_import(_MODELS, source), Matcher)


def data_class(name: str) -> "type[PairDataModule]":
    from .data.module import PairDataModule

    check_names(None, name)
    return _only_subclass(_import(_DATA, name), PairDataModule)


def _summaries(package: str) -> dict[str, str]:
    files = [file for file in resources.files(package).iterdir() if file.name.endswith(".py")]
    return {
        Path(file.name).stem.replace("_", "-"): _first_docstring_line(file.read_text(encoding="utf-8"))
        for file in sorted(files, key=lambda file: file.name)
        if not file.name.startswith(("_", "."))
    }


def _first_docstring_line(source: str) -> str:
    try:
        return (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]
    except SyntaxError:  # one unfinished file must not stop the others
        return "(its file has a syntax error)"


def _import(package: str, name: str) -> ModuleType:
    return importlib.import_module(f"{package}.{name.replace('-', '_')}")


def _only_subclass(module: ModuleType, base: type[T]) -> type[T]:
    found = [
        member
        for _, member in inspect.getmembers(module, inspect.isclass)
        if issubclass(member, base) and member.__module__ == module.__name__
    ]
    if len(found) != 1:
        raise UserError(f"{module.__file__} must define one subclass of {base.__name__}, not {len(found)}.")
    return found[0]
