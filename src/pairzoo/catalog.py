"""Finds matchers and data sets by name. Listing them reads their files without importing them, so it is fast."""

import ast
import hashlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Mapping
from functools import cache
from importlib import resources
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from . import recipes
from .errors import UserError, nearest, require

if TYPE_CHECKING:
    from .data.module import PairDataModule
    from .matcher import Matcher

T = TypeVar("T")

_MODELS, _DATA = "pairzoo.models", "pairzoo.datamodules"
_OWN_FILES = "own-files"

IN_MEMORY = "<in memory>"
"""The name that a config records for data that was passed as an object, such as a DataFrame or a Dataset."""

_CLASS = "class:"
_given_classes: dict[str, Any] = {}


def matchers() -> dict[str, str]:
    """Return each matcher's one-line description by name. A matcher is a file in `models/` or a variant recipe."""
    return dict(sorted((_summaries(_MODELS) | recipes.descriptions()).items()))


def data_sets() -> dict[str, str]:
    """Return each built-in data set's one-line description by name."""
    return {name: summary for name, summary in _summaries(_DATA).items() if name != _OWN_FILES}


def challenge_sets() -> list[str]:
    """Return the names of the built-in data sets that are for testing only."""
    return [name for name in data_sets() if data_class(name).split_names == ("test",)]


def is_file(matcher: str) -> bool:
    return os.path.normpath(matcher).endswith(".py")  # `mine.py/` opens the same file


def is_outside(name: str) -> bool:
    """Return whether the name of a matcher or a data set stands for the user's own code."""
    return is_file(name) or name.startswith(_CLASS)


def short_name(name: str) -> str:
    """Return the name without the folder of a `.py` file, or without the module of a class."""
    return Path(name).stem if is_file(name) else name.rpartition(".")[2]


def matcher_name(given: "str | os.PathLike[str] | type[Matcher]") -> str:
    """Check the value of `--model`, and return the matcher's name or the absolute path of the user's file.

    A class from outside `models/` gets a name such as `class:mine.Mine`, which is known only in this process.
    """
    if not isinstance(given, str | os.PathLike):
        return _name_of_class(given)
    given = os.fspath(given)
    if given.startswith(_CLASS):
        require(
            given in _given_classes,
            f"The config names the class {given.removeprefix(_CLASS)}, and a config alone never runs code. "
            "In Python, give that class as model=. To load a finished run, --model FILE also works.",
        )
        return given
    if is_file(given):
        path = Path(given).expanduser().absolute()
        require(path.is_file(), f"There is no file {given}. Check --model.")
        return str(path)
    known = [recipes.AUTO, *matchers()]
    given = given.replace("_", "-") if given.replace("_", "-") in known else given  # accept its file's name
    require(given in known, f"There is no matcher {given!r}.{nearest(given, known)} Known: {', '.join(known)}.")
    return given


def hub_matcher_name(model: str) -> str:
    """Return the matcher that runs a Hugging Face model as it was published.

    Raises:
        UserError: If the model is missing, or neither classifies nor embeds sentences.
    """
    from .io.hub import has_classifier, model_file

    config = model_file(model, "config.json")
    require(isinstance(config, dict), f"{model} has no config.json, so it is no model of transformers. Check its name.")
    if has_classifier(config):
        return "hub-classifier"
    require(
        model_file(model, "modules.json") is not None,
        f"{model} neither classifies pairs nor embeds sentences, so it has no scores of its own. Train a matcher over "
        "it with `pairzoo train --model cross-encoder --model.encoder NAME`.",
    )
    return "bi-encoder"


def data_name(given: str, is_typed: bool = False) -> str:
    """Check the value of `--data`, and return the data set's name or the absolute path of the user's file or folder.

    A name takes precedence over a path: `sick` is the benchmark, and `./sick` is a folder. A `.py` file is code, so
    it is accepted only if `is_typed` says that the user named it, and not a config.
    """
    known = data_sets()
    if given in known or given == IN_MEMORY or given in _given_classes:
        return given
    require(
        not is_outside(given) or (is_typed and is_file(given)),
        f"The data set {given} is code, and only --data itself may name code. If you trust it, give it with --data, or "
        "in Python as data=.",
    )
    path = Path(os.path.abspath(Path(given).expanduser()))  # noqa: PTH100 (a link keeps its own name)
    require(
        os.path.exists(path),  # noqa: PTH110 (which never raises)
        f"There is no data set, file or folder {given!r}.{nearest(given, known)} Known: {', '.join(known)}.",
    )
    return str(path)


def matcher_class(name: str) -> "type[Matcher]":
    """Import and return the class of a matcher, given its name or the path of a `.py` file."""
    from .matcher import Matcher

    if name in _given_classes:
        return _given_classes[name]
    if is_file(name):
        return _only_subclass(_import_file(Path(name)), Matcher)
    files = _summaries(_MODELS)
    source = next(ancestor for ancestor in reversed(recipes.lineage(matcher_name(name))) if ancestor in files)
    return _only_subclass(_import(_MODELS, source), Matcher)


