"""A score never counts a pair that the model was trained on."""

import json
import shutil
from pathlib import Path

import pytest

import pairzoo
from pairzoo import Pair, UserError
from pairzoo.data.overlap import pair_hash
from pairzoo.datamodules.own_files import OwnFiles
from pairzoo.inference.run_data import data_of

from support import written

QUICK = {"trainer.max_epochs": 0, "data.parser": "none"}


def rows(start, stop):
    return [{"a": f"The cat {n}.", "b": f"A dog {n}.", "label": n % 2} for n in range(start, stop)]


def disguised(originals):
    return [row | {"a": row["b"].lower(), "b": row["a"].upper().replace(".", " .")} for row in originals]


def file(name, content):
    return written(name, "\n".join(map(json.dumps, content)))


def numbers(pairs):
    return {int(pair.a.split()[2].strip(".")) for pair in pairs}


def scored(data):
    return numbers(data.pairs("dev") + data.pairs("test"))


def as_of_release_0_1(run):
    run.hashes_file.unlink()
    lines = run.config_file.read_text().splitlines(keepends=True)
    run.config_file.write_text("".join(line for line in lines if "split_rules" not in line))


def test_the_hash_that_runs_store_stays_the_same():
    assert pair_hash(Pair("", "A b", "c", 0)) == pair_hash(Pair("", "C", "aB", 1)) == 0xCDC6E650C5661AE7
    assert pair_hash(Pair("", "a", "bc", 0)) != pair_hash(Pair("", "ab", "c", 0))


def test_a_pair_in_several_files_stays_in_test_or_else_in_dev():
    test = disguised(rows(0, 12)) + rows(100, 112)
    data = OwnFiles({"train": rows(0, 50), "dev": disguised(rows(48, 58)) + rows(100, 102), "test": test})
    assert numbers(data.pairs("train")) == set(range(12, 48))
    assert [(len(x.pairs), x.dropped.total()) for x in data.splits().values()] == [(36, 14), (10, 2), (24, 0)]


def test_a_dev_file_that_copies_the_test_file_chooses_no_threshold():
    data = OwnFiles({"train": rows(0, 40), "dev": rows(50, 60), "test": rows(50, 60)})
    assert len(data.pairs("dev")) == 4 and numbers(data.pairs("dev")) < set(range(40))


@pytest.mark.parametrize("options", [{}, {"folds": 3, "fold": 1}])
def test_a_pair_and_its_copy_are_in_one_split(options):
    splits = OwnFiles(rows(0, 90) + disguised(rows(0, 90)), **options).splits().values()
    assert sum(len(numbers(split.pairs)) for split in splits) == 90
    assert sum(len(split.pairs) for split in splits) == 180


def test_a_sampled_wrong_answer_of_the_test_split_is_not_trained_on():
    def faq(answers):
        return [{"question": f"What {n}?", "answer": x} for n, x in enumerate(answers)]

    sources = {"train": faq(["x", "y", "both"]), "dev": faq(["d", "e"]), "test": faq(["v", "w", "z", "both"])}
    data = OwnFiles(sources, sample_negatives=3)
    train, test = ({(pair.a, pair.b) for pair in data.pairs(name)} for name in ("train", "test"))
    assert ("What 0?", "both") in test and not train & test


def test_evaluate_leaves_out_seen_pairs_and_refuses_if_none_is_left(cli):
    extra = file("extra.jsonl", rows(200, 210))
    run = pairzoo.train("overlap", file("mine.jsonl", rows(0, 60)), options=QUICK | {"data.extra_train": extra})
    unseen, copy = scored(data_of(run)) | {60}, file("copy.jsonl", disguised(rows(0, 61) + rows(200, 210)))
    assert numbers(pairzoo.evaluate(run, copy).pairs) == unseen
    assert "58" in cli("evaluate", run.path, "--data", copy).err
    assert "extra" in cli("evaluate", run.path, "--data", extra, code=2).err
    assert "train" in cli("evaluate", run.path, "--split", "train", code=2).err
    export = pairzoo.export(run, "export")
    assert not list(export.path.rglob("*.npz"))
    as_of_release_0_1(run)
    for model in (run, export):  # these work the hashes out from the data
        assert numbers(pairzoo.evaluate(model, copy).pairs) == unseen


