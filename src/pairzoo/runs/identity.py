"""What a reader needs in order to trust a run's figures: versions, hardware and the data's state."""

import ast
import hashlib
import importlib.metadata
import importlib.util
import inspect
import platform
import sys

from .. import __version__
from ..matcher import Matcher


def parameters(matcher: Matcher) -> int:
    return sum(parameter.numel() for parameter in matcher.parameters())


def matcher_fingerprint(matcher: Matcher) -> str:
    """Of the matcher's code, and of all in `models/` that it draws on. Comments and layout do not count."""
    sources: dict[str, str] = {}
    waiting = {type(layer).__module__ for layer in matcher.modules()}
    while waiting:
        name = waiting.pop()
        if name.startswith("pairzoo.models.") and name not in sources:
            sources[name] = ast.unparse(ast.parse(inspect.getsource(sys.modules[name])))
            waiting |= {
                x.__module__ for x in vars(sys.modules[name]).values() if inspect.isfunction(x) or inspect.isclass(x)
            }
    return hashlib.sha256("".join(sorted(sources.values())).encode()).hexdigest()[:16]


def versions() -> dict[str, str]:
    packages = ("torch", "lightning", "transformers", "torch-geometric", "spacy")
    return {
        "pairzoo": __version__,
        "python": platform.python_version(),
        **{package: importlib.metadata.version(package) for package in packages if _is_installed(package)},
    }


def _is_installed(package: str) -> bool:
    """A run on CoNLL-U parses needs no spaCy."""
    return importlib.util.find_spec(package.replace("-", "_")) is not None
