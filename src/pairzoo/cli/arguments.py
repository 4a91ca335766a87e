"""Splits a command line whose options depend on the matcher and the data that it names."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import UserError, nearest, require


@dataclass
class Arguments:
    options: dict[str, str] = field(default_factory=dict)
    switches: set[str] = field(default_factory=set)
    positional: list[str] = field(default_factory=list)
    config_files: list[Path] = field(default_factory=list)

    def allow(self, known: Collection[str]) -> None:
        for key in [*self.options, *["config"] * len(self.config_files)]:
            hint = nearest(f"--{key}", [f"--{name}" for name in known])
            require(key in known, f"This command has no option --{key}.{hint} See --help.")

    def number(self, key: str, kind: Callable[[str], Any]) -> Any:
        try:
            return kind(self.options[key]) if key in self.options else None
        except ValueError:
            raise UserError(f"--{key} takes a {'whole ' * (kind is int)}number, not {self.options[key]!r}.") from None


def split_arguments(words: Sequence[str], switches: Collection[str] = (), positional: int = 0) -> Arguments:
    """Takes `--key value` and `--key=value`. A repeated key keeps its last value."""
    found = Arguments()
    remaining = ["--help" if word == "-h" else word for word in words]
    while remaining:
        word = remaining.pop(0)
        key, has_value, value = word.removeprefix("--").partition("=")
        if word == "--":  # all that follows is text
            found.positional, remaining = found.positional + remaining, []
        elif not word.startswith("--") or " " in key:
            if len(found.positional) == positional:
                raise UserError(f"Unexpected {word!r}. Options are written --name value: see --help.")
            found.positional.append(word)
        elif key == "help" or key in switches:
            if not has_value and remaining and remaining[0].lower() in ("true", "false"):
                value = remaining.pop(0)
            found.switches |= set() if value.lower() in ("false", "0", "no") else {key}
        elif not has_value and (not remaining or remaining[0].startswith("--")):
            raise UserError(f"{word} needs a value, or is no option of this command: see --help.")
        elif key == "config":
            found.config_files.append(Path(value if has_value else remaining.pop(0)).expanduser())
        else:
            found.options[key] = value if has_value else remaining.pop(0)
    return found
