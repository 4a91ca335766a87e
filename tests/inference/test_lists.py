import itertools
import json
import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import pairzoo
from pairzoo import UserError
from pairzoo.inference import lists, shortlists
from pairzoo.inference.clusters import clusters_around
from pairzoo.inference.lists import _duplicate_rule
from pairzoo.io.inputs import read_list

from support import tiny, written

TEXTS = [f"The {a} {verb} the {b}" for a, b in [("dog", "cat"), ("man", "bread")] for verb in ("eats", "sees", "likes")]
TEXTS += ["A river", "Some city builds windows"]
AWKWARD = ["text", "one, two\tthree", "", '"quoted", he said', '{"a": 1}', "one, two\tthree"]


@pytest.fixture(scope="module")
def embedder(tmp_path_factory, tiny_bert):
    return pairzoo.load("hf:" + tiny.embedder(tmp_path_factory.mktemp("embedder") / "model", tiny_bert))


@pytest.fixture(autouse=True)
def _no_default_embedder(monkeypatch, tmp_path):
    monkeypatch.setattr(lists, "EMBEDDER", f"hf:{tmp_path}")


def given(data, column=None):
    return read_list(data, "The texts", column, "--column", None, None).given


def test_plain_lines_are_never_taken_for_a_table():
    assert given(written("texts.txt", "\r\n".join(AWKWARD) + "\r\n\r\n")) == AWKWARD
    assert given(written("pairs", "a,b\nx,y\n")) == ["a,b", "x,y"]
    assert given(written("one.csv", 'text\none, two\n\n"three, ""four"""\n')) == ["one, two", "", 'three, "four"']
    for headless in ("How are you, Ann?\nFine, thanks\n", "How are you?\nAnswer\nFine\n"):
        with pytest.raises(UserError, match=r"headless.csv .*--column.*\.txt"):
            given(written("headless.csv", headless))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "json"])
@pytest.mark.parametrize("others", [{}, {"id": ["a", "b", None, "d", "e", "f"]}])
def test_a_table_keeps_its_blank_rows(suffix, others):
    frame, options = pd.DataFrame(others | {"title": AWKWARD}), {} if suffix == "json" else {"index": False}
    getattr(frame, f"to_{suffix.replace('xlsx', 'excel')}")(f"in.{suffix}", **options)
    assert given(f"in.{suffix}", "title") == given(frame, "title") == AWKWARD
    with pytest.raises(UserError, match="'name'.*title.*--column"):
        given(f"in.{suffix}", "name")


def test_rank_keeps_the_users_indices_and_counts_what_it_leaves_out(cli, trained):
    run, candidates = trained("overlap", "ranking"), ["Stones", "", TEXTS[0], "x" * 10_001, TEXTS[1], TEXTS[0]]
    files = written("q.txt", f"{TEXTS[0]}\n\nStones\n"), written("c.txt", "\n".join(candidates))
    result = cli("rank", run.path, "--queries", files[0], "--candidates", files[1], "--top_k", 3)
    first, blank, last = result.rows
    assert [row["index"] for row in first["results"]] == [2, 5, 4]
    expected = pairzoo.load(run).rank("Stones", candidates)[0]
    assert (last["query"], last["results"][0]) == ("Stones", pytest.approx(expected))
    assert blank == {"query": "", "results": [], "error": "line 2: the text is empty"}
    assert "c.txt: 6 lines, 4 distinct texts, 1 left out, first at line 2" in result.err
    assert pairzoo.rank(run, *files, top_k=3) == result.rows


@pytest.mark.parametrize("kind", ["classification", "similarity"])
def test_dedupe_agrees_with_scoring_every_pair(kind, cli, trained, monkeypatch):
    monkeypatch.setattr(lists, "_BLOCK", 4)
    matcher, texts = pairzoo.load(trained("overlap", kind), symmetric=True), sorted(TEXTS)
    rows = matcher.predict(itertools.product(texts, texts))
    scores = np.reshape([row.get("score") or row["probabilities"]["same"] for row in rows], (len(texts), -1))
    threshold, expected = np.sort(np.triu(scores, 1), None)[-6] - 1e-4, []
    is_duplicate, free = (scores >= threshold) & ~np.eye(len(texts), dtype=bool), np.ones(len(texts), bool)
    for centre in np.argsort(-is_duplicate.sum(1), kind="stable"):
        if free[centre] and (others := np.flatnonzero(is_duplicate[centre] & free).tolist()):
            free[[centre, *others]] = False
            expected.append(sorted(row + 1 for row in [centre, *others]))
    file = written("texts.txt", "\n".join(["", *texts, "Quite  alone", "Quite alone"]))
    clusters = cli("dedupe", matcher.run.path, file, "--threshold", threshold).rows
    assert len(expected) == 2
    assert [cluster["indices"] for cluster in clusters] == [*sorted(expected), [9, 10]]
    assert clusters[-1]["texts"] == ["Quite  alone", "Quite alone"]


