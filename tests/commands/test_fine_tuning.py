"""A run can start from another run, from a Hub model, or from the pairs of other data."""

import shutil
from pathlib import Path

import pytest
import torch

import pairzoo
from pairzoo import UserError, catalog
from pairzoo.runs.run import read_checkpoint

from support import tiny, written

UNTRAINED = {"trainer.max_epochs": 0}


def changed_weights(parent, child):
    before, after = (read_checkpoint(run.best_checkpoint)["state_dict"] for run in (parent, child))
    return {name for name, x in after.items() if name not in before or not torch.equal(x, before[name])}


def table(name, rows):
    return written(name, "a,b,label\n" + "".join(f"{a},{b},{label}\n" for a, b, label in rows))


@pytest.mark.parametrize("name", ["isg", "treelstm", "bi-encoder", "hub-classifier"])
def test_with_the_same_labels_it_starts_from_the_parents_answers(name, trained):
    parent = trained(name)
    child = pairzoo.train(init=parent, options=UNTRAINED)
    assert child.predictions() == parent.predictions()
    assert (child.record.parent["source"], child.record.encoder) == (str(parent.path), parent.record.encoder)
    assert [x for x in child.record.caveats if x.kind == "warning"] == [
        x for x in parent.record.caveats if x.kind == "warning"
    ]


@pytest.mark.parametrize(
    ("name", "kind", "head"),
    [
        ("isg", "ranking", {"classifier.3.weight", "classifier.3.bias"}),  # as many outputs, with another meaning
        ("treelstm", "similarity", {"tree_classifier.2.weight", "tree_classifier.2.bias"}),
        ("bi-encoder", "similarity", {"from_cosine.weight", "from_cosine.bias"}),
        ("hub-classifier", "ranking", {"encoder.model.classifier.weight", "encoder.model.classifier.bias"}),
    ],
)
def test_another_task_gets_a_new_head_and_keeps_the_rest(name, kind, head, trained, pair_files):
    child = pairzoo.train(data=pair_files[kind], init=trained(name), options=UNTRAINED)
    assert changed_weights(trained(name), child) == head


def test_the_child_trains_on_and_needs_neither_parent_nor_encoder(cli, pair_files, tiny_bert):
    encoder = shutil.copytree(tiny_bert, Path("encoder"))
    parent = pairzoo.train("cross-encoder", pair_files["similarity"], options={"model.encoder": encoder} | UNTRAINED)
    shutil.rmtree(encoder)
    words = ["train", "--init", parent.path, "--data", pair_files["similarity"], "--trainer.max_epochs", 1]
    assert parent.path.name in cli(*words, "--out", "child").out
    assert changed_weights(parent, pairzoo.Run(Path("child")))
    before = Path("child/metrics.json").stat().st_mtime_ns
    cli(*words, "--out", "child")
    assert Path("child/metrics.json").stat().st_mtime_ns == before
    assert "init=" in cli("compare", "child").out
    for option, value, reason in [("--model", "isg", "--model"), ("--model.hidden", 3, "--model")]:
        assert reason in cli(*words, option, value, code=2).err
    shutil.rmtree(parent.path)
    assert "score" in pairzoo.load("child").predict([("A dog.", "A cat.")])[0]


@pytest.mark.parametrize(("labels", "head"), [(["SAME", "Different"], "kept"), (["x"], "kept"), (["x", "y"], "new")])
def test_a_hub_classifier_keeps_a_head_that_fits(labels, head, tiny_bert, pair_files):
    name = f"hf:{tiny.classifier(Path('model'), tiny_bert, labels)}"
    run = pairzoo.train(data=pair_files["classification"], init=name, options=UNTRAINED)
    ours, theirs = (pairzoo.load(x).predict([("A dog.", "A cat.")])[0] for x in (run, name))
    published = theirs.get("score") or theirs["probabilities"][labels[0]]
    assert (run.record.model, run.record.parent["head"]) == ("hub-classifier", head)
    assert (ours["probabilities"]["same"] == pytest.approx(published, abs=1e-6)) == (head == "kept")


def test_a_hub_embedder_is_fine_tuned_as_a_bi_encoder(tiny_bert, pair_files):
    name = f"hf:{tiny.embedder(Path('model'), tiny_bert)}"
    run = pairzoo.train(data=pair_files["ranking"], init=name, options={"trainer.max_epochs": 1})
    assert (run.record.model, run.record.parent["source"]) == ("bi-encoder", name)


def test_another_table_in_memory_is_other_data():
    def rows(word):
        return [{"a": f"{word} {n}", "b": f"b {n}", "label": n % 2} for n in range(40)]

    parent = pairzoo.train("overlap", rows("one"), options=UNTRAINED | {"data.limit": 10})
    child = pairzoo.train(data=rows("two"), init=parent, options=UNTRAINED).record
    assert child.pairs["train"] == 32


def test_extra_pairs_are_added_except_those_that_the_run_is_scored_on(cli, pair_files):
    own = pair_files["similarity"]
    scored = catalog.data_module(str(own), {}).pairs("test")[0]
    first = table(
        "first.csv", [(scored.b.upper(), scored.a, 0.5), *((f"one {n}", f"two {n}", n / 10) for n in range(11))]
    )
    second = table("second.csv", [(f"three {n}", f"four {n}", n / 2) for n in range(5)])
    words = ["train", "--model", "overlap", "--data", own, "--trainer.max_epochs", 1]
    cli(*words, "--out", "runs/plain")
    more = [*words, "--data.extra_train", first.name, "--data.extra_train", second, "--out", "runs/more"]
    cli(*more)
    plain, extra = (pairzoo.Run(Path("runs", name)).record.pairs for name in ("plain", "more"))
    assert extra == plain | {"train": plain["train"] + 16}
    assert len(pairzoo.compare("runs").tests) == 1  # the two have the same test pairs
    stretched = catalog.data_module(str(own), {"extra_train": str(second)}).extra.pairs
    assert [pair.label for pair in stretched] == [1, 2, 3, 4, 5]
    table("second.csv", [(f"five {n}", f"six {n}", n / 2) for n in range(5)])
    assert "runs/more" in cli(*more, code=2).err
    second.unlink()
    assert "pearson" in cli("evaluate", "runs/more").out


def test_extra_classes_are_matched_by_name_or_refused():
    def file(*labels):
        return str(
            table(f"{'-'.join(labels)}.csv", [(f"a {n} {labels[0]}", f"b {n}", x) for n, x in enumerate(labels * 9)])
        )

    def extra(own, other):
        return [pair.label for pair in catalog.data_module(own, {"extra_train": other}).extra.pairs[:3]]

    three, two = file("entailment", "neutral", "contradiction"), file("entails", "neutral")
    assert extra(two, three) == ["entails", "neutral", "neutral"]
    for own, other in [(three, two), (two, file("yes", "no")), (three, "hans")]:
        with pytest.raises(UserError, match="--data.extra_train|hans"):
            extra(own, other)
