"""A run is portable, and says what is wrong when it cannot be used."""

import json
import os
import shutil
from pathlib import Path

import pytest
import torch
import yaml
from lightning.pytorch import Trainer

import pairzoo
from pairzoo import Run, Schema, UserError
from pairzoo.models.isg import ISG
from pairzoo.tasks import Ranking
from pairzoo.testing import INVENTORY

from support import PAIRZOO, ROOT, faulty_training, json_lines, run_process, written

PAIRS = [("A zebra photographs xq17z.", "Someone photographs a zebra."), ("The dog eats bread", "A dog eats")]


def numbers(rows):
    return [x for row in rows for x in (row["probabilities"].values() if "label" in row else [row["score"]])]


@pytest.fixture
def copy(trained):
    return Run(shutil.copytree(trained("isg").path, Path("copy")))


def test_a_moved_run_needs_no_data_encoder_or_cache(pair_files, tiny_bert, tmp_path):
    encoder, data = shutil.copytree(tiny_bert, "encoder"), shutil.copy(pair_files["classification"], "data.csv")
    run = pairzoo.train("isg", data, options={"model.encoder": encoder, "trainer.max_epochs": 1})
    expected = pairzoo.load(run).predict(PAIRS)
    shutil.move(run.path, "moved")
    shutil.rmtree(encoder)
    Path(data).unlink()
    bare = os.environ | {"PAIRZOO_CACHE": str(written("no-folder", "")), "HF_HOME": str(tmp_path / "empty")}
    rows = run_process(*PAIRZOO, "predict", "moved", input="".join(f"{a}\t{b}\n" for a, b in PAIRS), env=bare).rows
    assert numbers(rows) == pytest.approx(numbers(expected), abs=1e-6)
    assert f"{Run(Path('moved')).metrics['test']['accuracy']:.4f}" in Path("moved/README.md").read_text()


@pytest.mark.parametrize("name", ["isg", "treelstm"])
def test_a_run_of_format_1_still_opens(name):
    folder = ROOT / "tests/runs/format-1"
    expected = json_lines(folder / f"{name}-expected.jsonl")
    rows = pairzoo.load(folder / name).predict(expected)
    assert numbers(rows) == pytest.approx(numbers(expected), abs=1e-4)


def test_a_run_of_format_1_is_still_compared_and_its_config_still_read(cli):
    assert "| treelstm" in cli("compare", ROOT / "tests/runs/format-1").out
    assert (
        "hidden: 4" in cli("train", "--config", ROOT / "tests/runs/format-1/treelstm/config.yaml", "--print_config").out
    )


def test_missing_or_different_vectors_are_named(pair_files, tiny_vectors, monkeypatch):
    vectors = Path(shutil.copy(tiny_vectors, "mine.txt"))
    options = {"model.encoder": "mine.txt", "model.hidden": 4, "trainer.max_epochs": 1}
    run = pairzoo.train("esim", pair_files["similarity"], options=options)
    expected = pairzoo.load(run).predict(PAIRS)
    moved = vectors.rename("moved.txt")
    with pytest.raises(UserError, match=r"mine\.txt is missing.*--vectors"):
        pairzoo.load(run)
    monkeypatch.setenv("PAIRZOO_CACHE", str(written("no-folder", "")))  # no writable disk
    assert pairzoo.load(run, vectors=moved).predict(PAIRS) == expected
    moved.write_text(moved.read_text().replace("dog", "hound"))
    with pytest.raises(UserError, match="different word vectors"):
        pairzoo.load(run, vectors=moved)
    with pytest.warns(UserWarning, match="different word vectors"):
        assert pairzoo.load(run, vectors=moved, allow_changed=True).predict(PAIRS) != expected


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"parser": "xx_gone_sm"}, "needs the spaCy pipeline xx_gone_sm"),
        ({"parser_fingerprint": "en_other-1"}, "different parser: en_other-1 then"),
        ({"format": 2}, "newer pairzoo"),
        ({"task": None}, "damaged: schema.json"),
    ],
)
def test_a_changed_schema_is_named(change, complaint, copy):
    copy.schema_file.write_text(json.dumps(copy.read(copy.schema_file) | change))
    with pytest.raises(UserError, match=complaint):
        pairzoo.load(copy)


