import csv
import hashlib
import json
import shlex
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean, stdev

import pytest
import yaml

import pairzoo
from pairzoo import UserError
from pairzoo.analysis.groups import find_runs, runs_in
from pairzoo.analysis.searches import trial_counts
from pairzoo.training.sweep_file import read_sweep, shipped

from support import ROOT, run_process, signal_after, written
from support.sweeping import run_jobs_in_this_process, sweep_file

METRIC = {"name": "dev/main"}


@pytest.fixture
def started(monkeypatch):
    return run_jobs_in_this_process(monkeypatch)


@pytest.fixture
def overlap(pair_files):
    """The options of a quick run."""
    return ["--model=overlap", f"--data={pair_files['similarity']}", "--trainer.max_epochs=1"]


def rates(*values, name="mine", **more):
    return sweep_file({"optimizer.lr": {"values": list(values)}}, name, **{"metric": METRIC} | more)


def rows_of(result):
    """The cells of a printed ranking, below its title and its header."""
    return [line.split() for line in result.out.splitlines()[3:]]


def rate(run):
    return run.record.changes["optimizer.lr"]


@pytest.mark.parametrize("name", shipped())
def test_a_shipped_sweep_works_with_the_arguments_of_wandb_agent(name, cli):
    from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

    content, sweep = yaml.safe_load(shipped()[name].read_text()), read_sweep(name)
    assert (content["program"], content["command"]) == ("pairzoo", ["${env}", "${program}", "train", "${args}"])
    assert content["project"] == "pairzoo"  # that of single runs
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


def test_the_best_on_dev_of_each_file_is_trained_again_and_compared_alone(cli, started, overlap, pair_files):
    # The second file looks for the lowest score, so the two choices cannot both be right by accident.
    files = rates(0.0, 0.2, 0.5, name="high"), rates(0.3, 1e-5, 0.6, name="low", metric=METRIC | {"goal": "minimize"})
    words = ["sweep", *files, *overlap, "--count=2", "--out=study"]
    ranking = cli(*words).out
    trials = [job.run for job in started]
    assert [rate(run) for run in trials] == [0.0, 0.2, 0.3, 1e-5]
    dev = {run: run.record.main_score("dev") for run in trials}
    assert [row["dev"] for row in pairzoo.compare("study").scores] == [
        *sorted(map(dev.get, trials[:2]), reverse=True),
        *sorted(map(dev.get, trials[2:])),
    ]
    cli("compare", "study", "--out=dev.csv")
    assert {row["optimizer.lr"] for row in csv.DictReader(Path("dev.csv").read_text().splitlines())} >= {"1e-05"}
    reports = [ranking, cli("compare", "study").out, cli("compare", "study", "--per_run").out]
    shown = "".join([*reports, *(job.log.read_text() for job in started)])
    for run in trials:
        assert all(f"{dev[run]:.4f}" in report for report in reports[:2])
        assert f"{run.record.main_score('test'):.4f}" not in shown
    assert pairzoo.compare(trials[0]).scores[0]["mean"] == pytest.approx(trials[0].record.main_score("test"))

    for run in trials:  # turns the order on the test split round
        metrics = run.metrics
        run.metrics_file.write_text(json.dumps(metrics | {"test": metrics["test"] | {"pearson": -dev[run]}}))
    comparison = cli(*words, "--final_seeds=1,2").out
    finals = [job.run for job in started[4:]]
    best = [rate(max(trials[:2], key=dev.get)), rate(min(trials[2:], key=dev.get))]
    assert [(run.record.seed, rate(run)) for run in finals] == [(seed, x) for seed in (1, 2) for x in best]
    assert comparison == cli("compare", "study").out == cli("compare", *(run.path for run in finals)).out
    assert trial_counts(runs_in(["."])) == {run.path.resolve(): 2 for run in finals}
    assert trial_counts(runs_in([finals[0], trials[0]])) == {finals[0].path.resolve(): 2}

    shutil.move("study", "moved")
    assert cli("compare", "moved").out == comparison
    arguments = {"model": "overlap", "data": pair_files["similarity"], "options": {"trainer": {"max_epochs": 1}}}
    with ThreadPoolExecutor() as pool:
        again = pool.submit(pairzoo.sweep, files, count=2, final_seeds=[1, 2], out="moved", **arguments).result()
    assert (len(started), again.failed, str(again)) == (8, [], comparison)
    assert sorted(row["mean"] for row in again.comparison.scores) == pytest.approx(
        sorted(mean(run.record.main_score("test") for run in again.finals if rate(run) == x) for x in best)
    )


