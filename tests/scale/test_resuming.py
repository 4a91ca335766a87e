"""Whatever stops a run, it goes on to the very result of an unbroken one."""

import csv
import errno
import os
import shlex
import signal
from pathlib import Path

import pytest
import torch
from filelock import FileLock

from pairzoo import Run

from support import ROOT, faulty_training, signal_after, written
from support.processes import command, run_forked, run_together

RUN, UNBROKEN = Run(Path("run")), Run(Path("unbroken"))
EVERY_STEP = ["--trainer.checkpoint_minutes", 0]


@pytest.fixture
def train(pair_files):
    return faulty_training(pair_files["similarity"])


def assert_same_as_unbroken():
    assert RUN.predictions() == UNBROKEN.predictions()
    assert all(RUN.metrics["protocol"][key] == UNBROKEN.metrics["protocol"][key] for key in ("best_epoch", "epochs"))
    assert curves(RUN) == curves(UNBROKEN)


def curves(run):
    with (run.path / "logs/metrics.csv").open() as file:
        return [[row[key] for key in ("step", "epoch", "train/loss", "dev/main")] for row in csv.DictReader(file)]


def printed_command(result):
    return shlex.split(result.err.rpartition(" pairzoo ")[2])


def crash(cli, monkeypatch, step, *words):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setenv("FAULT", f"crash {step}")
        cli(*words)


@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -signal.SIGKILL)])
def test_a_signal_in_mid_epoch(name, code, cli, train):
    cli(*train, "--out", "unbroken")
    often = EVERY_STEP * (name == "SIGKILL")
    result = run_forked(command(*train, *often, "--out", "run"), code, FAULT=f"{name} 8")
    assert torch.load(RUN.last_checkpoint, weights_only=True)["global_step"] == 8 + (name != "SIGKILL")
    cli(*(["train", "--resume", "run", *train[1:3]] if name == "SIGKILL" else printed_command(result)))
    assert_same_as_unbroken()
    assert not RUN.last_checkpoint.exists()


@pytest.mark.parametrize(
    "options",
    [
        "--optimizer.schedule linear",
        "--optimizer.schedule plateau --optimizer.name rmsprop --optimizer.lr 2 --trainer.max_epochs 7",
        "--trainer.val_check_interval 0.5 --trainer.checkpoint_minutes 99",
        "--data.batch_size 4 --trainer.accumulate_grad_batches 2",
    ],
)
def test_the_same_command_resumes_from_any_step(options, cli, train, monkeypatch):
    words = [*train, *EVERY_STEP, *options.split(), "--trainer.keep_last", "true"]
    cli(*words, "--out", "unbroken")
    for step in (0, 5, 6, 11, 12, 13, 23):  # the first and the last, and those around the ends of epochs
        crash(cli, monkeypatch, step, *words, "--out", "run")
    cli(*words, "--out", "run")
    assert_same_as_unbroken()
    ends = [torch.load(run.last_checkpoint, weights_only=True) for run in (RUN, UNBROKEN)]
    assert ends[0]["lr_schedulers"] == ends[1]["lr_schedulers"]


def test_sigterm_to_the_whole_process_group_spares_the_workers_until_it_has_saved(train):
    run_forked(command(*train, "--data.num_workers", 1, "--out", "run"), code=143, FAULT="group 8")
    assert torch.load(RUN.last_checkpoint, weights_only=True)["global_step"] == 9


def test_patience_and_workers_survive_a_break(cli, train, monkeypatch):
    words = [*train, "--optimizer.lr", 0, "--trainer.patience", 2, *EVERY_STEP]
    cli(*words, "--out", "unbroken")
    crash(cli, monkeypatch, 14, *words, "--out", "run")
    cli(*words, "--out", "run", "--data.num_workers", 1)
    assert RUN.metrics["protocol"]["epochs"] == 3
    assert_same_as_unbroken()


def test_a_finished_run_is_skipped_and_a_changed_one_refused(cli, pair_files, monkeypatch):
    data = written("mine.csv", pair_files["similarity"].read_bytes())
    train = faulty_training(data)
    crash(cli, monkeypatch, 8, *train, "--out", "broken")
    cli(*train, "--out", "run")
    before = RUN.metrics_file.read_bytes()
    cli(*train, "--out", "run")
    assert "--optimizer.lr" in cli(*train, "--optimizer.lr", 0.1, "--out", "run", code=2).err
    data.write_text(data.read_text().replace("dog", "cat"))
    cli(*train, "--out", "run", code=2)
    cli(*train, "--out", "broken", code=2)
    assert RUN.metrics_file.read_bytes() == before


def test_a_finished_run_that_is_damaged_is_refused(cli, train):
    cli(*train, "--out", "run")
    for file in (RUN.best_checkpoint, RUN.predictions_file(), RUN.gold_file):
        whole = file.read_bytes()
        file.write_bytes(whole[:-50])
        assert file.name in cli(*train, "--out", "run", code=2).err
        file.write_bytes(whole)