@pytest.mark.parametrize(
    "name",
    [
        "checkpoints/best.ckpt",
        "schema.json",
        "metrics.json",
        "config.yaml",
        "encoder/config.json",
        "encoder/tokenizer.json",
    ],
)
@pytest.mark.parametrize("damage", ["missing", "halved"])
def test_a_damaged_run_gets_a_clear_error(name, damage, copy, cli):
    file = copy.path / name
    content = file.read_bytes()
    file.unlink()
    if damage == "halved":
        file.write_bytes(content[: 20 if name == "config.yaml" else len(content) // 2])
    named = {("metrics.json", "missing"): "--resume"}.get(
        (name, damage), name.partition("/")[0].replace("checkpoints", "best.ckpt")
    )
    assert named in cli("predict", "copy", "--pair", "a", "b", code=2).err


def test_a_flipped_bit_in_the_weights_is_noticed(copy):
    content = bytearray(copy.best_checkpoint.read_bytes())
    content[len(content) // 2] ^= 1
    copy.best_checkpoint.write_bytes(content)
    with pytest.raises(UserError, match="its content has changed"):
        pairzoo.load(copy)


class Marker:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_loading_unpickles_no_object(copy):
    torch.save({"state_dict": Marker()}, copy.best_checkpoint)
    with pytest.raises(UserError, match="no file of plain weights"):
        pairzoo.load(copy)
    assert not Path("unpickled").exists()


def test_a_run_from_a_file_reloads_only_from_code_that_the_user_names(cli, pair_files):
    train = faulty_training(pair_files["ranking"])
    cli(*train, "--out", "run")
    assert "never runs code" in cli("predict", "run", "--pair", "a", "b", code=2).err
    assert "score" in cli("predict", "run", "--pair", "a", "b", *train[1:3]).json


def test_a_run_on_conllu_takes_new_parses_whatever_their_label_order(cli, pair_files):
    data = pair_files["similarity"]
    blocks = [
        "".join(f"{n + 1}\t{w}\t_\t{w[0]}\t_\t_\t{n}\t{len(w)}\t_\t_\n" for n, w in enumerate(text.split()))
        for text in cli("data", data, "--sentences").out.splitlines()
    ]
    options = {
        "data.parses": written("p.conllu", "\n".join(blocks)),
        "model.use_semantics": False,
        "trainer.max_epochs": 1,
    }
    run = pairzoo.train("isg", data, options=options)
    with pytest.raises(UserError, match="--parses"):
        pairzoo.load(run)
    matcher = pairzoo.load(run, parses=written("new.conllu", "\n".join(blocks[::-1])))
    rows = matcher.predict(cli("data", data, "--dump", "test").rows)
    assert numbers(rows) == pytest.approx(numbers(run.predictions()), abs=1e-5)


@pytest.mark.parametrize(("loops", "diagonal"), [("true", True), ("false", False)])
def test_a_config_from_before_an_option_existed_keeps_its_meaning(loops, diagonal, cli):
    """Every earlier ISG started from the diagonal, which adds nothing without loops."""
    stored = (ROOT / "tests/runs/format-1/isg/config.yaml").read_text().replace("loops: false", f"loops: {loops}")
    printed = cli("train", "--config", written("stored.yaml", stored), "--print_config").out
    assert yaml.safe_load(printed)["model"]["diagonal"] is diagonal
    by_hand = written("mine.yaml", "model: isg\ndata: probe\npreset: paper\n")
    assert yaml.safe_load(cli("train", "--config", by_hand, "--print_config").out)["model"]["diagonal"] is False


@pytest.mark.parametrize("options", [{}, {"diagonal": True}])
def test_isg_leaves_out_the_diagonal_unless_its_checkpoint_has_it(options):
    trainer = Trainer(logger=False)
    trainer.strategy.connect(ISG(Schema(Ranking(), INVENTORY, 10), use_semantics=False, **options))
    trainer.save_checkpoint("isg.ckpt")
    assert ISG.load_from_checkpoint("isg.ckpt").diagonal is bool(options)


def test_a_loaded_run_never_reads_its_folder_again(copy, pair_files, monkeypatch):
    matcher = pairzoo.load(copy)
    before = matcher.predict(PAIRS), matcher.explain(*PAIRS[0]).to_json(), matcher.record
    monkeypatch.chdir(written("elsewhere/file", "").parent)
    shutil.rmtree("../copy")
    assert (matcher.predict(PAIRS), matcher.explain(*PAIRS[0]).to_json(), matcher.record) == before
    assert pairzoo.evaluate(matcher).metrics == pytest.approx(matcher.record.scores["test"], abs=1e-5)