def test_the_finals_resume_and_follow_a_new_winner_to_other_data(cli, started, overlap, pair_files):
    other = shutil.copy(pair_files["ranking"], "other.csv")
    words = ["sweep", rates(0.0, 0.2), *overlap, "--data.batch_size=8", "--out=study"]
    cli(*words, "--count=1")
    words.append("--final_seeds=0")
    with signal_after(1):
        cli(*words, "--count=1", code=1)
    final = started[-1].run
    assert (final.is_finished, final.last_checkpoint.exists()) == (False, True)
    cli(*words, "--count=1")
    assert [job.run for job in started[1:]] == [final, final]
    assert final.predictions() == started[0].run.predictions()
    cli(*words, "--final_data", f"{pair_files['similarity']},{other}")
    cli(*words[:-1])  # without --final_seeds, which keeps the finals
    found = find_runs(["study"])
    assert sorted((run.record.data, rate(run)) for run in found) == [("other", 0.2), ("similarity", 0.2)]
    assert set(trial_counts(runs_in(["study"])).values()) == {2}
    (file,) = Path("study").glob("*.search.json")
    file.write_text(file.read_text().replace('"runs"', '"r"'))
    assert file.name in cli("compare", "study", code=2).err


def test_each_data_set_has_its_own_winner_and_a_grid_without_a_metric_shows_its_test_scores(started, pair_files):
    kinds = ["ranking", "similarity"]
    parameters = {"data": {"values": [str(pair_files[x]) for x in kinds]}, "optimizer.lr": {"values": [0.0, 0.2]}}
    arguments = {"model": "overlap", "out": "grid", "options": {"trainer.max_epochs": 1}}
    pairzoo.sweep(sweep_file(parameters), **arguments)
    assert len(find_runs(["grid"])) == 4
    finals = pairzoo.sweep(sweep_file(parameters), final_seeds=[1], **arguments).finals
    assert [run.record.data for run in finals] == kinds
    assert find_runs(["grid"]) == finals


@pytest.mark.parametrize(
    ("more", "complaint"),
    [
        ([], "--count 2"),
        (["--count=3"], "--count 2"),
        (["mine.yaml", "--count=2"], "name"),
        (["--count=2", "--final_data=sick"], "--final_seeds"),
        (["--count=2", "--final_seeds=0", "--final_data=sikc"], "sikc"),
        (["--count=2", f"--final_seeds={2**32}"], "--final_seeds"),
        (["--count=2", f"--seeds=0,{2**32}"], "--seeds"),
        (["--count=2", "--folds=1"], "--folds"),
        (["--count=2", f"--folds={10**9}"], "--folds"),
    ],
)
def test_an_unfair_or_mistaken_study_is_refused_before_it_trains(more, complaint, cli, overlap):
    assert complaint in cli("sweep", rates(0.1, 0.2), rates(0.1, 0.2, 0.3, name="more"), *overlap, *more, code=2).err
    assert not Path("lightning_logs").exists()


def test_the_shipped_searches_are_equal_and_differ_in_every_trial_over_static_vectors():
    searches = [read_sweep(f"{name}-search").trials for name in ("isg", "mpwim", "cross-encoder")]
    for key in ("model.encoder", "data.name", "data.batch_size", "optimizer.encoder_lr"):
        assert len({tuple(trial[key] for trial in trials) for trials in searches}) == 1
    assert [len({trial["optimizer.lr"] for trial in trials}) for trials in searches] == [8, 8, 8]


