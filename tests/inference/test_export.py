"""An ONNX export gives its run's answers wherever a run is expected, and needs no torch."""

import json
import os
import pickle
import shutil
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import numpy as np
import onnx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import pairzoo
from pairzoo import MatcherOutput, Predictor, UserError
from pairzoo.inference import exporting, onnx_backend
from pairzoo.inference.predictor import Origin
from pairzoo.inference.torch_backend import TorchBackend
from pairzoo.models.cross_encoder import CrossEncoder
from pairzoo.models.overlap import Overlap
from pairzoo.runs.paths import located, portable
from pairzoo.testing import random_pairs
from pairzoo.text.featurizer import Featurizer
from pairzoo.text.words import WordSplitter

from support import ROOT, json_lines, run_process, tiny, written

PAIRS = [
    ("The dog sees a cat.", "A cat isn't seen by the old dog today."),
    ("Stop", "Go"),
    ("[SEP] the dog", "A man " * 80),
    ("", "Nothing"),
]


def numbers(rows):
    return np.array([list(row["probabilities"].values()) if "label" in row else [row["score"]] for row in rows])


def assert_same(found, expected):
    assert [{k: x for k, x in row.items() if k not in ("probabilities", "score")} for row in found] == [
        {k: x for k, x in row.items() if k not in ("probabilities", "score")} for row in expected
    ]
    scored = [[row for row in rows if "error" not in row] for rows in (found, expected)]
    np.testing.assert_allclose(*map(numbers, scored), atol=1e-4)


@pytest.mark.parametrize("name", tiny.MATCHERS)
def test_every_matcher_exports_and_agrees_on_other_lengths(name, tiny_bert, tiny_vectors, monkeypatch):
    monkeypatch.setattr("pairzoo.inference.export_onnx.TEXT_PAIRS", [("a", "dog")])  # the only tree without a parser
    original = tiny.predictor(name, tiny_bert, tiny_vectors)
    exported = pairzoo.load(pairzoo.export(original, "out"))
    packed = [(a.pack(), b.pack()) for a, b in random_pairs([(1, 9), (40, 2), (6, 6), (3, 25), (1, 1)], seed=1)]
    for batch_size in (None, 2):
        np.testing.assert_allclose(exported.of_parses(packed, batch_size), original.of_parses(packed), atol=1e-5)


def test_an_export_does_not_depend_on_the_processor_that_made_it(tiny_bert, tiny_vectors, monkeypatch):
    monkeypatch.setattr("pairzoo.inference.export_onnx.TEXT_PAIRS", [("a", "dog")])
    operators = []
    for is_slow in (False, True):
        monkeypatch.setattr("pairzoo.models.encoders.cpu_layers._mkl_is_slow", lambda is_slow=is_slow: is_slow)
        pairzoo.export(tiny.predictor("cross-encoder", tiny_bert, tiny_vectors), f"out-{is_slow}")
        operators.append([node.op_type for node in onnx.load(f"out-{is_slow}/model.onnx").graph.node])
    assert operators[0] == operators[1]


@pytest.mark.parametrize("kind", tiny.KINDS)
def test_an_export_predicts_and_evaluates_as_its_run_does(cli, trained, kind):
    run = trained("cross-encoder", kind)
    assert cli("export", run.path, "--out", "out", "--json").json["largest_difference"] < 1e-4
    original, exported = pairzoo.load(run), pairzoo.load("out")
    assert_same(exported.predict(PAIRS), original.predict(PAIRS))
    assert_same(exported.predict(PAIRS, symmetric=True), original.predict(PAIRS, symmetric=True))
    assert exported.predict(PAIRS[3:]) == original.predict(PAIRS[3:])
    assert cli("evaluate", "out", "--json").json == pytest.approx(run.record.scores["test"], abs=1e-4)


def test_an_exported_bi_encoder_embeds_ranks_and_finds_duplicates_as_its_run_does(trained, pair_files):
    run, texts = trained("bi-encoder"), [a for a, _ in tiny.pairs_in(pair_files["classification"])]
    original, exported = pairzoo.load(run), pairzoo.load(pairzoo.export(run, "out"))
    np.testing.assert_allclose(exported.encode(texts, batch_size=7), original.encode(texts), atol=1e-5)
    assert exported.encode([]).shape == (0, 32)
    assert_same(exported.predict(PAIRS), original.predict(PAIRS))
    found, expected = (pairzoo.rank(x, texts[:1], texts, 5, shortlist=9)[0]["results"] for x in (exported, original))
    assert_same(found, expected)
    assert pairzoo.dedupe("out", texts, shortlist=2) == pairzoo.dedupe(run, texts, shortlist=2)


