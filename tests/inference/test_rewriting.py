"""The rewritten graphs give the scores of plain versions, and an export's README gives its run's answers."""

import contextlib
import re
import shlex
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
import transformers

import pairzoo
from pairzoo.inference.graph import Graph
from pairzoo.inference.onnx_backend import OnnxModel
from pairzoo.inference.rewriting import quantise
from pairzoo.machine import environment
from pairzoo.runs.export import Export
from pairzoo.testing import random_pairs

from support import ROOT, tiny

PAIRS = [("The dog sees a cat.", "A cat isn't seen."), ("[SEP]  café", "Go"), ("a dog " * 90, "the cat " * 300)]
SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
RELATIVE = {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_buckets": 16, "share_att_key": True}


def test_an_int8_product_scales_each_row_and_each_column_by_its_largest_value():
    random = np.random.default_rng(0)
    weights, x = random.normal(size=(40, 24)).astype("f"), random.normal(size=(3, 5, 40)).astype("f")
    x[0, 0], x[1, 1] = 0, x[1, 1] * 1000
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["" : 18]>
        product (float[B, T, 40] input_ids) => (float[B, T, 24] y) { y = MatMul(input_ids, weights) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    onnx.save(model, "model.onnx")
    assert quantise(Path("model.onnx"))
    rows, columns = np.abs(x).max(-1, keepdims=True).clip(1e-12) / 127, np.abs(weights).max(0) / 63
    expected = (np.round(x / rows) @ np.round(weights / columns)) * rows * columns
    np.testing.assert_allclose(OnnxModel(Path("model.onnx")).run(dict, [{"input_ids": x}]), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("kind", "options", "fused"),
    [
        ("bert", {}, 2),
        ("roberta", {"pad_token_id": 0, "type_vocab_size": 2}, 2),
        ("deberta-v2", {**RELATIVE, "pooler_hidden_size": 32}, 0),
        ("llama", {"pad_token_id": 0}, 2),  # its queries are rotated, and its mask looks only backwards
    ],
)
def test_a_rewritten_transformer_gives_the_scores_of_the_plain_one(kind, options, fused, tiny_bert):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert, split_special_tokens=True)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), num_labels=3, initializer_range=0.2, **SIZES, **options
    )
    torch.manual_seed(0)
    plain = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    plain.save_pretrained("model")
    tokenizer.save_pretrained("model")
    pairs = [*PAIRS[:2], ("a dog " * 20, "the cat " * 30), ("The dog sees a cat.", "A cat isn't seen")]
    expected = [plain(**tokenizer([a], [b], return_tensors="pt")).logits.softmax(1)[0].tolist() for a, b in pairs]
    for source in ("hf:model", pairzoo.export("hf:model", "out")):
        found = [list(row["probabilities"].values()) for row in pairzoo.load(source).predict(pairs)]
        np.testing.assert_allclose(found, expected, atol=1e-5)
    graph = Graph(Path("out/model.onnx"))
    assert len(graph.nodes("MultiHeadAttention")) == fused
    assert [graph.made_by(tile.input[0], "Slice") is not None for tile in graph.nodes("Tile")] == [True] * (
        4 - 2 * fused
    )
    assert not graph.nodes("Transpose") or kind in ("deberta-v2", "llama")


@pytest.mark.parametrize(
    ("name", "can_batch"), [("isg", True), ("cross-encoder", True), ("esim", False), ("syntax-bert", False)]
)
def test_an_int8_score_is_the_same_in_any_batch(name, can_batch, tiny_bert, tiny_vectors, monkeypatch):
    monkeypatch.setattr("pairzoo.inference.export_onnx.TEXT_PAIRS", [("a", "dog")])  # the only tree without a parser
    original = tiny.predictor(name, tiny_bert, tiny_vectors)
    export = Export(pairzoo.export(original, "out").path)
    manifest = export.read()
    assert quantise(export.model_file) == can_batch
    export.write(manifest | {"int8": True, "batches_equal_lengths": can_batch})
    lengths = np.random.default_rng(0).integers(1, 9, (80, 2)).tolist()
    exported, packed = pairzoo.load("out"), [(a.pack(), b.pack()) for a, b in random_pairs(lengths, seed=1)]
    together = exported.of_parses(packed)
    np.testing.assert_allclose(together, np.concatenate([exported.of_parses([two]) for two in packed]), atol=1e-6)
    assert 1e-5 < np.abs(together - original.of_parses(packed)).max() < 0.1


@pytest.mark.parametrize(
    ("name", "kind"), [*(("cross-encoder", kind) for kind in tiny.KINDS), ("bi-encoder", "classification")]
)
def test_the_readme_gives_the_runs_answers_with_three_packages(name, kind, trained):
    run = trained(name, kind)
    pairzoo.export(run, "out")
    (code,) = re.findall(r"```python\n(.*?)```", Path("out/README.md").read_text(), re.DOTALL)
    imported = set(re.findall(r"^(?:import|from) (\w+)", code, re.MULTILINE))
    assert imported == {"os", "unicodedata", "numpy", "onnxruntime", "tokenizers"}
    needed = shlex.split(re.findall(r"^pip install (.*)", Path("out/README.md").read_text(), re.MULTILINE)[0])[1:]
    assert set(needed) <= set((ROOT / "requirements-predict.txt").read_text().split())  # with the same bounds
    with contextlib.chdir("out"), environment(ORT_DISABLE_TELEMETRY="1"):
        exec(code, example := {})
    for pair, expected in zip(PAIRS, pairzoo.load(run).predict(PAIRS), strict=True):
        expected.pop("cut", None)
        assert example["predict"](*pair) == {key: pytest.approx(x, abs=1e-5) for key, x in expected.items()}