def test_make_study_covers_the_eight_benchmarks_over_both_inputs(cli):
    text = run_process("make", "--dry-run", "--old-file=.venv/.ready", "study", "PRESET=paper", "COUNT=1", cwd=ROOT).out
    commands = [shlex.split(line.partition(">&2")[0])[1:] for line in text.splitlines() if "pairzoo sweep" in line]
    planned = set()
    for words in commands:
        start = words.index("--model.encoder")
        given = dict(zip(words[start::2], words[start + 1 :: 2], strict=True))
        for model in (read_sweep(name).trials[0]["model.name"] for name in words[1:start]):
            planned |= {
                (model, given["--model.encoder"], given["--preset"], x) for x in given["--final_data"].split(",")
            }
    assert len(cli(*commands[-1], "--dry_run").out.splitlines()) == 2
    inputs = [(x, "google-bert/bert-base-uncased") for x in ("isg", "mpwim", "cross-encoder")]
    inputs += [("isg", "spacy"), ("mpwim", "spacy")]
    benchmarks = "snli quora twitter pit2015 sts2014 wikiqa trecqa sick".split()
    assert planned == {(*x, "paper", data) for x in inputs for data in benchmarks}


def test_the_sweep_file_in_the_manual_works(cli):
    text = (ROOT / "docs/train.md").read_text().partition("```yaml\n")[2].partition("```")[0]
    assert "--model=isg" in cli("sweep", written("my.yaml", text), "--count=1", "--dry_run").out


def test_a_sweep_survives_a_failed_trial_and_skips_finished_ones(cli, started, overlap):
    words = ["sweep", sweep_file({"optimizer": {"parameters": {"lr": {"values": [-1, 0.0, 0.1]}}}}), *overlap]
    first = cli(*words, "--gpus=0,1", code=1)
    assert "--optimizer.lr" in first.err
    assert [row[-2] for row in rows_of(first)] == ["0.1", "0.0", "-1"]
    cli(*words, "--optimizer.lr", 0.1, "--wandb.tags=later", "--data.num_workers=0")
    assert len(started) == 2


def test_the_folder_of_an_earlier_version_is_found(cli):
    words = ["--data=probe", "--model=overlap", "--optimizer.lr=0.1", "--wandb=false"]
    folder = Path("old", "overlap-probe-" + hashlib.sha256("\0".join(words).encode()).hexdigest()[:8])
    folder.mkdir(parents=True)
    assert cli("sweep", rates(0.1), *words, "--out=old", "--dry_run").out.split()[-1] == f"--out={folder}"


def test_settings_are_ranked_by_their_mean_over_seeds(cli, started, overlap):
    rows = rows_of(cli("sweep", rates(0.0, 0.1), *overlap, "--seeds", "0,1"))
    dev = [job.run.record.scores["dev"]["pearson"] for job in started]
    expected = [
        [f"{mean(x):.4f}", f"{stdev(x):.4f}", "2", "of", "2", lr] for x, lr in [(dev[:2], "0.0"), (dev[2:], "0.1")]
    ]
    assert [row[:-1] for row in rows] == sorted(expected, key=lambda row: -float(row[0]))


def test_settings_are_ranked_by_their_mean_over_folds_which_the_finals_keep(cli, started, overlap):
    words = ["sweep", rates(0.1), *overlap, "--folds", 2]
    (row,) = rows_of(cli(*words))
    assert row[0] == f"{mean(job.run.record.main_score('dev') for job in started):.4f}"
    cli(*words, "--final_seeds=1")
    records = [job.run.record for job in started]
    assert [(x.seed, x.changes["data.folds"], x.changes.get("data.fold", 0)) for x in records] == [
        (seed, 2, fold) for seed in (0, 1) for fold in (0, 1)
    ]


@pytest.mark.parametrize(("name", "is_maximised"), [("dev/main", True), ("dev/accuracy", True), ("dev/mse", False)])
def test_without_a_goal_the_better_score_comes_first(name, is_maximised):
    assert read_sweep(sweep_file({"seed": {"value": 0}}, metric={"name": name})).is_maximised == is_maximised


def test_the_trial_of_a_killed_sweep_stops():
    script = """
import functools, os, pathlib, subprocess
from pairzoo.training.jobs import Job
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
    assert "train --model=overlap --optimizer.lr=0.1 --data=probe --" in cli(*words, "--count", 1).out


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
    monkeypatch.setattr(sys, "executable", str(fake))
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
    few = read_sweep(file, count=12, overridden=["lr"]).trials
    assert len({(trial["layers"], trial["batch"]) for trial in few}) == 12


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