def test_a_hub_model_exports(tiny_bert, tmp_path):
    name = f"hf:{tiny.classifier(tmp_path / 'model', tiny_bert, ['score'])}"
    long = [("a dog " * 400, "the cat " * 300)]
    assert_same(pairzoo.load(pairzoo.export(name, "out")).predict(long), pairzoo.load(name).predict(long))
    assert str(tmp_path) not in Path("out/export.json").read_text() + Path("out/README.md").read_text()


def test_a_run_on_conllu_parses_exports_and_still_needs_them(cli, pair_files, tiny_vectors):
    pairs = tiny.pairs_in(pair_files["classification"])
    parses = tiny.conllu(Path("parses.conllu"), [text for pair in pairs for text in pair])
    options = {"data.parses": parses, "model.encoder": tiny_vectors, "trainer.max_epochs": 1}
    run = pairzoo.train("aligned-arcs", pair_files["classification"], options=options)
    cli("export", run.path, "--out", "out", "--parses", parses)
    assert_same(*(pairzoo.load(x, parses=parses).predict(pairs) for x in ("out", run)))
    assert "--parses" in cli("predict", "out", "--pair", "a", "b", code=2).err


@pytest.mark.parametrize("name", ["cross-encoder", "bi-encoder", "infersent"])
def test_an_int8_score_is_close_and_does_not_depend_on_its_batch(cli, trained, name, pair_files):
    run, pairs = trained(name, "similarity"), tiny.pairs_in(pair_files["similarity"])[:12]
    report = cli("export", run.path, "--out", "out", "--int8", "--max_loss", 1, "--json").json
    assert report["float32_score"] == pytest.approx(run.record.scores["dev"]["pearson"], abs=1e-5)
    assert report["int8_score"] == pairzoo.evaluate("out", split="dev").metrics["pearson"]
    exported = pairzoo.load("out")
    together = numbers(exported.predict(pairs, batch_size=12))
    np.testing.assert_allclose(together, numbers([exported.predict([pair])[0] for pair in pairs]), atol=1e-6)
    assert 1e-6 < np.abs(together - numbers(pairzoo.load(run).predict(pairs))).max() < 0.2


def test_an_int8_export_that_loses_too_much_is_refused_unless_that_is_accepted(cli, trained, monkeypatch):
    scores = iter([0.9, 0.894] * 2)
    monkeypatch.setattr(exporting, "_dev_score", lambda *_: ("accuracy", next(scores)))
    words = ["export", trained("cross-encoder").path, "--out", "out", "--int8"]
    assert "from 0.9000 to 0.8940" in cli(*words, code=2).err
    assert list(Path().iterdir()) == []
    assert "(-0.0060)" in cli(*words, "--max_loss", 0.01).out


class Frozen(CrossEncoder):
    def forward(self, batch):
        return MatcherOutput({"match": super().forward(batch).logits["match"] * len(batch)})


class OwnFeatures(Overlap):
    class Zeros(Featurizer):
        pass

    featurizer = Zeros()


class Unsupported(CrossEncoder):
    def forward(self, batch):
        return MatcherOutput({"match": super().forward(batch).logits["match"].lgamma()})


@pytest.mark.parametrize(("cls", "cause"), [(Frozen, "differs"), (OwnFeatures, "Zeros"), (Unsupported, "lgamma")])
def test_a_matcher_that_does_not_export_faithfully_is_refused_by_name(cls, cause, tiny_bert):
    schema = pairzoo.Schema(tiny.THREE_WAY, WordSplitter.inventory, 100, "none")
    matcher = cls(schema) if cls is OwnFeatures else cls(schema, tiny_bert)
    predictor = Predictor(TorchBackend(matcher), WordSplitter("none"), Origin("mine"))
    with pytest.raises(UserError, match=f"Cannot export mine: .*{cause}"):
        pairzoo.export(predictor, "out")
    assert list(Path().iterdir()) == []


