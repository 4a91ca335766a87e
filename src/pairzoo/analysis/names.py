"""This module names the rows and the columns of a comparison after the options that their runs changed."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from ..records import Options

_LONGEST_DETAILS = 32
_COMMIT = re.compile(r"(@[0-9a-f]{7})[0-9a-f]{33}$")


def full_name(name: str, changes: Options) -> str:
    """Return a name with all these changes, as in "isg (hidden=8, max_epochs=2)"."""
    details = (value if key == "preset" else f"{key.split('.', 1)[-1]}={value}" for key, value in changes.items())
    return f"{name} ({', '.join(details)})" if changes else name


def short_names(model: str, rows: Mapping[str, Options]) -> dict[str, str]:
    """Return a short name for each of one model's rows, which are given as their changes by their full names.

    A name has only the changes that some other row lacks. If those are too long to show, the row gets a number.
    """
    shared = [item for item in next(iter(rows.values())).items() if all(item in x.items() for x in rows.values())]
    details = {name: described({k: x for k, x in rows[name].items() if (k, x) not in shared}) for name in sorted(rows)}
    uses = Counter(details.values())
    numbered = [name for name, text in details.items() if len(text) > _LONGEST_DETAILS or uses[text] > 1]
    details |= {name: f"variant {n:0{len(str(len(numbered)))}}" for n, name in enumerate(numbered, 1)}
    return {name: f"{model} ({text})" if text else model for name, text in details.items()}


def described(changes: Options) -> str:
    """Return changes in brief, as in "encoder=all-MiniLM-L6-v2, lr=0.000312"."""
    return ", ".join(x if key == "preset" else f"{key.split('.', 1)[-1]}={brief(x)}" for key, x in changes.items())


def brief(value: Any) -> str:
    """Return an option's value in brief: a float has three digits, a path no folders, and a commit seven digits."""
    if isinstance(value, list):
        return "+".join(map(brief, value))
    if isinstance(value, float):
        return f"{value:.3g}"
    return _COMMIT.sub(r"\1", PurePath(str(value)).name or str(value))
