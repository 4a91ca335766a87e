"""Splits a command line whose options depend on the matcher and the data that it names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import UserError


@dataclass
class Arguments:
    options: dict[str, str] = field(default_factory=dict)
    switches: set[str] = field(default_factory=set)
    positional: list[str] = field(default_factory=list)
    config_files: list[Path] = field(default_factory=list)


def split_arguments(words: Sequence[str], switches: Collection[str] = (), positional: int = 0) -> Arguments:
    """Takes `--key value` and `--key=value`. A repeated key keeps its last value."""
    found = Arguments()
    remaining = ["--help" if word == "-h" else word for word in words]
    while remaining:
        word = remaining.pop(0)
        key, has_value, value = word.removeprefix("--").partition("=")
        if not word.startswith("--"):
            if len(found.positional) == positional:
                raise UserError(f"Unexpected {word!r}. Options are written --name value: see --help.")
            found.positional.append(word)
        elif key == "help" or key in switches:
            found.switches.add(key)
        elif not has_value and (not remaining or remaining[0].startswith("--")):
            raise UserError(f"{word} needs a value, or is no option of this command: see --help.")
        elif key == "config":
            found.config_files.append(Path(value if has_value else remaining.pop(0)).expanduser())
        else:
            found.options[key] = value if has_value else remaining.pop(0)
    return found
