"""Real processes, over gloo on loopback."""

import csv
import os
import socket
import sys
from pathlib import Path

import pytest

from pairzoo import Run

from support import PAIRZOO, ROOT, faulty_training, run_process, written
from support.processes import command, run_together

pytestmark = pytest.mark.usefixtures("loopback_ranks")


def only_run():
    (folder,) = Path().glob("lightning_logs/*/*")
    return Run(folder)


def test_five_rows_over_two_ranks_count_once_and_the_batch_is_global(cli, pair_files):
    """Long answers keep the dev batches small, so that one question spans both ranks."""
    written("mine/train.csv", pair_files["ranking"].read_bytes())
    rows = [
        f"{q},{q} {'and so on ' * n * 150},{label}\n"
        for q, n, label in [("who", 2, 1), ("who", 3, 0), ("who", 1, 0), ("why", 2, 0), ("why", 3, 1)]
    ]
    for split in ("dev", "test"):
        written(f"mine/{split}.csv", "question,answer,label\n" + "".join(rows).replace("wh", split))
    train = ["train", "--model", "overlap", "--data", "mine", "--data.batch_size", 12, "--data.max_words", 2000]
    cli(*train, "--out", "alone")
    result = run_process(*PAIRZOO, *train, "--trainer.devices", 2)
    alone, shared = Run(Path("alone")), only_run()
    assert result.out.count("Saved in") == result.err.count("overlap on mine") == 1
    assert shared.metrics["hardware"]["devices"] == 2
    assert [row["score"] for row in shared.predictions()] == pytest.approx(
        [row["score"] for row in alone.predictions()], abs=1e-5
    )
    curves = []
    for run in (alone, shared):
        with (run.path / "logs/metrics.csv").open() as file:
            curves.append(
                [(row["step"], row["dev/map"], row["dev/mrr"]) for row in csv.DictReader(file) if row["dev/map"]]
            )
    assert curves[0] == curves[1]


def test_two_nodes_resume_after_sigterm(pair_files):
    train = faulty_training(pair_files["similarity"], "--trainer.num_nodes", 2)
    nodes = [{"NODE_RANK": str(node)} for node in range(2)]
    run_together(command(*train, "--out", "unbroken"), nodes)
    run_together(command(*train), [node | {"FAULT": "SIGTERM 8"} for node in nodes], code=143)
    (first, _), (second, _) = run_together(command("train", "--resume", only_run().path, *train[1:3]), nodes)
    assert "Saved in" in first
    assert not second
    assert only_run().predictions() == Run(Path("unbroken")).predictions()


_MATCHERS_AND_ABLATIONS = """
import itertools, sys
import pairzoo
from support import tiny
data, bert, vectors = sys.argv[1:]
runs = [(name, {}) for name in ("isg", "mpwim", "aligned-arcs", "wd-match")]
switches = itertools.product([True, False], repeat=3)
runs += [("isg", dict(zip(["use_semantics", "use_tags", "use_relations"], x))) for x in switches]
runs += [("isg", {"gamma": 9.0}), ("isg", {"readout": "flatten", "loops": True})]
for name, options in runs:
    settings = {"trainer.max_epochs": 1, "data.batch_size": 2}
    run = pairzoo.train(name, data, options={"model": tiny.options(name, bert, vectors) | options, **settings})
    assert run.metrics["hardware"]["devices"] == 2  # the launcher's count
"""


@pytest.mark.slow
def test_under_torchrun_no_main_matcher_or_ablation_trips_over_unused_parameters(tiny_bert, tiny_vectors):
    """`check_matcher` looks for unused parameters in all the other matchers, without starting processes."""
    for split, word in {"train": "dog", "dev": "man", "test": "bird"}.items():  # one-word texts have no arcs
        written(
            f"mine/{split}.csv",
            "a,b,label\ndog,cat,0\ndog,dog,1\ncat,cat,1\ndog runs,a cat,0\nThe dog runs,A dog runs,1\n".replace(
                "dog", word
            ).replace("cat", f"{word}s"),
        )
    torchrun = ["-m", "torch.distributed.run", "--nproc_per_node", 2, "--master_addr", "127.0.0.1"]
    words = [*torchrun, "--master_port", os.environ["MASTER_PORT"], written("all.py", _MATCHERS_AND_ABLATIONS)]
    run_process(
        sys.executable, *words, "mine", tiny_bert, tiny_vectors, env=os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    )
    assert len(list(Path().glob("lightning_logs/isg-mine/*/metrics.json"))) == 11


def test_slurm_requeues_with_its_checkpoint_inside_the_run(pair_files, tmp_path):
    written("bin/scontrol", '#!/bin/sh\necho "$@" > requeued\nls run > listing\n').chmod(0o755)
    job = {"SLURM_NTASKS": "2", "SLURM_NTASKS_PER_NODE": "2", "SLURM_JOB_NAME": "job", "SLURM_JOB_ID": "77"}
    job |= {"SLURM_NODEID": "0", "FAULT": "SIGUSR1 8", "PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    tasks = [job | {"SLURM_PROCID": str(task), "SLURM_LOCALID": str(task)} for task in range(2)]
    train = faulty_training(pair_files["similarity"], "--out", "run")
    run_together(command(*train), tasks)
    assert Path("requeued").read_text() == "requeue 77\n"
    assert "hpc_ckpt_1.ckpt" in Path("listing").read_text()
    assert [path.name for path in Path().rglob("*.ckpt")] == ["best.ckpt"]


def test_after_prepare_training_needs_no_parser_and_no_network(cli, monkeypatch):
    from pairzoo.text.spacy_parser import SpacyParser

    options = ["--model", "isg", "--data", "probe", "--data.limit", 8]
    cli("prepare", *options)
    monkeypatch.setattr(SpacyParser, "parse_afresh", lambda *_: pytest.fail("parsed again"))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))
    assert "Saved in" in cli("train", *options).out