def test_a_question_with_a_seen_pair_is_left_out_whole(trained, pair_files):
    run = trained("overlap", "ranking")
    question = data_of(run).pairs("train")[0].a
    result = pairzoo.evaluate(run, written("copy.csv", pair_files["ranking"].read_text() + f"{question},New,0\n"))
    assert len(result.pairs) == 12 and question not in {pair.a for pair in result.pairs}


@pytest.mark.parametrize("in_memory", [False, True])
def test_no_ancestors_training_pair_is_scored(in_memory, cli):
    def data(content):
        return content if in_memory else file("mine.jsonl", content)

    first = pairzoo.train("overlap", given := data(rows(0, 100)), options=QUICK)
    seen = numbers(data_of(first, given).pairs("train"))
    second = pairzoo.train(data=rows(500, 540), init=first, options=QUICK)
    child = pairzoo.train(data=(given := data(rows(100, 120) + disguised(rows(0, 100)))), init=second, options=QUICK)
    for ancestor in (first, second):
        shutil.rmtree(ancestor.path)
    assert child.record.pairs == {"train": 96, "dev": 12, "test": 12}
    assert not scored(data_of(child, given)) & seen
    assert pairzoo.evaluate(child, given).metrics == pytest.approx(child.record.scores["test"])
    if not in_memory:
        dumped = cli("data", "--config", child.config_file, "--dump", "test").rows
        assert [row["id"] for row in dumped] == [row["id"] for row in child.predictions()]
        cli("score", "--config", child.config_file, child.predictions_file(), "--out", "theirs")
        assert len(pairzoo.compare([child, "theirs"]).tests) == 1
        cli("errors", "theirs")


def test_a_parents_pairs_leave_a_given_test_split_and_a_fold():
    parent = pairzoo.train("overlap", {"train": rows(0, 40), "dev": rows(40, 44), "test": rows(44, 48)}, options=QUICK)
    child = pairzoo.train(data={"train": rows(60, 100), "test": rows(30, 50)}, init=parent, options=QUICK).record
    assert (child.pairs["test"], list(child.dropped["test"].values())) == (10, [10])
    folds = pairzoo.train(data=rows(0, 80), init=parent, folds=2, options=QUICK)
    assert sum(run.record.pairs["test"] for run in folds) == 40
    assert len(pairzoo.compare(folds).scores) == 1
    with pytest.raises(UserError, match="--init"):
        pairzoo.train(data=rows(0, 40), init=parent, options=QUICK)


def test_a_benchmark_keeps_its_protocol_and_reports_its_overlap(cli):
    options = QUICK | {"data.limit": 8}
    test = cli("data", "probe", "--data.limit", 8, "--dump", "test").rows
    own = [{"a": row["a"], "b": row["b"], "label": row["label"]} for row in test]
    others = [row | {"label": ["entailment", "not_entailment"][row["label"]]} for row in rows(0, 8)]
    parent = pairzoo.train("overlap", {"train": own, "dev": others[:4], "test": others[4:]}, options=QUICK)
    child = pairzoo.train(data="probe", init=parent, options=options).record
    (caveat,) = (caveat for caveat in child.caveats if caveat.kind == "overlap")
    assert child.pairs["test"] == 8 and "8" in caveat
    assert len(pairzoo.evaluate(parent, "probe", options={"data.limit": 8}).pairs) == 8


def test_an_older_run_keeps_its_splits_and_its_child_does_not():
    data = file("mine.jsonl", rows(0, 100) + disguised(rows(0, 100))[:40])
    run = pairzoo.train("overlap", data, options=QUICK | {"data.split_rules": 1})
    as_of_release_0_1(run)
    seen = numbers(data_of(run).pairs("train"))
    assert scored(data_of(run)) & seen
    assert [pair.id for pair in pairzoo.evaluate(run).pairs] == [row["id"] for row in run.predictions()]
    assert pairzoo.train("overlap", data, out=run.path, options=QUICK) == run
    assert not scored(data_of(pairzoo.train(init=run, options=QUICK))) & seen
    file("mine.jsonl", rows(0, 120))
    with pytest.raises(UserError, match="--init"):
        pairzoo.train(init=run, options=QUICK)


@pytest.mark.parametrize("length", [0, 3, 300])
def test_damaged_hashes_are_refused(length, cli, trained):
    run = pairzoo.Run(Path(shutil.copytree(trained("overlap").path, "run")))
    run.hashes_file.write_bytes(run.hashes_file.read_bytes()[:length])
    assert run.hashes_file.name in cli("evaluate", "run", code=2).err
