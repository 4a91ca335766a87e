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


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("--a --b 1", "--a needs a value"),
        ("x y", "Unexpected 'y'"),
        ("--data a.csv --data b.csv", "more than once: a.csv, b.csv"),
        ("--data.name a --data b", "more than once"),
    ],
)
def test_a_malformed_one_is_refused(line, complaint):
    with pytest.raises(UserError, match=complaint):
        split_arguments(line.split(), positional=1)


def test_an_overridden_setting_gets_a_note_and_a_plain_repeat_none(capsys):
    arguments = split_arguments("--seed 0 --data a --model x --data a --seed 1 --model.name y".split())
    assert arguments.options == {"seed": "1", "data": "a", "model": "y"}
    assert [line.split()[0] for line in capsys.readouterr().err.splitlines()] == ["--seed", "--model"]


@pytest.mark.parametrize(
    "line",
    [
        "evaluate run --batch_size -1",
        "predict run --batch_size 0",
        "evaluate run --threshold nan",
        "sweep quick --count 0",
    ],
)
def test_a_number_out_of_range_is_refused_before_anything_is_opened(line, cli):
    assert cli(*line.split(), code=2).err.startswith(f"pairzoo: {line.split()[-2]} ")
