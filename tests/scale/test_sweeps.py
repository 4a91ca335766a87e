import shlex
import signal
import sys
from pathlib import Path
from statistics import mean, stdev

import pytest
import yaml

from pairzoo import Run, UserError
from pairzoo.training import sweeps
from pairzoo.training.sweep_file import read_sweep, shipped

from support import ROOT, run_process, written


def sweep_file(parameters, **more):
    return str(written("mine.yaml", yaml.safe_dump({"method": "grid", "parameters": parameters} | more)))


@pytest.mark.parametrize("name", shipped())
def test_a_shipped_sweep_works_with_the_arguments_of_wandb_agent(name, cli):
    from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

    content, sweep = yaml.safe_load(shipped()[name].read_text()), read_sweep(name)
    assert (content["program"], content["command"]) == ("pairzoo", ["${env}", "${program}", "train", "${args}"])
    assert (sweep.metric, sweep.is_maximised) == ("dev/main", True)
    for trial in (sweep.trials[0], sweep.trials[-1]):
        words = create_sweep_command_args({"args": {key: {"value": x} for key, x in trial.items()}})["args"]
        config = yaml.safe_load(cli("train", *words, "--print_config").out)
        for key, value in trial.items():
            group, _, option = key.partition(".")
            assert (config[group][option] if option else config[group]) == value


def test_pythons_spellings_are_understood(cli):
    words = ["--model.loops=False", "--model.graph_lr=None", "--optimizer.lr=1e-05", "--data.parses=None"]
    config = yaml.safe_load(cli("train", "--model=isg", "--data=sick", *words, "--print_config").out)
    values = config["model"]["loops"], config["model"]["graph_lr"], config["optimizer"]["lr"], config["data"]["parses"]
    assert values == (False, None, 1e-5, None)


def test_a_sweep_survives_a_failed_trial_and_skips_finished_ones(cli, pair_files):
    parameters = {"model": {"value": "overlap"}, "optimizer": {"parameters": {"lr": {"values": [-1, 0.0, 0.1]}}}}
    words = ["sweep", sweep_file(parameters), "--data", pair_files["similarity"], "--gpus", "0,1"]
    first = cli(*words, code=1)
    assert "--optimizer.lr" in first.err
    assert [line.split()[-2] for line in first.out.splitlines()[2:]] == ["0.1", "0.0", "-1"]
    assert "test" not in first.out
    stamps = {path: path.stat().st_mtime_ns for path in Path().glob("lightning_logs/sweeps/mine/*/metrics.json")}
    cli(*words, "--optimizer.lr", 0.1)
    assert len(stamps) == 2
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}


def test_settings_are_ranked_by_their_mean_over_seeds(cli, pair_files):
    file = sweep_file({"optimizer.lr": {"values": [0.0, 0.1]}})
    words = ["sweep", file, "--model=overlap", "--data", pair_files["similarity"], "--seeds", "0,1"]
    commands = [shlex.split(line)[1:] for line in cli(*words, "--trainer.max_epochs=1", "--dry_run").out.splitlines()]
    for command in commands:
        cli(*command)  # in this process, which is quicker than the sweep's own
    dev = [Run(Path(command[-1].removeprefix("--out="))).record.scores["dev"]["pearson"] for command in commands]
    rows = [line.split() for line in cli(*words, "--trainer.max_epochs=1").out.splitlines()[2:]]
    expected = [
        [f"{mean(x):.4f}", f"{stdev(x):.4f}", "2", "of", "2", lr] for x, lr in [(dev[:2], "0.0"), (dev[2:], "0.1")]
    ]
    assert [row[:-1] for row in rows] == sorted(expected, key=lambda row: -float(row[0]))


def test_settings_are_ranked_by_their_mean_over_folds(cli, pair_files):
    words = [
        "sweep",
        sweep_file({"trainer.max_epochs": {"value": 1}}),
        "--model=overlap",
        "--data",
        pair_files["similarity"],
    ]
    commands = [shlex.split(line)[1:] for line in cli(*words, "--folds", 2, "--dry_run").out.splitlines()]
    for command in commands:
        cli(*command)
    records = [Run(Path(command[-1].removeprefix("--out="))).record for command in commands]
    assert [(x.changes["data.folds"], x.changes.get("data.fold", 0)) for x in records] == [(2, 0), (2, 1)]
    (row,) = cli(*words, "--folds", 2).out.splitlines()[2:]
    assert row.split()[0] == f"{mean(x.main_score('dev') for x in records):.4f}"
    for option, value in [("--folds", 1), ("--folds", 10**9), ("--seeds", f"0,{2**32}")]:
        assert option in cli(*words, option, value, code=2).err


@pytest.mark.parametrize(("name", "is_maximised"), [("dev/main", True), ("dev/accuracy", True), ("dev/mse", False)])
def test_without_a_goal_the_better_score_comes_first(name, is_maximised):
    assert read_sweep(sweep_file({"seed": {"value": 0}}, metric={"name": name})).is_maximised == is_maximised


