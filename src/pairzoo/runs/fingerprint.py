"""Computes the code fingerprint: a hash of the code that decides a run's scores."""

import ast
import hashlib
import inspect
import sys
import textwrap
from functools import cache
from itertools import takewhile
from types import ModuleType
from typing import Any

from ..text.featurizer import Featurizer

_MODELS = "pairzoo.models."
# These find and load an encoder, or compute the same thing faster.
_NO_MATHS = {
    f"{_MODELS}encoders{name}" for name in ("", ".pretrained", ".cpu_layers", ".first_piece", ".near_positions")
}


def scoring_fingerprint(matcher: Any) -> str:
    """Return a hash of a `Matcher`'s own code, that of its layers and its featurizer, and that of its task's loss.

    It leaves out the base classes, which only connect these to Lightning and the loader. Changes to docstrings,
    comments, imports, annotations and formatting do not change it either.
    """
    task = matcher.schema.task
    losses = [getattr(task, name) for name in ("targets", "loss", "list_loss") if hasattr(task, name)]
    featurizers = takewhile(lambda cls: cls is not Featurizer, type(matcher.featurizer).__mro__)
    given_classes = takewhile(lambda cls: not cls.__module__.startswith("pairzoo."), type(matcher).__mro__)
    sources = (_statements(_source(code)) for code in [*_modules(matcher), *given_classes, *featurizers, *losses])
    return hashlib.sha256("".join(sorted(sources)).encode()).hexdigest()[:16]


def _modules(matcher: Any) -> list[ModuleType]:
    """Return the matcher's module, and every module in `models/` that it uses directly or indirectly."""
    found: dict[str, ModuleType] = {}
    waiting = {type(layer).__module__ for layer in matcher.modules()}
    while waiting:
        name = waiting.pop()
        if name.startswith(_MODELS) and name not in found and name not in _NO_MATHS:
            found[name] = sys.modules[name]
            waiting |= {x.__module__ for x in vars(found[name]).values() if inspect.isfunction(x) or inspect.isclass(x)}
    return list(found.values())


def _source(code: Any) -> str:
    try:
        return inspect.getsource(code)
    except (OSError, TypeError):  # a class defined in an interactive session has no source file
        return ""


@cache  # by content, so edited code gets a new hash
def _statements(source: str) -> str:
    """Return the source in a standard format, without its comments, imports, docstrings and functions' annotations."""
    tree = ast.parse(textwrap.dedent(source))
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [line for line in body if not _is_import_or_docstring(line)]
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    return ast.unparse(tree)


def _is_import_or_docstring(line: ast.stmt) -> bool:
    is_docstring = isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
    return is_docstring or isinstance(line, ast.Import | ast.ImportFrom)
