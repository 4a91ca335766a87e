"""With the real W&B client: offline, by reading back what it stored, and online, against a loopback stand-in."""

import csv
import json
import os
import struct
import sys
from pathlib import Path
from unittest import mock

import pytest
import yaml
from click.testing import CliRunner

import pairzoo
from pairzoo import Run, UserError
from pairzoo.training.sweep_file import shipped
from pairzoo.training.tracking import Tracking, tracking_state

from support import faulty_training, flags, written
from support.sweeping import run_jobs_in_this_process, sweep_file
from support.wandb_server import ENTITY, KEY, SWEEP, wandb_server

STEP = "trainer/global_step"


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """Gives the only server that wandb knows of. Each test starts logged out, with a client that has read nothing."""
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")  # all of wandb's telemetry, in Python and in its service
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    for folder in ("DATA", "CACHE", "CONFIG"):
        monkeypatch.setenv(f"WANDB_{folder}_DIR", str(tmp_path / "wandb-home"))
    with wandb_server() as server:
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        forget()
        yield server
        forget()


def forget():
    """Makes wandb read its settings and credentials again, as a new process would."""
    import wandb

    wandb.teardown()


def wandb_command(*words):
    from wandb.cli.cli import cli

    forget()
    with mock.patch.dict(os.environ):  # some commands set variables
        assert CliRunner().invoke(cli, words, catch_exceptions=False).exit_code == 0
    forget()


def state(**options):
    forget()
    return tracking_state(Tracking(**options))


def axis(run, key):
    """Returns the x axis of a chart, as the server got it. A name is field 1, a glob 2, and an axis 4 or 5."""
    metrics = run.config["_wandb"]["value"]["m"]
    metric = next(x for x in metrics if x.get("1") == key or x.get("2") == "*")
    return metrics[metric["5"] - 1]["1"] if "5" in metric else metric["4"]


def stored(run):
    """The records of the log that `wandb sync` uploads: LevelDB's format, in blocks of 32 KiB."""
    from wandb.proto.wandb_internal_pb2 import Record

    (file,) = Path(run).glob("wandb/offline-run-*/*.wandb")
    content, place, pieces, records = file.read_bytes(), 7, b"", []
    while place + 7 <= len(content):
        _, length, kind = struct.unpack_from("<IHB", content, place)
        pieces, place = pieces + content[place + 7 : place + 7 + length], place + 7 + length
        if kind in (1, 4):  # whole, or last
            records.append(Record.FromString(pieces))
            pieces = b""
        place += -place % 2**15 if -place % 2**15 < 7 else 0
    return records


def history(records):
    rows = (record.history.item for record in records if record.HasField("history"))
    return [{item.key or item.nested_key[0]: json.loads(item.value_json) for item in row} for row in rows]


def described(run):
    return next(record.run for record in stored(run) if record.HasField("run"))


def worst_errors(run):
    (file,) = Path(run).glob("wandb/offline-run-*/files/media/table/dev/*.json")
    return json.loads(file.read_text())


def test_two_matchers_log_the_same_keys(cli, tiny_bert, tiny_vectors):
    probe = ["--data=probe", "--data.limit=16", "--trainer.max_epochs=2", "--trainer.log_every_n_steps=1"]
    cli("train", *probe, "--model=isg", "--model.encoder", tiny_bert, "--out=isg")
    labels = ["--wandb.tags=a, b", "--wandb.group=mine", "--out=mpwim"]
    cli("train", *probe, "--model=mpwim", "--model.encoder", tiny_vectors, "--model.hidden=4", *labels)
    for name, group, tags in [("isg", "probe", []), ("mpwim", "mine", ["a", "b"])]:
        records, metrics, run = stored(name), Run(Path(name)).metrics, described(name)
        assert (run.display_name, run.tags) == (f"{name}-probe-0", tags)
        config = {item.key: json.loads(item.value_json) for item in run.config.update}
        assert (run.project, run.run_group, run.job_type) == ("pairzoo", group, name)
        assert (config["model.name"], config["trainer.max_epochs"], config["data.limit"]) == (name, 2, 16)
        rows = history(records)
        assert {"train/loss", "train/pairs_per_second", "dev/accuracy", "dev/main"} <= {
            key for row in rows for key in row
        }
        assert (rows[-1]["dev/main"], rows[-1]["test/accuracy"]) == (
            metrics["dev"]["accuracy"],
            metrics["test"]["accuracy"],
        )
        table = worst_errors(name)
        assert {"a", "b", "gold", "predicted"} <= set(table["columns"])
        errors = [row[1] for row in table["data"]]
        assert errors == sorted(errors, reverse=True)
        assert Path(name, "logs/metrics.csv").exists()