def test_the_trial_of_a_killed_sweep_stops():
    script = """
import functools, os, pathlib, subprocess
from pairzoo.training.sweeps import Job
os.dup2(1, 9)  # the trial holds our stdout open, so the test waits until it has ended
subprocess.Popen = functools.partial(subprocess.Popen, pass_fds=[9])
Job.of({"model": "overlap", "data": "probe"}, [], {}, pathlib.Path()).start(None)
os.kill(os.getpid(), 9)
"""
    run_process(sys.executable, "-c", script, code=-signal.SIGKILL)
    assert [path.read_text() for path in Path().iterdir()] == [""]  # its log, and no run


def test_a_dry_run_checks_every_trial_and_the_command_line_overrides_the_file(cli):
    file = sweep_file({"optimizer.lr": {"values": [0.1, -1]}}, command=["train", "--data", "sick", "--model=overlap"])
    words = ["sweep", file, "--data", "probe", "--dry_run"]
    assert "--optimizer.lr" in cli(*words, code=2).err
    assert "--trainer.max_epochs" in cli(*words, "--trainer.max_epoch", 1, code=2).err
    assert "train --model=overlap --optimizer.lr=0.1 --data=probe --out=" in cli(*words, "--count", 1).out


def test_a_finished_trial_must_have_the_same_config_code_and_data(cli, pair_files):
    code = written("mine.py", (ROOT / "tests/support/faulty_matcher.py").read_text())
    data, config = written("mine.csv", pair_files["similarity"].read_text()), written("c.yaml", "trainer.max_epochs: 1")
    words = ["sweep", sweep_file({"seed": {"value": 0}}), "--model", code, "--data", data, "--config", config]
    cli(*shlex.split(cli(*words, "--dry_run").out)[1:])
    for file, old, new, complaint in [
        (config, "1", "2", "--trainer.max_epochs"),
        (code, "Dropout(0.3)", "Dropout(0.4)", "sweeps/mine/"),
        (data, "dog", "cat", "sweeps/mine/"),
    ]:
        before = file.read_text()
        file.write_text(before.replace(old, new))
        assert complaint in cli(*words, code=2).err
        file.write_text(before)
    cli(*words)
    assert not list(Path().rglob("*.log"))


def test_each_gpu_gets_trials_of_its_own(cli, monkeypatch):
    fake = written("python", '#!/bin/sh\necho "$CUDA_VISIBLE_DEVICES"\n')
    fake.chmod(0o755)
    monkeypatch.setattr(sweeps.sys, "executable", str(fake))
    cli(
        "sweep",
        sweep_file({"seed": {"values": [0, 1]}}),
        "--model=overlap",
        "--data=probe",
        "--gpus",
        "2,5",
        "--out",
        "trials",
        code=1,
    )
    assert sorted(log.read_text() for log in Path("trials").glob("*.log")) == ["2\n", "5\n"]


def test_a_random_search_repeats_itself_within_its_ranges():
    parameters = {
        "lr": {"distribution": "log_uniform_values", "min": "1e-5", "max": "1e-1"},
        "layers": {"min": 1, "max": 3},
        "batch": {"distribution": "q_uniform", "min": 8, "max": 32, "q": 8},
    }
    file = sweep_file(parameters, method="random", run_cap=200)
    trials = read_sweep(file).trials
    assert read_sweep(file, count=5).trials == trials[:5]
    assert 80 < sum(1e-5 <= trial["lr"] < 1e-3 for trial in trials) < 120
    assert {trial["layers"] for trial in trials} == {1, 2, 3}
    assert {trial["batch"] for trial in trials} == {8, 16, 24, 32}


@pytest.mark.parametrize(
    ("more", "complaint"),
    [
        ({"metric": {"name": "test/accuracy"}}, "test/accuracy"),
        ({"method": "bayes"}, "bayes"),
        ({"method": "random"}, "run_cap"),
        ({"early_terminate": {"type": "hyperband"}}, "early_terminate"),
        ({"metric": {"name": "dev/main", "target": 0.9}}, "target"),
        ({"metric": {"name": "dev/main", "goal": "maximise"}}, "maximise"),
        ({"parameters": {"x": {"value": 1, "distrbution": "normal"}}}, "distribution"),
        ({"parameters": {"x": {"min": 0.1, "max": 0.2}}}, r"\bx\b"),
        ({"parameters": {"x": 3}}, r"\bx\b"),
        ({"parameters": None}, "mine.yaml"),
        ({"method": "random", "run_cap": 10**9}, "mine.yaml"),
        ({"parameters": {"x": {"min": 0, "max": 10**10}}}, "mine.yaml"),
    ],
)
def test_a_bad_sweep_file_is_refused(more, complaint):
    with pytest.raises(UserError, match=complaint):
        read_sweep(sweep_file(**{"parameters": {"seed": {"values": [0]}}} | more))
