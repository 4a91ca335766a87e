"""On one CUDA GPU, with the CPU as the oracle."""

import copy
import os
import socket
from pathlib import Path

import pytest
import torch
from lightning.pytorch.utilities import move_data_to_device

import pairzoo
from pairzoo import Run, catalog
from pairzoo.testing.samples import batch_of, random_pairs

from support import PAIRZOO, faulty_training, run_process, tiny

pytestmark = pytest.mark.cuda
every_matcher = pytest.mark.parametrize("name", catalog.matchers())
PAIRS = [("The dog eats the bread", "A dog eats bread"), ("Cat", "The tall woman sings in the old garden today")]


def step(model, half=None):
    """Probabilities and gradients, on the CPU."""
    batch = move_data_to_device(batch_of(model, random_pairs([(5, 7), (9, 3), (1, 1)]), "abc"), model.device)
    with torch.autocast("cuda", half, enabled=half is not None):
        output = model(batch)
        loss = sum(model.losses(output, batch).values())
    loss.backward()
    return output.probabilities.cpu(), {k: p.grad.cpu() for k, p in model.named_parameters() if p.grad is not None}


def without_dropout(model):
    """cuDNN's LSTM has no gradient in eval mode."""
    for layer in model.modules():
        layer.training = isinstance(layer, torch.nn.LSTM)
    return model


def probabilities(predictor, pairs, **options):
    return predictor.probabilities(pairs, **options)[0]


@every_matcher
def test_outputs_and_gradients_are_the_cpus(name, tiny_bert, tiny_vectors):
    model = without_dropout(tiny.matcher(name, **tiny.options(name, tiny_bert, tiny_vectors)).double())
    on_gpu = copy.deepcopy(model).cuda()
    torch.testing.assert_close(step(on_gpu), step(model), atol=1e-6, rtol=1e-5)


@every_matcher
@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16], ids=str)
def test_mixed_precision_stays_close(name, half, tiny_bert, tiny_vectors):
    model = without_dropout(tiny.matcher(name, **tiny.options(name, tiny_bert, tiny_vectors))).cuda()
    (exact, _), (mixed, gradients) = step(copy.deepcopy(model)), step(model, half)
    torch.testing.assert_close(mixed, exact, atol=0.05, rtol=0)
    assert all(gradient.isfinite().all() for gradient in gradients.values())


@every_matcher
@pytest.mark.parametrize(("precision", "kind"), [*zip(["32-true", "bf16-mixed", "16-mixed"], tiny.KINDS, strict=True)])
def test_it_trains_by_default_and_loads_anywhere(name, precision, kind, pair_files, tiny_bert, tiny_vectors):
    small = {"model": tiny.options(name, tiny_bert, tiny_vectors), "trainer.max_epochs": 2}
    run = pairzoo.train(name, pair_files[kind], options=small | {"trainer.precision": precision})
    hardware = run.metrics["hardware"]
    assert (hardware["device"], hardware["precision"]) == (torch.cuda.get_device_name(), precision)
    assert run.metrics["preset"] == "paper"
    on_cpu, on_gpu = (probabilities(pairzoo.load(run, device=device), PAIRS) for device in ("cpu", "cuda"))
    torch.testing.assert_close(on_gpu, on_cpu, atol=1e-5, rtol=0)


def test_full_size_answers_depend_on_neither_device_nor_batch(pair_files, tiny_vectors):
    options = {"model.encoder": tiny_vectors, "trainer.max_epochs": 2}
    run = pairzoo.train("mpwim", pair_files["similarity"], options=options)
    pairs = [tuple(line.split(",")[:2]) for line in pair_files["similarity"].read_text().splitlines()]
    exact, on_gpu = probabilities(pairzoo.load(run), pairs), pairzoo.load(run, device="cuda")
    for batch_size in (1, 64):
        torch.testing.assert_close(probabilities(on_gpu, pairs, batch_size=batch_size), exact, atol=2e-6, rtol=0)


@pytest.mark.parametrize("name", ["isg", "mpwim", "esim"])
def test_evaluate_and_explain(name, trained, cli):
    run = trained(name)
    scores = cli("evaluate", run.path, "--device", "cuda", "--json").json
    assert scores["accuracy"] == pytest.approx(run.metrics["test"]["accuracy"])
    on_cpu, on_gpu = (cli("explain", run.path, *PAIRS[0], "--device", x).json["alignment"] for x in ("cpu", "cuda"))
    torch.testing.assert_close(torch.tensor(on_gpu), torch.tensor(on_cpu), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("precision", ["32-true", "16-mixed"])
def test_it_resumes_after_a_signal(precision, cli, pair_files):
    train = faulty_training(pair_files["similarity"], "--trainer.precision", precision)
    cli(*train, "--out", "unbroken")
    run_process(*PAIRZOO, *train, "--out", "run", code=143, env=os.environ | {"FAULT": "SIGTERM 8"})
    assert "Resuming" in cli(*train, "--out", "run").err
    assert Run(Path("run")).metrics["test"] == pytest.approx(Run(Path("unbroken")).metrics["test"], abs=1e-4)


def test_one_rank_over_nccl_trains_as_one_device_does(cli, pair_files, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        monkeypatch.setenv("MASTER_PORT", str(probe.getsockname()[1]))
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    train = faulty_training(pair_files["similarity"])
    cli(*train, "--out", "alone")
    run_process(*PAIRZOO, *train, "--trainer.strategy", "ddp", "--out", "rank")
    assert Run(Path("rank")).metrics["test"] == pytest.approx(Run(Path("alone")).metrics["test"], abs=1e-4)


def test_a_full_gpu_gets_a_remedy(cli, pair_files, tiny_vectors):
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-5)
    try:
        train = ["train", "--model", "mpwim", "--model.encoder", tiny_vectors, "--data", pair_files["similarity"]]
        assert "Halve --data.batch_size" in cli(*train, code=2).err
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_a_missing_gpu_gets_a_remedy(cli, trained):
    missing = f"cuda:{torch.cuda.device_count()}"
    assert "Try cpu" in cli("predict", trained("overlap").path, "--pair", *PAIRS[0], "--device", missing, code=2).err
