"""Which devices a run takes, and the checks before it starts, with made-up GPUs, drivers, launchers and disks."""

import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import pairzoo
from pairzoo import Benchmark, UserError
from pairzoo.inference.torch_backend import without_cudnn_tf32
from pairzoo.text.spacy_parser import SpacyParser
from pairzoo.training import devices, gpus
from pairzoo.training.config import resolve
from pairzoo.training.experiment import Experiment
from pairzoo.training.request import Request

from support import written

TORCHRUN = {"TORCHELASTIC_RUN_ID": "x", "WORLD_SIZE": "4", "LOCAL_WORLD_SIZE": "4"}
TORCHRUN |= {"RANK": "2", "LOCAL_RANK": "2", "GROUP_RANK": "0"}
SLURM = {"SLURM_JOB_NAME": "job", "SLURM_PROCID": "0", "SLURM_LOCALID": "0", "SLURM_NODEID": "0"}
SBATCH = SLURM | {"ENVIRONMENT": "BATCH", "SLURM_NTASKS": "4"}


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Makes torch count GPUs, none of which can run anything, and puts an nvidia-smi on the path."""

    def pretend(count, capability=9.0, driver="580.65", cuda="13.0", **environment):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: divmod(round(10 * capability), 10))
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Made-up GPU")
        monkeypatch.setattr(torch.version, "cuda", cuda)
        written("bin/nvidia-smi", f"#!/bin/sh\necho '{driver}, {capability}'\n").chmod(0o755)
        for name, value in {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}", **environment}.items():
            monkeypatch.setenv(name, value)

    return pretend


@pytest.fixture
def nothing_is_fetched(monkeypatch):
    monkeypatch.setattr(Benchmark, "read_split", lambda *_: pytest.fail("fetched the data"))
    monkeypatch.setattr(SpacyParser, "__init__", lambda *_: pytest.fail("fetched the parser"))


def trainer_of(model="isg", every_gpu=True, **options):
    given = {key.replace("__", "."): str(value) for key, value in options.items()}
    return Experiment(
        resolve(Request.of({"model": model, "data": "snli", **given})), every_gpu=every_gpu
    ).launch_trainer


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({}, range(8)),
        ({"trainer__devices": 2}, range(2)),
        ({"trainer__devices": "[1,3]"}, [1, 3]),
        ({"data__batch_size": 4}, range(4)),  # a batch of four pairs
        ({"data__ranking_negatives": 7}, range(4)),  # and this one four lists
        ({"every_gpu": False}, [0]),
        ({"every_gpu": False, "trainer__devices": "auto"}, range(8)),
    ],
)
def test_a_run_takes_every_gpu_that_its_batch_can_feed(options, ids, machine):
    machine(8)
    assert trainer_of(**options).device_ids == list(ids)


@pytest.mark.parametrize(
    ("capability", "options", "expected"),
    [
        (9.0, {}, "4 × Made-up GPU, precision bf16-mixed with TF32"),
        (7.5, {}, "4 × Made-up GPU, precision 32-true"),
        (8.0, {"trainer__precision": "32-true"}, "4 × Made-up GPU, precision 32-true with TF32"),
        (9.0, {"trainer__devices": 1}, "Made-up GPU (1 of 4 visible GPUs), precision bf16-mixed with TF32"),
        (9.0, {"trainer__accelerator": "cpu"}, "CPU, precision 32-true"),
    ],
)
def test_the_precision_follows_the_card(capability, options, expected, machine):
    machine(4, capability)
    assert devices.described(trainer_of(**options)) == expected


def printed_config(cli, *more):
    return cli("train", "--model", "isg", "--data", "snli", "--print_config", *more).out


@pytest.mark.parametrize(
    ("count", "capability", "expected"), [(0, 9.0, ("cpu", "32-true")), (1, 7.5, ("cuda", "32-true"))]
)
@pytest.mark.parametrize("is_format_1", [False, True])
def test_a_config_from_a_gpu_follows_the_next_machine(count, capability, expected, is_format_1, machine, cli):
    machine(4)
    config = printed_config(cli)
    if is_format_1:  # which stored the machine's defaults
        config = printed_config(cli, "--trainer.accelerator=cuda", "--trainer.precision=bf16-mixed").partition("\n")[2]
    written("run/config.yaml", config)
    machine(count, capability)
    for request in [
        Request.of({}, [Path("run/config.yaml")]),
        Request.of({"resume": "run"}),
        Request.of({"model": "isg", "data": "snli", "out": "run"}),
    ]:
        trainer = Experiment(config := resolve(request)).launch_trainer
        assert (trainer.strategy.root_device.type, trainer.precision) == expected
        assert (config.preset, config.changes) == ("paper", {})


def test_a_named_device_and_precision_stay_with_the_run(machine, cli):
    machine(1)
    written("run/config.yaml", printed_config(cli, "--trainer.accelerator=cuda", "--trainer.precision=bf16-mixed"))
    machine(1, 7.5)
    assert Experiment(resolve(Request.of({"resume": "run"}))).launch_trainer.precision == "bf16-mixed"
    with pytest.raises(UserError, match="--trainer.precision"):
        trainer_of(out="run", trainer__precision="16-mixed")
    machine(0)
    with pytest.raises(UserError, match="CUDAAccelerator"):
        Experiment(resolve(Request.of({"resume": "run"})))


def test_a_finished_run_answers_only_for_the_precision_that_it_ended_in(cli, pair_files):
    train = ["train", "--model", "overlap", "--data", pair_files["ranking"], "--trainer.max_epochs=1", "--out", "run"]
    cli(*train)
    cli(*train, "--trainer.precision=32-true")
    assert "--trainer.precision" in cli(*train, "--trainer.precision=bf16-mixed", code=2).err


@pytest.mark.parametrize(
    ("environment", "options", "per_node", "total", "own"),
    [
        (TORCHRUN, {}, 4, 4, 2),
        (TORCHRUN, {"trainer__devices": -1}, 4, 4, 2),
        (TORCHRUN | {"WORLD_SIZE": "8"}, {}, 4, 8, 2),
        (TORCHRUN | SBATCH | {"SLURM_NTASKS": "1"}, {}, 4, 4, 2),
        (SLURM | {"SLURM_NTASKS": "4", "SLURM_NNODES": "2", "SLURM_LOCALID": "1"}, {}, 2, 4, 1),
        (SLURM | {"SLURM_NTASKS": "1"}, {}, 1, 1, 0),
        (SBATCH | {"SLURM_STEP_ID": "0"}, {}, 4, 4, 0),
        ({"SLURM_JOB_NAME": "shell", "SLURM_NTASKS": "4"}, {}, 1, 1, 0),
        (SBATCH, {}, 1, 1, 0),  # without srun, it would wait for three tasks that never start
    ],
)
def test_the_launcher_gives_the_count(environment, options, per_node, total, own, machine):
    machine(4, **environment)
    trainer = trainer_of(**options)
    assert (trainer.num_devices, trainer.world_size, devices.gpus_to_check(trainer)) == (per_node, total, [own])


@pytest.mark.parametrize(
    ("visible", "environment", "options", "complaint"),
    [
        (4, TORCHRUN, {"trainer__devices": 1}, "--trainer.devices is 1, but torchrun started 4 processes"),
        (4, TORCHRUN, {"trainer__devices": "0,1"}, "torchrun --nproc_per_node 2"),
        (4, TORCHRUN, {"trainer__num_nodes": 2}, "--trainer.num_nodes is 2, but torchrun"),
        (4, SLURM | {"SLURM_NTASKS": "1"}, {"trainer__devices": 4}, "SLURM started 1 process.*--ntasks-per-node 4"),
        (4, SBATCH, {"trainer__devices": 4}, "without srun"),
        (4, SLURM | {"SLURM_NTASKS": "3", "SLURM_NNODES": "2"}, {}, "3 tasks on 2 nodes"),
        (1, SLURM | {"SLURM_NTASKS": "4"}, {}, "sees only 1 of the GPUs.*--gpus-per-node"),
    ],
)
def test_a_contradiction_is_refused_by_name(visible, environment, options, complaint, machine):
    machine(visible, **environment)
    with pytest.raises(UserError, match=complaint):
        trainer_of(**options)


@pytest.mark.parametrize("count", [1, 2])
def test_a_gpu_that_is_counted_but_cannot_run_stops_a_run_before_any_download(count, machine, cli, nothing_is_fetched):
    machine(count, driver="550.54")
    message = cli("train", "--model", "isg", "--data", "snli", code=2).err
    assert "GPU 0 cannot run torch" in message
    assert "driver is 550.54" in message
    assert f"{sys.executable} -m pip install torch==2.13.0+cu126" in message
    assert not Path("lightning_logs").exists()


@pytest.mark.parametrize(
    ("driver", "capability", "cuda", "advice"),
    [
        ("550.54", 8.0, "13.0", "+cu126"),
        ("580.65", 7.0, "13.0", "+cu126"),  # CUDA 13 dropped the V100
        ("580.65", 12.0, "12.6", "+cu130"),
        ("580.65", 9.0, None, "+cu130"),
        ("570.86", 12.0, "13.0", "need driver 580"),
        ("470.82", 8.0, "13.0", "need driver 525"),
        ("470.82", 3.7, "13.0", "No one build"),
        ("580.65", 9.0, "13.0", "fit each other"),
    ],
)
def test_the_advice_fits_the_driver_and_the_card(driver, capability, cuda, advice, machine):
    machine(1, capability, driver, cuda)
    assert advice in gpus.torch_advice(gpus.driver())


def test_the_advised_torch_is_the_pinned_one(machine, pytestconfig):
    machine(1, driver="550.54")
    (pin,) = (x for x in (pytestconfig.rootpath / "constraints.txt").read_text().split() if x.startswith("torch=="))
    assert f"{pin}+cu" in gpus.torch_advice(gpus.driver())


def test_a_run_names_its_devices_and_a_gpu_that_torch_cannot_see(machine, cli, pair_files):
    machine(0, cuda=None, CUDA_VISIBLE_DEVICES="0")
    notes = cli("train", "--model", "overlap", "--data", pair_files["ranking"]).err
    assert "an NVIDIA GPU that torch cannot see" in notes
    assert "Devices: CPU, precision 32-true; 128 pairs a step" in notes


def leave_free(monkeypatch, megabytes):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=megabytes * 10**6))


@pytest.mark.parametrize(("megabytes", "complaint"), [(1, "for the run.*--out"), (300, "for snli.*PAIRZOO_DATA")])
def test_a_full_disk_stops_a_run_before_any_download(megabytes, complaint, monkeypatch, nothing_is_fetched):
    leave_free(monkeypatch, megabytes)
    with pytest.raises(UserError, match=complaint):
        pairzoo.train("isg", "snli")


def test_checkpoints_that_cannot_fit_stop_a_run_before_it_parses(monkeypatch, pair_files, tiny_vectors):
    leave_free(monkeypatch, 100)
    monkeypatch.setattr(SpacyParser, "parse", lambda *_: pytest.fail("parsed"))
    with pytest.raises(UserError, match="100 MB free, too little for the run's checkpoints"):
        pairzoo.train("mpwim", pair_files["ranking"], options={"model.encoder": tiny_vectors})


def test_tf32_settings_are_restored():
    with gpus.with_tf32(), without_cudnn_tf32():
        assert (torch.backends.cuda.matmul.allow_tf32, torch.backends.cudnn.allow_tf32) == (True, False)
    assert (torch.backends.cuda.matmul.allow_tf32, torch.backends.cudnn.allow_tf32) == (False, True)


def test_the_doctor_passes_a_sound_machine(cli):
    report = cli("doctor", "--json").json
    assert (report["ready"], report["problems"], report["torch"]) == (True, [], torch.__version__)
    assert report["parser"].startswith("en_core_web_lg-")
    assert report["wandb"].startswith("disabled")
    assert report.keys() == pairzoo.doctor().keys()
    assert os.environ["PAIRZOO_DATA"] in cli("doctor").out
    assert not list(Path().iterdir())


def test_the_doctor_names_every_problem(cli, machine, monkeypatch):
    machine(1, driver="550.54", WANDB_MODE="of", PAIRZOO_CACHE=str(written("a-file", "")))
    result = cli("doctor", "--json", code=2)
    assert (result.json["ready"], result.json["driver"], len(result.json["problems"])) == (False, "550.54", 3)
    assert all(remedy in result.err for remedy in ("+cu126", "WANDB_MODE", "PAIRZOO_CACHE"))