def test_a_chain_is_no_cluster_and_a_crowd_is_one_although_few_of_its_pairs_are_listed():
    chain = np.c_[range(6), range(1, 7)]
    assert list(clusters_around(chain, lambda pairs: [abs(a - b) == 1 for a, b in pairs])) == [
        [1, 0, 2],
        [3, 4],
        [5, 6],
    ]
    assert list(clusters_around(chain, lambda pairs: [True] * len(pairs))) == [[1, 0, 2, 3, 4, 5, 6]]


@pytest.mark.parametrize("shortlist", [None, 2])
@pytest.mark.parametrize("seed", range(3))
def test_shuffling_or_repeating_texts_changes_no_cluster(seed, shortlist, trained, embedder, pair_files):
    matcher, chance = pairzoo.load(trained("cross-encoder", "similarity")), random.Random(seed)
    texts = chance.sample(sorted({b for _, b in tiny.pairs_in(pair_files["similarity"])}), 14)
    scores = [row["score"] for row in matcher.predict(itertools.combinations(texts, 2), symmetric=True)]
    threshold = float(np.mean(sorted(scores)[-20:-18]))

    def found(listed):
        clusters = pairzoo.dedupe(matcher, listed, threshold, shortlist=shortlist, embedder=embedder)
        return {listed[x["representative"]]: set(x["texts"]) for x in clusters if len(set(x["texts"])) > 1}

    again = texts + chance.choices(texts, k=10)
    assert (expected := found(texts)) == found(chance.sample(again, len(again))) != {}
    pairs = [(centre, text) for centre, members in expected.items() for text in members - {centre}]
    assert min(row["score"] for row in matcher.predict(pairs, symmetric=True)) >= threshold


@pytest.mark.parametrize(
    "texts",
    [
        ["ฝนตกหนัก", "แมวนอนหลับ"],
        ["The dog 😀", "The dog 😡", "The dog"],
        [f"The dog {letter * 120}" for letter in "ab"],
        ["the dog " * 8 + word for word in ("eats", "sees")],
    ],
    ids=["another script", "emoji", "hashes", "after the cut"],
)
def test_texts_that_differ_only_in_what_the_model_cannot_see_are_not_merged(texts, embedder):
    clusters = pairzoo.dedupe(embedder, [*texts, texts[0], "A cat 🐈", "a CAT 🐈"], 0.999)
    assert [x["indices"] for x in clusters] == [[0, len(texts)], [len(texts) + 1, len(texts) + 2]]


def test_results_carry_the_ids_of_their_tables_and_few_copies(embedder):
    candidates = [{"id": f"d{n}", "text": "A cat" if n else "A dog"} for n in range(5000)]
    (row,) = pairzoo.rank(embedder, [{"id": "q", "text": "A dog"}], candidates, top_k=3)
    assert (row["id"], [x["id"] for x in row["results"]]) == ("q", ["d0", "d1", "d2"])
    assert pairzoo.dedupe(embedder, candidates[:3], 0.999)[0]["ids"] == ["d1", "d2"]


def test_a_text_that_the_encoder_cannot_read_gets_an_error(embedder):
    known, unknown = pairzoo.rank(embedder, ["A dog", "ฝนตกหนัก"], ["แมวนอนหลับ", "A cat 🐈"])
    assert [(x["index"], "error" in x) for x in known["results"]] == [(1, False), (0, True)]
    assert (unknown["results"], "error" in unknown) == ([], True)


