"""With the real W&B client, offline, by reading back what it stored."""

import json
import os
import struct
from pathlib import Path

import pytest

from pairzoo import Run
from pairzoo.training.tracking import Tracking

from support import PAIRZOO, run_process, written


@pytest.fixture(autouse=True)
def _logged_out(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")
    for folder in ("DATA", "CACHE", "CONFIG"):
        monkeypatch.setenv(f"WANDB_{folder}_DIR", str(tmp_path / "wandb-home"))


@pytest.fixture
def fresh_client():
    yield
    import wandb

    wandb.teardown()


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


def worst_errors(run):
    (file,) = Path(run).glob("wandb/offline-run-*/files/media/table/dev/*.json")
    return json.loads(file.read_text())


def test_two_matchers_log_the_same_keys_with_no_prompt(cli, tiny_bert, tiny_vectors, fresh_client):
    probe = [
        "train",
        "--data",
        "probe",
        "--data.limit",
        16,
        "--trainer.max_epochs",
        2,
        "--trainer.log_every_n_steps",
        1,
    ]
    run_process(*PAIRZOO, *probe, "--model", "isg", "--model.encoder", tiny_bert, "--out", "isg", input="")
    cli(*probe, "--model", "mpwim", "--model.encoder", tiny_vectors, "--model.hidden", 4, "--out", "mpwim")
    for name in ("isg", "mpwim"):
        records, metrics = stored(name), Run(Path(name)).metrics
        run = next(record.run for record in records if record.HasField("run"))
        config = {item.key: json.loads(item.value_json) for item in run.config.update}
        assert (run.project, run.run_group, run.job_type) == ("pairzoo", "probe", name)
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


def test_a_users_text_is_logged_only_on_request(cli, pair_files, fresh_client):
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


def test_one_switch_turns_it_off_and_keeps_the_csv(cli, pair_files):
    cli("train", "--model", "overlap", "--data", pair_files["ranking"], "--wandb", "false", "--out", "run")
    assert not Path("run/wandb").exists()
    assert "dev/map" in Path("run/logs/metrics.csv").read_text()


def test_the_mode_follows_the_login_and_wandb_mode_wins(monkeypatch):
    assert Tracking().mode == "offline"
    written("netrc", "machine 127.0.0.1:9 login user password made-up\n")
    assert (Tracking().mode, Tracking(enabled=False).mode) == ("online", "disabled")
    monkeypatch.setenv("WANDB_MODE", "offline")
    assert Tracking().mode == Tracking(enabled=False).mode == "offline"
