"""The forms that every command's options take."""

import shlex

import pytest
import yaml

import pairzoo

TRAIN = "train --model overlap --data probe --print_config"


@pytest.fixture
def called(cli, monkeypatch):
    """Gives the arguments with which a command line calls `pairzoo.load` and then `pairzoo.dedupe`."""

    def run(line):
        calls = []
        monkeypatch.setattr(pairzoo, "load", lambda *args, **kwargs: calls.append((args, kwargs)))
        monkeypatch.setattr(pairzoo, "dedupe", lambda _, *args, **kwargs: calls.append((args, kwargs)) or [])
        cli("dedupe", *shlex.split(line))
        return calls

    return run


@pytest.mark.parametrize(
    ("line", "file", "arguments"),
    [
        ("run", "-", {}),
        ("run - --threshold -1e-3 --column=x=y", "-", {"threshold": -0.001, "column": "x=y"}),
        ("--column -ish --label '' run --data.sheet 'a b'", "-", {"column": "-ish", "label": "", "sheet": "a b"}),
        ("run '-a dash'", "-a dash", {}),
        ("run '--two dashes'", "--two dashes", {}),
        ("run -- --symmetric", "--symmetric", {}),
    ],
)
def test_a_command_line_becomes_the_functions_arguments(line, file, arguments, called):
    assert called(line) == [(("run",), {"cache_parses": False}), ((file,), arguments)]


def test_the_options_of_loading_go_to_load(called):
    (_, loading), (_, arguments) = called("--symmetric run --device cuda:1")
    assert (loading, arguments) == ({"cache_parses": False, "symmetric": True, "device": "cuda:1"}, {})


@pytest.mark.parametrize(
    ("line", "named"),
    [
        (f"{TRAIN} --data.limit", "--data.limit"),
        (f"{TRAIN} stray", "stray"),
        (f"{TRAIN} --data b.csv", "b.csv"),
        (f"{TRAIN} --data.name b.csv", "b.csv"),
        (f"{TRAIN} --seeds 1,x", "--seeds"),
        ("predict run --treshold 1", "--threshold"),
        ("evaluate run --batch_size -1", "--batch_size"),
        ("predict run --batch_size 0", "--batch_size"),
        ("evaluate run --threshold nan", "--threshold"),
        ("sweep quick --count 0", "--count"),
        ("trian", "train"),
    ],
)
def test_a_malformed_one_is_refused_before_anything_is_opened(line, named, cli):
    assert named in cli(*line.split(), code=2).err


def test_the_last_of_two_settings_counts_with_a_note_and_a_plain_repeat_has_none(cli):
    result = cli(*TRAIN.split(), *"--seed 0 --data probe --seed 1 --data.limit 5 --data.limit=7".split())
    config = yaml.safe_load(result.out)
    assert (config["seed"], config["data"]["limit"]) == (1, 7)
    assert [line.split()[0] for line in result.err.splitlines()] == ["--seed", "--data.limit"]


def test_python_may_give_a_number_for_a_name(pair_files):
    options = {"data.task": "classification", "data.positive": 0, "trainer.max_epochs": 1}
    assert pairzoo.train("overlap", pair_files["ranking"], options=options).record.task.positive == "0"
