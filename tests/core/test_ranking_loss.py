import math

import numpy as np
import pytest
import torch

import pairzoo
from pairzoo import MatcherOutput, catalog
from pairzoo.data.sampler import CandidateLists, TrainingBatches
from pairzoo.records import Pair

from support import written

LABELS = {"many": [0, 1, 0, 0, 1, 0, 0], "few": [1, 0], "no wrong": [1, 1], "no right": [0], "last": [0, 0, 0, 1, 1]}
PAIRS = [Pair("", group, "", label, group) for group, labels in LABELS.items() for label in labels]
LENGTHS = np.random.default_rng(0).integers(1, 60, (len(PAIRS), 2))


def batches(epoch=0, **options):
    sampler = TrainingBatches(LENGTHS, 9, seed=0, lists=CandidateLists(PAIRS, negatives=3), **options)
    sampler.set_epoch(epoch)
    assert len(sampler) == len(list(sampler)) == 3
    return [np.reshape(batch, (-1, 4)).tolist() for batch in sampler]


def test_each_right_answer_leads_one_list_of_its_own_questions_wrong_ones():
    lists = [rows for batch in batches() for rows in batch]
    assert sorted(rows[0] for rows in lists) == [1, 4, 7, 15, 16]
    for right, *wrong in lists:
        group = PAIRS[right].group
        assert {(PAIRS[row].group, PAIRS[row].label) for row in wrong} == {(group, 0)}
        assert len(set(wrong)) == min(3, LABELS[group].count(0))
    assert CandidateLists(PAIRS, negatives=3).unused == 3


def test_epochs_draw_other_wrong_answers_and_ranks_keep_lists_whole():
    assert batches(1) == batches(1)
    seen = {row for epoch in range(9) for batch in batches(epoch) for rows in batch for row in rows}
    assert seen == {row for row, pair in enumerate(PAIRS) if not pair.group.startswith("no ")}
    for whole, first, second in zip(batches(), batches(ranks=2), batches(rank=1, ranks=2), strict=True):
        assert [*first, *second] == (whole if len(whole) > 1 else whole * 2)


def test_the_loss_is_the_plain_one_plus_the_lists(pair_files):
    data = catalog.data_module(str(pair_files["ranking"]), {"ranking_negatives": 2, "batch_size": 6})
    matcher = catalog.matcher_class("overlap")(data.schema)
    data.parse(matcher.featurizer)
    batch = next(iter(data.train_dataloader()))
    assert batch.targets.tolist() == [1, 0, 0, 1, 0, 0]
    logits = torch.randn(6, 2, generator=torch.Generator().manual_seed(0))
    right = logits.softmax(1)[:, 1].tolist()
    odds = [p / (1 - p) for p in right]
    plain = -sum(math.log(p if row % 3 == 0 else 1 - p) for row, p in enumerate(right)) / 6
    lists = -sum(math.log(odds[row] / sum(odds[row : row + 3])) for row in (0, 3)) / 2
    assert matcher.losses(MatcherOutput({"only": logits}), batch)["only"].item() == pytest.approx(plain + lists)


def test_a_run_learns_to_rank_counts_what_it_leaves_out_and_loads(pair_files):
    rows = pair_files["ranking"].read_text()
    for split, more in {"train": "Who knows,Nobody,0\n", "dev": "", "test": ""}.items():
        written(f"mine/{split}.csv", rows.replace("The", split) + more)
    options = {"data.task": "ranking", "data.ranking_negatives": 1, "data.batch_size": 4, "trainer.max_epochs": 5}
    run = pairzoo.train("overlap", "mine", options=options)
    assert run.metrics["test"]["map"] == 1
    assert any("leaves out 1 training pairs" in caveat for caveat in run.metrics["caveats"])
    alike, unlike = pairzoo.load(run.path).predict([("a dog sees", "a dog sees"), ("a dog sees", "no cat")])
    assert alike["score"] > unlike["score"]


@pytest.mark.parametrize(
    ("kind", "negatives", "message"),
    [
        ("similarity", 3, "needs a ranking task"),
        ("ranking", -1, "must be 0 or more"),
        ("ranking", 8, "a right answer and 8 wrong ones, so it must be 9 or more"),
    ],
)
def test_a_ranking_loss_that_cannot_work_is_refused(cli, pair_files, kind, negatives, message):
    options = ["--data.ranking_negatives", negatives, "--data.batch_size", 8]
    assert message in cli("train", "--model", "overlap", "--data", pair_files[kind], *options, code=2).err


@pytest.mark.parametrize("data", ["wikiqa", "trecqa"])
def test_a_quick_try_works_where_the_preset_has_a_ranking_loss(cli, real_data, tiny_vectors, data):
    options = ["--model.encoder", tiny_vectors, "--data.limit", 24, "--trainer.max_epochs", 1]
    assert "lists of a right answer" in cli("train", "--model", "mpwim", "--data", data, *options).err
