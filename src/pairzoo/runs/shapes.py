"""Checks that the content of a run's JSON files has the keys and the types that the code relies on.

A shape is a type, such as `list[str] | None`, or a dict of the shapes of required keys. Other keys are allowed.
"""

from types import UnionType
from typing import Any, get_args, get_origin

# A key that a later version adds must stay optional, so it is not listed here.
_TASKS = {
    "classification": {"labels": list[str], "select_on": str, "threshold": float},
    "similarity": {"low": float, "high": float, "levels": int, "per_group": bool},
}
_PREDICTIONS: dict[str, dict[str, Any]] = {
    "classification": {"label": str, "probabilities": dict[str, float]},
    "similarity": {"score": float},
    "ranking": {"score": float},
}
_GOLD = {"label": list[str | float], "group": list[str | None], "words": list[int], "overlap": list[float]}
_SCHEMA = {
    "inventory": {"tags": list[str], "entities": list[str], "relations": list[str]},
    "max_words": int,
    "parser": str,
    "parser_fingerprint": str,
    "encoder": dict | None,
}


def check(value: Any, shape: Any, name: str = "its content") -> None:
    """Raise a `ValueError` that names the first part of `value` that is missing or does not have its shape."""
    origin, inner = get_origin(shape), get_args(shape)
    if isinstance(shape, dict):
        check(value, dict, name)
        for key, part in shape.items():
            if key not in value:
                raise ValueError(f"it lacks {key!r}")
            check(value[key], part, repr(key))
    elif origin is UnionType:
        check(value, next((x for x in inner if _is(value, x)), inner[0]), name)
    elif not _is(value, shape):
        raise ValueError(f"{name} cannot be {value!r}")
    elif inner:
        for item in value.values() if origin is dict else value:
            check(item, inner[-1], f"a value in {name}")


def _is(value: Any, shape: Any) -> bool:
    if shape is float:
        return isinstance(value, int | float)
    return shape is Any or isinstance(value, get_origin(shape) or shape)


def reason(cause: object) -> str:
    """Return a few words on why a file could not be read, from the error that reading it raised."""
    text = getattr(cause, "strerror", None) or (f"it lacks {cause}" if isinstance(cause, KeyError) else cause)
    return str(text).partition("\n")[0][:200]


def check_task(task: Any) -> None:
    check(task, {"kind": str}, "'task'")
    check(task, _TASKS.get(task["kind"], {}))


def check_schema(schema: dict[str, Any]) -> None:
    check(schema, _SCHEMA)
    check_task(schema["task"])
    if schema["encoder"] is not None:
        check(schema["encoder"], {"name": str, "fingerprint": str | None})


def check_gold(gold: dict[str, Any]) -> None:
    check(gold, _GOLD)
    if len({len(gold[column]) for column in _GOLD}) > 1:
        raise ValueError("its columns differ in length")


def check_predictions(rows: list[Any], task: dict[str, Any], is_outside: bool = False) -> None:
    shape = {"id": Any, **_PREDICTIONS.get(task["kind"], {})}
    if is_outside:  # another system may give only labels
        shape.pop("probabilities", None)
    if "probabilities" in shape:
        shape["probabilities"] = dict.fromkeys(task["labels"], float)
    for row in rows:
        check(row, shape, "a row")