def data_class(name: str) -> "type[PairDataModule]":
    """Import and return the class of a built-in data set or of a `.py` file, or `OwnFiles` for any other name."""
    from .data.module import PairDataModule

    if is_outside(name):
        return _given_classes.get(name) or _only_subclass(_import_file(Path(name), _DATA), PairDataModule)
    return _only_subclass(_import(_DATA, name if name in data_sets() else _OWN_FILES), PairDataModule)


def data_module(name: str, options: Mapping[str, Any], in_memory: Any = None) -> "PairDataModule":
    """Build the data module for a built-in data set, for a path, or for the data in `in_memory`."""
    if name in data_sets():
        data = data_class(name)(**options)
        data.name = name
    elif is_outside(name):
        data = data_class(name)(**options)
        own = vars(type(data))  # `Benchmark` is public, but a user's texts are not unless their class says so
        vars(data).update(name=own.get("name", short_name(name)), is_public=own.get("is_public", False))
    else:
        require(
            name != IN_MEMORY or in_memory is not None,
            "This config's data was given in memory. Give it again: pairzoo.train(data=…, config=…).",
        )
        data = data_class(name)(**{"source": name if in_memory is None else in_memory, **options})
    data.open_extra = _extra_data
    return data


def is_table(name: str) -> bool:
    """Return whether a value of `--data` stands for the user's files or tables, and not for a data set's class."""
    return name not in data_sets() and not is_outside(name)


def name_and_content(data: Any) -> tuple[Any, Any]:
    """Return the value of `--data` for a `data` argument in Python, and the data itself if it is held in memory."""
    from .data.module import PairDataModule

    require(not isinstance(data, PairDataModule), "Give the data module's class, and its arguments in options=.")
    if isinstance(data, type) and issubclass(data, PairDataModule):
        return _name_of(data, _DATA), None
    return (data, None) if isinstance(data, str | os.PathLike | None) else (IN_MEMORY, data)


def _extra_data(name: str, kind: str) -> "PairDataModule":
    name = data_name(name)
    return data_module(name, {} if name in data_sets() else {"task": kind})


def _name_of_class(cls: Any) -> str:
    from .matcher import Matcher

    require(
        isinstance(cls, type) and issubclass(cls, Matcher),
        f"model must be a matcher's name, a .py file or a subclass of Matcher, not {_described(cls)}.",
    )
    return _name_of(cls, _MODELS)


def _name_of(cls: type, package: str) -> str:
    """Return the built-in name of a class from this package, or else a name that is known only in this process."""
    name = cls.__module__.removeprefix(f"{package}.").replace("_", "-")
    if cls.__module__.startswith(f"{package}.") and name in _summaries(package):
        return name
    name = f"{_CLASS}{cls.__module__}.{cls.__name__}"
    _given_classes[name] = cls
    return name


def _described(value: object) -> str:
    return f"the class {value.__name__}" if isinstance(value, type) else f"an instance of {type(value).__name__}"


def _summaries(package: str) -> dict[str, str]:
    files = [file for file in resources.files(package).iterdir() if file.name.endswith(".py")]
    return {
        Path(file.name).stem.replace("_", "-"): _first_docstring_line(file.read_text(encoding="utf-8"))
        for file in sorted(files, key=lambda file: file.name)
        if not file.name.startswith(("_", "."))
    }


@cache
def _first_docstring_line(source: str) -> str:
    try:
        return (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]
    except SyntaxError:  # one unfinished file must not stop the others
        return "(its file has a syntax error)"


def _import(package: str, name: str) -> ModuleType:
    stem = name if (resources.files(package) / f"{name}.py").is_file() else name.replace("-", "_")
    return importlib.import_module(f"{package}.{stem}")


class DefiningFile:
    """Pickle this before an object of `cls`, so that another process first imports the user's file that defines it."""

    def __init__(self, cls: type) -> None:
        self.module = sys.modules[cls.__module__]

    def __reduce__(self) -> tuple[Any, ...]:
        package, is_users, _ = self.module.__name__.partition("._file_")
        return (_import_file, (Path(str(self.module.__file__)), package)) if is_users else (tuple, ())


def _import_file(path: Path, package: str = _MODELS) -> ModuleType:
    """Import a user's file as if it were in this package, so that a copy of a built-in file runs unchanged."""
    name = f"{package}._file_{hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:16]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _only_subclass(module: ModuleType, base: type[T]) -> type[T]:
    found = [
        member
        for _, member in inspect.getmembers(module, inspect.isclass)
        if issubclass(member, base) and member.__module__ == module.__name__
    ]
    if len(found) != 1:
        raise UserError(f"{module.__file__} must define one subclass of {base.__name__}, not {len(found)}.")
    return found[0]
