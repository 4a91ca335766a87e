"""The forms that every command's options take."""

import shlex
from pathlib import Path

import pytest

from pairzoo import UserError
from pairzoo.cli.arguments import Arguments, split_arguments


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--a 1 --b=x=y --a -1e-3 --c -ish", Arguments({"a": "-1e-3", "b": "x=y", "c": "-ish"})),
        ("--a= --b '' --model.x 'a b' --model=m", Arguments({"a": "", "b": "", "model.x": "a b", "model": "m"})),
        ("--json run -", Arguments(switches={"json"}, positional=["run", "-"])),
        ("run --json false -h", Arguments(switches={"help"}, positional=["run"])),
        ("--json=no '-a dash' '--two dashes'", Arguments(positional=["-a dash", "--two dashes"])),
        ("run -- --json", Arguments(positional=["run", "--json"])),
        ("--config a --config=b", Arguments(config_files=[Path("a"), Path("b")])),
    ],
)
def test_a_command_line_is_split(line, expected):
    assert split_arguments(shlex.split(line), {"json"}, positional=2) == expected


@pytest.mark.parametrize(("line", "complaint"), [("--a --b 1", "--a needs a value"), ("x y", "Unexpected 'y'")])
def test_a_malformed_one_is_refused(line, complaint):
    with pytest.raises(UserError, match=complaint):
        split_arguments(line.split(), positional=1)
