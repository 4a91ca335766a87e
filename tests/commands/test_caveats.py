"""`pairzoo train` says when its scores are not what they seem."""

import shutil
from pathlib import Path

import pytest

import pairzoo

from support import written


def warnings_in(report):
    """Return the warnings of the run in the folder `run`, each of which its report must show."""
    found = [caveat for caveat in pairzoo.Run(Path("run")).record.caveats if caveat.kind == "warning"]
    assert all(caveat in report for caveat in found)
    return found


def test_an_untrained_head_is_named_with_the_scores(cli, tiny_bert, pair_files):
    config = Path(shutil.copytree(tiny_bert, "model"), "config.json")
    config.write_text(config.read_text().replace("BertModel", "BertForSequenceClassification"))
    words = ["train", "--model", "cross-encoder", "--model.encoder", "model", "--data", pair_files["ranking"]]
    found = warnings_in(cli(*words, "--trainer.max_epochs", 0, "--out", "run").out)
    assert any("hub-classifier" in text or "hf:" in text for text in found)
    assert any("--trainer.max_epochs" in text for text in found)


def test_placeholder_test_labels_are_named_with_the_scores(cli, pair_files):
    written("mine/train.csv", pair_files["similarity"].read_text())
    written("mine/test.csv", "sentence1,sentence2,score\n" + "".join(f"a {n},b {n},1\n" for n in range(5)))
    found = warnings_in(cli("train", "--model", "overlap", "--data", "mine", "--out", "run").out)
    assert any("label" in text for text in found)


@pytest.mark.parametrize("lr", [0, 0.1])
def test_german_is_named_with_the_scores_even_without_a_cache(lr, cli, monkeypatch):
    monkeypatch.setenv("PAIRZOO_CACHE", str(written("no-folder", "")))
    rows = "".join(f"Die Bäckerin repariert {n} Standuhren,Sie schläft {n} Stunden,{n % 2}\n" for n in range(20))
    data = written("de.csv", f"a,b,label\n{rows}")
    report = cli("train", "--model", "overlap", "--data", data, "--trainer.max_epochs", 1, "--optimizer.lr", lr).out
    assert "--data.parser" in report
    assert ("--trainer.max_epochs" in report) == (lr == 0)