def test_a_run_whose_code_was_edited_does_not_go_on(cli, train, monkeypatch):
    code = (ROOT / "tests/support/faulty_matcher.py").read_text()
    crash(cli, monkeypatch, 8, "train", "--model", written("mine.py", code), *train[3:], "--out", "run")
    written("mine.py", code.replace("Dropout(0.3)", "Dropout(0.35)"))
    assert "last.ckpt" in cli("train", "--resume", "run", "--model", "mine.py", code=2).err
    written("mine.py", code + "# A comment changes no score.\n")
    cli("train", "--resume", "run", "--model", "mine.py")


@pytest.mark.parametrize("while_training", [True, False])
def test_the_printed_command_finishes_all_folds(while_training, cli, train, monkeypatch):
    def finish(run, record, original=Run.finish):
        if run.path.name == "fold_1":
            raise KeyboardInterrupt
        original(run, record)

    config = written("a config.yaml", "seed: 3")
    with monkeypatch.context() as patch, signal_after(steps=12 if while_training else 0):
        patch.setattr(Run, "finish", finish)
        result = cli(
            *train, "--trainer.max_epochs=2", "--config", config, "--folds", 3, code=143 if while_training else 130
        )
    assert [x.parent.name for x in Path().glob("lightning_logs/*/*/*/metrics.json")] == ["fold_0"]
    cli(*printed_command(result))
    assert [Run(x).record.seed for x in Path().glob("lightning_logs/*/*/*")] == [3, 3, 3]


def test_a_damaged_run_is_refused_and_goes_on_once_it_is_put_back(cli, train, monkeypatch):
    words = [*train, "--trainer.log_every_n_steps", 1]
    cli(*words, "--out", "unbroken")
    crash(cli, monkeypatch, 10, *words, "--out", "run")  # four steps after its checkpoint
    for file, damaged, complaint in [
        (RUN.best_checkpoint, None, "best.ckpt"),
        (RUN.best_checkpoint, b"PK", "best.ckpt"),
        (RUN.last_checkpoint, RUN.best_checkpoint.read_bytes(), "last.ckpt"),
        (RUN.config_file, RUN.config_file.read_bytes().partition(b"optimizer:")[0], "config.yaml"),
    ]:
        whole = file.rename("whole")
        if damaged:
            file.write_bytes(damaged)
        assert complaint in cli("train", "--resume", "run", *train[1:3], code=2).err
        whole.replace(file)
    cli("train", "--resume", "run", *train[1:3])
    assert_same_as_unbroken()


def test_changed_vectors_and_a_new_label_are_refused(cli, pair_files, tiny_vectors):
    data = written("mine.csv", pair_files["classification"].read_bytes())
    vectors = written("mine.txt", Path(tiny_vectors).read_bytes())
    options = ["--model.encoder", vectors, "--model.hidden=4", "--trainer.max_epochs=2", "--trainer.keep_last=true"]
    words = ["train", "--model", "decatt", "--data", data, *options, "--out", "run"]
    cli(*words)
    vectors.write_text(vectors.read_text().replace("0.1", "0.2"))
    cli(*words, code=2)
    RUN.metrics_file.unlink()  # as if it had stopped in its last epoch
    assert "last.ckpt" in cli(*words, code=2).err
    data.write_text(data.read_text().replace("same", "alike", 15))
    assert "mine" in cli(*words, code=2).err


@pytest.mark.parametrize(("fault", "cause"), [("NaN", "--optimizer.lr"), ("memory", "--data.batch_size")])
def test_a_fault_names_its_cause_and_leaves_a_good_checkpoint(fault, cause, cli, train, monkeypatch):
    monkeypatch.setenv("FAULT", f"{fault} 8")
    assert cause in cli(*train, *EVERY_STEP, "--out", "run", code=2).err
    for checkpoint in (RUN.best_checkpoint, RUN.last_checkpoint):
        assert all(x.isfinite().all() for x in torch.load(checkpoint, weights_only=True)["state_dict"].values())


def test_a_full_disk_leaves_the_last_good_checkpoint(cli, train, monkeypatch):
    cli(*train, "--out", "unbroken")

    def fsync(_):
        if RUN.last_checkpoint.exists():
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        assert "No space left on device" in cli(*train, "--out", "run", code=2).err
    assert sorted(path.name for path in RUN.last_checkpoint.parent.iterdir()) == ["best.ckpt", "last.ckpt"]
    cli(*train, "--out", "run")
    assert_same_as_unbroken()


def test_two_runs_never_share_a_folder(cli, train):
    run_together(command(*train), [{}, {}])
    assert sorted(path.parent.name for path in Path().glob("lightning_logs/*/*/metrics.json")) == [
        "version_0",
        "version_1",
    ]
    with FileLock("run/.lock"):
        cli(*train, "--out", "run", code=2)
    assert not RUN.config_file.exists()


def test_one_value_for_everything_gets_a_warning(cli, pair_files):
    blind = [f"--model.use_{signal}=false" for signal in ("semantics", "tags", "relations")]
    result = cli(
        "train", "--model=isg", *blind, "--data", pair_files["similarity"], "--trainer.max_epochs=1", "--out=run"
    )
    warnings = [caveat for caveat in RUN.record.caveats if caveat.kind == "warning"]
    assert warnings
    assert all(caveat in result.out for caveat in warnings)
