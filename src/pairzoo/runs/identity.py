"""Identifies the code of a run by its parameter count, hashes of its source, and the versions of the libraries."""

import ast
import hashlib
import importlib.metadata
import importlib.util
import inspect
import platform
import sys
import textwrap
from collections.abc import Iterable
from functools import cache
from itertools import takewhile
from types import ModuleType
from typing import Any

from .. import __version__
from ..matcher import Matcher


def parameters(matcher: Matcher) -> int:
    return sum(parameter.numel() for parameter in matcher.parameters())


def code_fingerprint(matcher: Matcher) -> str:
    """Return a hash of the code that decides a run's scores: the matcher, its layers, `Matcher` and the task's loss.

    Changes to docstrings, comments, imports and formatting do not change the hash.
    """
    task = matcher.schema.task
    losses = [getattr(task, name) for name in ("targets", "loss", "list_loss") if hasattr(task, name)]
    codes = [*_modules(matcher), *_given_classes(matcher), Matcher, *losses]
    return _hash(_statements(_source(code)) for code in codes)


def matcher_fingerprint(matcher: Matcher) -> str:
    """Return the older hash, the only one that runs of the first release have.

    Unlike `code_fingerprint`, it includes docstrings and imports, and leaves out `Matcher` and the task's loss.
    """
    return _hash(_reformatted(_source(module)) for module in _modules(matcher))


@cache  # by content, so edited code gets a new hash
def _statements(source: str) -> str:
    """Return the source in a standard format, without its comments, imports and docstrings."""
    tree = ast.parse(textwrap.dedent(source))
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [line for line in body if not _is_import_or_docstring(line)]
    return ast.unparse(tree)


@cache
def _reformatted(source: str) -> str:
    return ast.unparse(ast.parse(source))


def _modules(matcher: Matcher) -> list[ModuleType]:
    """Return the matcher's module, and every module in `models/` or `features/` that it uses directly or indirectly."""
    found: dict[str, ModuleType] = {}
    waiting = {type(layer).__module__ for layer in matcher.modules()}
    while waiting:
        name = waiting.pop()
        if name.startswith(("pairzoo.models.", "pairzoo.features.")) and name not in found:
            found[name] = sys.modules[name]
            waiting |= {x.__module__ for x in vars(found[name]).values() if inspect.isfunction(x) or inspect.isclass(x)}
    return list(found.values())


def _given_classes(matcher: Matcher) -> list[type]:
    """Return the classes of a matcher that was given as a class, up to the first that is pairzoo's own."""
    return list(takewhile(lambda cls: not cls.__module__.startswith("pairzoo."), type(matcher).__mro__))


def _source(code: Any) -> str:
    try:
        return inspect.getsource(code)
    except (OSError, TypeError):  # a class defined in an interactive session has no source file
        return ""


def _is_import_or_docstring(line: ast.stmt) -> bool:
    return (
        isinstance(line, ast.Import | ast.ImportFrom)
        or isinstance(line, ast.Expr)
        and isinstance(line.value, ast.Constant)
    )


def _hash(sources: Iterable[str]) -> str:
    return hashlib.sha256("".join(sorted(sources)).encode()).hexdigest()[:16]


def versions() -> dict[str, str]:
    packages = ("torch", "lightning", "transformers", "torch-geometric", "spacy")
    return {
        "pairzoo": __version__,
        "python": platform.python_version(),
        **{package: importlib.metadata.version(package) for package in packages if _is_installed(package)},
    }


def _is_installed(package: str) -> bool:
    """Return whether a package is installed. spaCy may not be, because a run on CoNLL-U parses does not need it."""
    return importlib.util.find_spec(package.replace("-", "_")) is not None
