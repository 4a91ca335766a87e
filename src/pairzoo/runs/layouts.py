"""Checks, with msgspec, that the files of runs and exports have the keys and the types that the code relies on.

Other keys are allowed. A key that a later version adds must stay optional, so it is not listed here.
"""

from collections.abc import Mapping
from types import GenericAlias
from typing import Any, TypedDict

_TASKS = {
    "classification": {"labels": list[str], "select_on": str, "threshold": float},
    "similarity": {"low": float, "high": float, "levels": int, "per_group": bool},
}
_GOLD = {"label": list[str | float], "group": list[str | None], "words": list[int], "overlap": list[float]}
_SCHEMA = {
    "inventory": {"tags": list[str], "entities": list[str], "relations": list[str]},
    "max_words": int,
    "parser": str,
    "parser_fingerprint": str,
    "encoder": dict | None,
}


def check(value: Any, layout: Mapping[str, Any], many: bool = False) -> None:
    """Raise a `ValueError` that names the first part of a dict, or of `many` dicts, that does not fit a layout.

    A layout gives the type of each required key. A type may be a layout itself.
    """
    import msgspec

    kind = _typed(layout)
    try:
        msgspec.convert(value, GenericAlias(list, kind) if many else kind)
    except msgspec.ValidationError as error:
        raise ValueError(str(error).replace("$.", "")) from None


def _typed(layout: Mapping[str, Any]) -> Any:
    fields = {key: _typed(kind) if isinstance(kind, Mapping) else kind for key, kind in layout.items()}
    return TypedDict("Layout", fields)  # type: ignore[operator]


def check_task(task: Any) -> None:
    check(task, {"kind": str})
    check(task, _TASKS.get(task["kind"], {}))


def check_schema(schema: dict[str, Any]) -> None:
    check(schema, _SCHEMA)
    check_task(schema["task"])
    if schema["encoder"] is not None:
        check(schema["encoder"], {"name": str, "fingerprint": str | None})


def check_gold(gold: dict[str, Any]) -> None:
    check({"dev_label": []} | gold, _GOLD | {"dev_label": _GOLD["label"]})
    if len({len(gold[column]) for column in _GOLD}) > 1:
        raise ValueError("its columns differ in length")


def check_predictions(rows: list[Any], classes: tuple[str, ...], is_outside: bool) -> None:
    """Check stored predictions. Another system's may have labels without probabilities."""
    probabilities = {} if is_outside else {"probabilities": dict.fromkeys(classes, float)}
    check(rows, {"id": Any} | ({"label": str} | probabilities if classes else {"score": float}), many=True)