def test_a_trial_in_its_own_process_logs_to_the_sweeps_group_with_no_prompt(cli, pair_files):
    cli("sweep", sweep_file({"model": {"value": "overlap"}}), "--data", pair_files["ranking"], "--out=2024")
    (config,) = Path("2024").glob("*/config.yaml")
    assert described(config.parent).run_group == "2024"


def test_a_study_names_and_groups_its_runs_and_logs_its_comparison(cli, pair_files, server, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", KEY)
    run_jobs_in_this_process(monkeypatch)
    files = [sweep_file({"optimizer.lr": {"values": [0.0, 0.1]}}, metric={"name": "dev/main"})]
    options = {"trainer.max_epochs": 1, "wandb": {"group": "paper", "tags": ["draft"]}}
    study = pairzoo.sweep(
        files, model="overlap", data=pair_files["similarity"], final_seeds=[1], options=options, out="x"
    )
    runs = {run.name: run for run in server.runs.values()}
    assert {name: (run.group, run.tags, "test/main" in run.summary) for name, run in runs.items()} == {
        "overlap-similarity-0 lr=0.0": ("paper", ["draft"], False),
        "overlap-similarity-0 lr=0.1": ("paper", ["draft"], False),
        "final overlap-similarity-1 lr=0.1": ("paper", ["draft", "final"], True),
        "comparison paper": ("paper", ["draft"], False),
    }
    assert not [key for row in runs["overlap-similarity-0 lr=0.1"].history for key in row if key.startswith("test/")]
    table = json.loads(server.uploads[runs["comparison paper"].summary["comparison/scores"]["path"]])
    assert [dict(zip(table["columns"], row, strict=True)) for row in table["data"]] == study.comparison.scores
    assert "wandb" not in cli("compare", "x").err


def test_a_users_text_is_logged_only_on_request(cli, pair_files):
    data = written(
        "mine.csv", pair_files["classification"].read_text().replace("The", "Secret").replace("same", "Secret")
    )

    def is_logged(folder):
        files = (path for path in Path(folder, "wandb").rglob("*") if path.is_file())
        return any(b"secret" in file.read_bytes().lower() for file in files if file.suffix in (".wandb", ".json"))

    cli("train", "--model", "overlap", "--data", data, "--out", "private")
    cli("train", "--model", "overlap", "--data", data, "--out", "asked", "--wandb.upload_text", "true")
    assert worst_errors("private")["columns"] == ["row", "error"]
    assert (is_logged("private"), is_logged("asked")) == (False, True)


def test_one_switch_turns_it_off_and_keeps_the_csv(cli, pair_files, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    cli("train", "--model", "overlap", "--data", pair_files["ranking"], "--wandb", "false", "--out", "run")
    assert not Path("run/wandb").exists()
    assert "dev/map" in Path("run/logs/metrics.csv").read_text()


def test_after_wandb_login_a_run_is_online_and_charted_by_step(cli, pair_files, server, monkeypatch):
    monkeypatch.delenv("WANDB_BASE_URL")  # the login stores the host in wandb's settings
    wandb_command("login", "--host", server.url, KEY)
    server.requests.clear()
    assert state().startswith("online")
    assert server.url in state()
    assert server.requests == []
    data = pair_files["classification"]
    result = cli("train", "--model=overlap", "--data", data, "--data.batch_size=8", "--trainer.max_epochs=2", "--out=x")
    run_id, metrics = Path("x/wandb/id").read_text(), Run(Path("x")).metrics
    assert f"/{ENTITY}/pairzoo/runs/{run_id}" in result.err
    assert list(server.runs) == [("pairzoo", run_id)]
    run = server.runs["pairzoo", run_id]
    assert (run.config["model.name"]["value"], run.exit_codes) == ("overlap", [0])
    assert axis(run, "dev/main") == axis(run, "test/main") == STEP
    assert [row[STEP] for row in run.history if "dev/main" in row] == [5, 11, 11]
    assert run.history[-1]["test/accuracy"] == run.summary["test/accuracy"] == metrics["test"]["accuracy"]
    assert any(name.startswith("media/table/dev/worst_errors") for name in server.uploads)


@pytest.mark.parametrize("mode", ["online", "offline"])
def test_a_resumed_run_goes_on_along_the_same_axis(mode, cli, pair_files, server, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", KEY)
    monkeypatch.setenv("WANDB_MODE", mode)
    monkeypatch.setenv("FAULT", "SIGTERM 8")
    train = faulty_training(pair_files["classification"], "--trainer.log_every_n_steps=1", "--out=run")
    cli(*train, code=143)
    monkeypatch.delenv("FAULT")
    forget()
    for folder in Path("run").glob("wandb/offline-run-*"):
        folder.rename("first-attempt")
    cli(*train)
    if mode == "online":
        (run,) = server.runs.values()
        assert (run.exit_codes, axis(run, "test/main")) == ([1, 0], STEP)
    rows = run.history if mode == "online" else history(stored("run"))
    steps = [row[STEP] for row in rows if "train/loss" in row]
    with Path("run/logs/metrics.csv").open() as lines:
        in_csv = [int(row["step"]) for row in csv.DictReader(lines) if row["train/loss"]]
    assert in_csv == list(range(24))
    assert steps == in_csv[0 if mode == "online" else 9 :]
    assert [row[STEP] for row in rows if "test/main" in row] == steps[-1:]
    assert bool(server.requests) == (mode == "online")


@pytest.mark.slow
def test_wandb_agent_puts_each_trial_in_the_sweeps_own_project_and_run(cli, pair_files, server, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", KEY)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    fixed = {"model.name": "overlap", "data.name": str(pair_files["classification"]), "trainer.max_epochs": 2}
    parameters = {name: {"value": x} for name, x in fixed.items()} | {"optimizer.lr": {"values": [0.02, 0.1]}}
    written("sweep.yaml", yaml.safe_dump(yaml.safe_load(shipped()["quick"].read_text()) | {"parameters": parameters}))
    wandb_command("sweep", "--project=search", "sweep.yaml")
    monkeypatch.setattr("wandb.wandb_agent.Agent.POLL_INTERVAL", 0.2)
    wandb_command("agent", "--count=1", f"{ENTITY}/search/{SWEEP}")
    for name, value in {"SWEEP_ID": SWEEP, "RUN_ID": "trial1", "PROJECT": "search"}.items():  # as the agent would
        monkeypatch.setenv(f"WANDB_{name}", value)
    cli("train", *flags(fixed), "--optimizer.lr=0.1")
    assert list(server.runs) == [("search", "trial0"), ("search", "trial1")]
    folders = {file.read_text(): Run(file.parents[1]) for file in Path("lightning_logs").glob("*/*/wandb/id")}
    for ((_, run_id), run), rate in zip(server.runs.items(), [0.02, 0.1], strict=True):
        assert (run.sweep, run.config["optimizer.lr"]["value"], run.exit_codes) == (SWEEP, rate, [0])
        assert (run.group, f"lr={rate}" in run.name.split()) == (SWEEP, True)
        assert run.summary["dev/main"] == run.history[-1]["dev/main"] == folders[run_id].metrics["dev"]["accuracy"]


def test_the_modes_that_wandb_stores_are_respected_and_wandb_mode_wins(cli, pair_files, server, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", KEY)
    train = ["train", "--model=overlap", "--data", pair_files["classification"], "--trainer.max_epochs=1"]
    wandb_command("offline")
    assert state().startswith("offline")
    cli(*train, "--out=offline")
    assert "test/main" in history(stored("offline"))[-1]
    wandb_command("disabled")
    assert state().startswith("disabled")
    cli(*train, "--out=disabled")
    assert not Path("disabled/wandb").exists()
    monkeypatch.setenv("WANDB_MODE", "online")
    assert state().startswith("online, ")
    assert server.requests == []


@pytest.mark.parametrize(
    ("variables", "enabled", "mode"),
    [
        ({}, True, "offline"),
        ({"MODE": "online"}, True, "offline"),
        ({"API_KEY": "short"}, True, "offline"),
        ({"API_KEY": KEY}, True, "online"),
        ({"API_KEY": KEY, "MODE": "shared"}, True, "online"),
        ({"API_KEY": KEY}, False, "disabled"),
        ({"API_KEY": KEY, "MODE": "disabled"}, True, "disabled"),
        ({"API_KEY": KEY, "MODE": "dryrun"}, True, "offline"),
        ({"API_KEY": KEY, "MODE": "online"}, False, "disabled"),
        ({"MODE": "offline"}, False, "disabled"),
    ],
)
def test_the_state_is_told_with_no_prompt_and_no_network(variables, enabled, mode, server, monkeypatch):
    monkeypatch.setattr("wandb.sdk.lib.wbauth.prompt.prompt_and_save_api_key", lambda **_: pytest.fail("It prompted."))
    for name, value in variables.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    assert state(enabled=enabled).startswith(mode)
    forget()  # sends whatever wandb has held back
    assert server.requests == []


@pytest.mark.parametrize(("name", "message"), [("WANDB_MODE", "WANDB_MODE"), ("WANDB_BASE_URL", "base_url")])
def test_a_setting_that_wandb_refuses_is_named(name, message, monkeypatch):
    monkeypatch.setenv(name, "on")
    with pytest.raises(UserError, match=message):
        state()


@pytest.mark.parametrize(("key", "asks_the_server"), [("", False), ("short", False), ("9" * 40, True)])
def test_with_no_good_key_a_run_is_offline(key, asks_the_server, cli, pair_files, server, monkeypatch):
    if key:
        monkeypatch.setenv("WANDB_API_KEY", key)
    cli("train", "--model=overlap", "--data", pair_files["ranking"], "--trainer.max_epochs=1", "--out=run")
    forget()
    assert "test/main" in history(stored("run"))[-1]
    assert (bool(server.requests), server.runs) == (asks_the_server, {})


def test_a_trial_that_the_server_refuses_stops_with_the_cause(cli, pair_files, server, monkeypatch):
    for name, value in {"API_KEY": KEY, "SWEEP_ID": SWEEP, "RUN_ID": "trial0", "PROJECT": "search"}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    server.refused = {"UpsertBucket"}
    assert "permission denied" in cli("train", "--model=overlap", "--data", pair_files["ranking"], code=2).err


def test_the_scores_arrive_though_the_table_cannot(cli, pair_files, server, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", KEY)
    server.refused = {"Viewer"}
    cli("train", "--model=overlap", "--data", pair_files["ranking"], "--trainer.max_epochs=1")
    (run,) = server.runs.values()
    assert ("test/main" in run.history[-1], run.exit_codes) == (True, [0])


def test_error_reports_are_off_before_wandbs_service_starts(monkeypatch):
    monkeypatch.delenv("WANDB_ERROR_REPORTING")
    monkeypatch.setattr("wandb.setup", lambda: sys.exit(os.environ.get("WANDB_ERROR_REPORTING")))
    with pytest.raises(SystemExit, match="false"):
        state()


def test_the_login_is_seen_beside_a_run_of_the_callers_own(server):
    import wandb

    written("netrc", f"machine 127.0.0.1:{server.server_port} login user password {KEY}\n")
    with wandb.init(project="own"):
        assert (Tracking().mode, Tracking(enabled=False).mode) == ("online", "disabled")