def test_what_needs_a_run_refuses_an_export_and_an_export_overwrites_nothing(cli):
    folder = ROOT / "tests/runs/export-format-1/cross-encoder"
    for words in [
        ["explain", folder, "a", "b"],
        ["errors", folder],
        ["compare", folder],
        ["export", folder, "--out", "again"],
        ["train", "--init", folder],
        ["train", "--resume", folder],
    ]:
        assert "is an export" in cli(*words, code=2).err
    assert "--device" in cli("predict", folder, "--pair", "a", "b", "--device", "cuda", code=2).err
    mine = written("out/mine.txt", "mine")
    assert "overwrites nothing" in cli("export", folder, "--out", "out", code=2).err
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("file", ["export.json", "model.onnx", "tokenizer.json"])
def test_a_damaged_or_newer_export_is_refused(file):
    folder = shutil.copytree(ROOT / "tests/runs/export-format-1/cross-encoder", Path("out"))
    manifest = json.loads((folder / "export.json").read_text())
    (folder / file).write_bytes((folder / file).read_bytes()[:-9])
    with pytest.raises(UserError, match=f"damaged: {file}"):
        pairzoo.load(folder)
    (folder / "export.json").write_text(json.dumps(manifest | {"format": 99}))
    with pytest.raises(UserError, match="Upgrade pairzoo"):
        pairzoo.load(folder)


@pytest.mark.parametrize("name", ["cross-encoder", "bi-encoder", "decatt"])
def test_exports_of_format_1_give_the_answers_that_they_gave(name):
    stored = ROOT / "tests/runs/export-format-1"
    assert_same(pairzoo.load(stored / name).predict(PAIRS), json_lines(stored / f"{name}-expected.jsonl"))


def test_batches_that_run_side_by_side_keep_their_order_under_several_callers(monkeypatch, pair_files):
    exported, pairs = (
        pairzoo.load(ROOT / "tests/runs/export-format-1/cross-encoder"),
        tiny.pairs_in(pair_files["ranking"]),
    )
    expected = exported.predict(pairs)
    monkeypatch.setattr(onnx_backend, "_cores", lambda: 3)
    with ThreadPoolExecutor(4) as threads:
        for rows in threads.map(lambda size: exported.predict(pairs, size), [1, 2, 7, 60]):
            assert_same(rows, expected)


@pytest.mark.parametrize("symmetric", [False, True])
def test_pairs_that_are_scored_while_others_are_parsed_keep_their_order(monkeypatch, pair_files, symmetric):
    exported = pairzoo.load(ROOT / "tests/runs/export-format-1/cross-encoder", symmetric=symmetric)
    pairs = PAIRS + tiny.pairs_in(pair_files["ranking"])
    expected = exported.predict(pairs)
    exported.backend.reads_syntax = True
    monkeypatch.setattr("pairzoo.inference.predictor._PAIRS_PER_PARSER_CALL", 7)
    assert_same(exported.predict(pairs), expected)


@pytest.mark.parametrize("name", ["isg", "mpwim", "bi-encoder", "cross-encoder"])
def test_a_predictor_survives_pickling(trained, name):
    original = pairzoo.load(trained(name), symmetric=True)
    assert pickle.loads(pickle.dumps(original)).predict(PAIRS) == original.predict(PAIRS)


def test_a_pickled_predictor_imports_the_file_of_its_matcher_where_that_is_not_imported_yet(pair_files, monkeypatch):
    file = shutil.copy(ROOT / "models/overlap.py", "mine.py")
    run = pairzoo.train(file, pair_files["classification"], options={"trainer.max_epochs": 1, "data.parser": "none"})
    original = pairzoo.load(run, model=file)
    pickled = pickle.dumps(original)
    monkeypatch.delitem(sys.modules, type(original.matcher).__module__)
    assert pickle.loads(pickled).predict(PAIRS) == original.predict(PAIRS)


def test_an_exported_predictor_survives_pickling():
    original = pairzoo.load(ROOT / "tests/runs/export-format-1/cross-encoder", symmetric=True)
    assert pickle.loads(pickle.dumps(original)).predict(PAIRS) == original.predict(PAIRS)


def absent_for_prediction(*more):
    """The installed modules that neither requirements-predict.txt nor the packages in it, or in `more`, require."""
    lines = [*(ROOT / "requirements-predict.txt").read_text().splitlines(), *more]
    waiting, found = [Requirement(line) for line in lines if not line.startswith("#")], set()
    while waiting:
        if (name := canonicalize_name((wanted := waiting.pop()).name)) not in found:
            found.add(name)
            needs = map(Requirement, metadata.requires(name) or [])
            extras = [{"extra": extra} for extra in ["", *wanted.extras]]
            waiting += [x for x in needs if not x.marker or any(map(x.marker.evaluate, extras))]
    assert not found & {"torch", "lightning", "wandb", "transformers"}
    modules = metadata.packages_distributions().items()
    return [
        module for module, owners in modules if module != "pairzoo" and not found & set(map(canonicalize_name, owners))
    ]