def test_a_long_list_is_shortlisted_and_each_text_is_read_once(trained, embedder, monkeypatch):
    for module, name, value in [(lists, "_SCORED_WHOLE", 5), (lists, "_BLOCK", 3), (shortlists, "_CELLS", 8)]:
        monkeypatch.setattr(module, name, value)
    matcher, seen = pairzoo.load(trained("overlap", "ranking")), Counter()
    nearest = np.argsort(-embedder.encode(TEXTS[:2]) @ embedder.encode(TEXTS).T)[:, :3]
    words = matcher.parser.words_only
    monkeypatch.setattr(matcher.parser, "words_only", lambda texts: seen.update(texts) or words(texts))
    rows = pairzoo.rank(matcher, TEXTS[:2], TEXTS, shortlist=3, embedder=embedder)
    assert [{x["index"] for x in row["results"]} for row in rows] == [set(row) for row in nearest.tolist()]
    assert set(seen.values()) == {1}
    with pytest.raises(UserError, match="--embedder.*--shortlist 8"):
        pairzoo.dedupe(matcher, TEXTS, 0.5)
    with pytest.raises(UserError, match="no bi-encoder"):
        pairzoo.dedupe(matcher, TEXTS, 0.5, embedder=matcher)


def test_a_bi_encoder_makes_its_own_shortlist(embedder, capsys):
    texts = [*TEXTS, "dog " * 20]
    (row,) = pairzoo.rank(embedder, ["A cat"], texts, top_k=2, shortlist=4)
    expected = embedder.rank("A cat", texts)[:2]
    assert [x["index"] for x in row["results"]] == [x["index"] for x in expected]
    assert [x["score"] for x in row["results"]] == pytest.approx([x["score"] for x in expected], abs=1e-5)
    assert "texts were cut for embedding" in capsys.readouterr().err


@pytest.mark.parametrize("symmetric", [False, True])
def test_a_trained_bi_encoder_embeds_each_text_once(symmetric, trained, monkeypatch):
    monkeypatch.setattr(lists, "_BLOCK", 3)
    matcher, embedded = pairzoo.load(trained("bi-encoder"), symmetric=symmetric), []
    matcher.matcher.from_vectors.weight.normal_(0, 0.1)
    expected = {x["index"]: x["score"] for x in matcher.rank(TEXTS[0], TEXTS)}
    matcher.matcher.encoder.register_forward_hook(lambda _, __, vectors: embedded.append(len(vectors)))
    results = pairzoo.rank(matcher, TEXTS[:2], TEXTS, shortlist=4)[0]["results"]
    assert [x["score"] for x in results] == pytest.approx([expected[x["index"]] for x in results], abs=1e-5)
    assert sum(embedded) == len(TEXTS)


def test_the_shortlist_has_the_closest_pairs_and_each_texts_nearest():
    points = np.random.default_rng(0).normal(size=(11, 4))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    cosines = points @ points.T - 9 * np.eye(11)
    ranked = sorted(itertools.combinations(range(11), 2), key=lambda pair: -cosines[pair])
    nearest = {tuple(sorted(pair)) for pair in enumerate(cosines.argmax(1))}
    expected = [list(pair) for place, pair in enumerate(ranked) if place < 11 or pair in nearest]
    assert shortlists.closest_pairs(points, 1).tolist() == expected


def test_the_default_threshold_follows_the_task(trained, embedder, tmp_path, tiny_bert):
    def hub(*labels):
        return pairzoo.load("hf:" + tiny.classifier(tmp_path / "-".join(labels), tiny_bert, labels))

    binary, graded, ranker = (pairzoo.load(trained("overlap", kind)) for kind in tiny.KINDS)
    assert _duplicate_rule(binary, None, None) == ("same", binary.task.threshold)
    assert _duplicate_rule(graded, None, None) == (None, pytest.approx(4.2))
    assert _duplicate_rule(pairzoo.load("hf:sentence-transformers/all-MiniLM-L6-v2"), None, None) == (None, 0.9)
    for model in (ranker, embedder, hub("duplicate", "not_duplicate")):
        with pytest.raises(UserError, match="--threshold"):
            pairzoo.dedupe(model, TEXTS)
    with pytest.raises(UserError, match="from 1 to 5"):
        pairzoo.dedupe(graded, TEXTS, 0.9)


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ("A text", "is no file"),
        ({"x": "A text"}, "list of texts"),
        ([None, ""], "no usable text"),
        ([], "no usable text"),
    ],
)
def test_a_wrong_list_is_refused_before_the_run_is_loaded(texts, cause):
    with pytest.raises(UserError, match=cause):
        pairzoo.dedupe("no-run", texts)


def test_json_lines_count_their_blank_lines():
    lines = [json.dumps({"id": 1, "text": "one"}), "", json.dumps({"id": 2}), json.dumps({"text": 7})]
    assert given(written("texts.jsonl", "\n".join(lines))) == ["one", "", "", "7"]