_PREDICT = """
import json, sys
sys.modules.update(dict.fromkeys(set(json.loads(sys.argv[1])) - set(sys.modules)))
from pairzoo.cli import main
assert main(["predict", "isg", "pairs.csv"]) == 0
assert main(["predict", "bi", "pairs.csv", "--out", "answers.csv"]) == 0
assert main(["rank", "isg", "--queries", "a.txt", "--candidates", "a.txt", "--embedder", "bi", "--shortlist", "1"]) == 0
assert main(["dedupe", "bi", "a.txt"]) == 0
assert not any(sys.modules.get(name) for name in ("torch", "lightning", "transformers", "wandb"))
if sys.argv[1] != "[]":
    assert main(["train", "--model", "isg", "--data", "probe"]) == 2
"""


def test_an_export_with_its_parser_predicts_without_torch_whether_or_not_that_is_installed(trained, pair_files):
    run = trained("isg")
    pairzoo.export(run, "isg")
    shutil.copytree(ROOT / "tests/runs/export-format-1/bi-encoder", "bi")
    shutil.copy(pair_files["classification"], "pairs.csv")
    written("a.txt", "The dog sees a cat\nA man builds a window\nThe dog sees a cat\n")
    expected = pairzoo.load(run).predict(tiny.pairs_in(Path("pairs.csv")))
    for absent in ([], absent_for_prediction("spacy")):
        result = run_process(sys.executable, "-c", _PREDICT, json.dumps(absent))
        assert_same(result.rows[: len(expected)], expected)
    assert "pip install ." in result.err
    shutil.rmtree("isg")  # its parser is large


def test_an_exported_cross_encoder_is_evaluated_without_torch_or_spacy(trained):
    pairzoo.export(run := trained("cross-encoder"), "out")
    written("new.csv", "a,b,label\nA bird,A fish,different\nA bird,The bird,same\n")
    script = f"""
import sys
sys.modules.update(dict.fromkeys(set({absent_for_prediction()}) - set(sys.modules)))
from pairzoo.cli import main
assert main(["evaluate", "out", "--json"]) == main(["evaluate", "out", "--data", "new.csv"]) == 0
"""
    scores = json.loads(run_process(sys.executable, "-c", script).out.splitlines()[0])
    assert scores == pytest.approx(run.record.scores["test"], abs=1e-4)


def all_bytes(folder):
    for file in filter(Path.is_file, Path(folder).rglob("*")):
        yield file, zipfile.ZipFile(file).read("archive/data.pkl") if file.suffix == ".ckpt" else file.read_bytes()


@pytest.mark.parametrize("name", ["cross-encoder", "decatt"])
def test_a_run_and_its_export_hold_no_absolute_path_and_find_their_files_after_a_move(
    name, trained, pair_files, tmp_path, monkeypatch
):
    data = shutil.copy(pair_files["classification"], written("my project/it's.csv", ""))
    options = {
        "trainer.max_epochs": 1,
        "data.extra_train": [str(pair_files["classification"])],
        "trainer.keep_last": True,
    }
    run = pairzoo.train(data=data, init=trained(name), out="my project/runs/one", options=options)
    pairzoo.export(run, "my project/out")
    for file, content in all_bytes("my project"):
        for root in (tmp_path.parent, ROOT, Path(sys.prefix)):
            assert os.fsencode(root) not in content, file
    command, scores = run.record.command, pytest.approx(run.record.scores["test"], abs=1e-4)
    assert str(pair_files["classification"]) in command
    assert type(pairzoo.load(run).matcher).load_from_checkpoint(run.best_checkpoint).word_encoder

    alone = pairzoo.Run(shutil.copytree(run.path, Path("elsewhere")))
    assert alone.record.command == command
    assert pairzoo.evaluate(alone).metrics == scores
    monkeypatch.setenv("PAIRZOO_CACHE", str(tmp_path / "another machine"))
    Path("my project").rename("renamed")
    assert pairzoo.evaluate("renamed/runs/one").metrics == scores
    assert pairzoo.evaluate("renamed/out").metrics == scores


def test_a_stored_path_that_was_edited_names_the_new_file(tmp_path):
    old, new = written(tmp_path / "old.csv", ""), written(tmp_path / "new.csv", "")
    stored = portable(str(old), tmp_path / "run")
    assert located(stored, tmp_path / "moved/run") == str(old)
    assert located(stored.replace("old", "new"), tmp_path / "run") == str(new)


def test_an_export_predicts_without_leaving_a_file_for_telemetry():
    script = "import pairzoo, sys; pairzoo.load(sys.argv[1]).predict([('a', 'b')])"
    home = written("home/mine", "").parent
    run_process(sys.executable, "-c", script, ROOT / "tests/runs/export-format-1/decatt", env={"HOME": str(home)})
    assert [path.name for path in home.rglob("*")] == ["mine"]
