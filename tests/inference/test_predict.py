import itertools
import json
import os
import shutil
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pairzoo
from pairzoo import UserError

from support import ROOT, run_process, tiny, written

PAIRS = [(f"The dog eats {n} stones", "A cat " + "never " * n + "sees it") for n in range(9)]


def flat(rows):
    return [x for row in rows for x in (row["probabilities"].values() if "label" in row else [row["score"]])]


@pytest.mark.parametrize(("name", "kind"), [("isg", "classification"), ("mpwim", "similarity"), ("esim", "ranking")])
def test_its_answers_are_the_runs_own_at_any_batch_size(name, kind, cli, trained, pair_files):
    run = trained(name, kind)
    test = written("test.jsonl", cli("data", pair_files[kind], "--dump", "test").out)
    for size in ([], ["--batch_size", 1], ["--batch_size", 4]):
        rows = cli("predict", run.path, test, *size).rows
        assert flat(rows) == pytest.approx(flat(run.predictions()), abs=1e-5)
        assert [(x["id"], x.get("label")) for x in rows] == [(x["id"], x.get("label")) for x in run.predictions()]
    assert cli("evaluate", run.path, "--data", pair_files[kind], "--json").json == pytest.approx(
        run.metrics["test"], abs=1e-5
    )


@pytest.mark.parametrize(("name", "kind"), [("isg", "classification"), ("mpwim", "similarity")])
def test_every_odd_text_gets_an_answer_or_an_error(name, kind, trained):
    matcher = pairzoo.load(trained(name, kind))
    url, long = "https://example.org/" + "xq7" * 23, "the dog sees a cat and " * 50
    answered = [
        ("dog", "cat"),
        ("a dog 😀", "a cat 🎉"),
        ("the dog sees 面条", "the cat sees 米饭"),
        (url, url),
        ("\u200b", "\x00"),
        (long, long),
    ]
    refused = [("", "a"), ("a", " \t"), (None, "a"), ("a", "\n"), ("\ud83d", "a")]
    rows = matcher.predict([pair for two in itertools.zip_longest(answered, refused) for pair in two if pair])
    assert all(0 <= x <= 5 for x in flat(rows[::2]))
    assert [row.get("cut", False) for row in rows[::2]] == [False] * 5 + [True]
    assert [list(row) for row in rows[1::2]] == [["error"]] * 5
    unknown = matcher.predict([("😀🎉", "😀"), ("我喜欢面条", "他吃米饭")])
    assert ["error" in row for row in unknown] == [name == "isg"] * 2  # static vectors have no unknown token
    assert matcher.predict([]) == []
    with pytest.raises(UserError, match="list of pairs"):
        matcher.predict(("ab", "cd"))


def test_a_cut_keeps_words_arcs_and_pieces_aligned(trained):
    matcher, long = pairzoo.load(trained("isg")), "the dog sees unbelievably " * 75
    explanation = matcher.explain(long, long)
    assert explanation.a.words == long.split()[:100]
    assert len(explanation.a.arcs) == 99
    has_piece = [any(row) for row in explanation.maps["word similarity"]]
    assert has_piece == sorted(has_piece, reverse=True)  # the encoder's limit takes only the last words' pieces
    assert 50 < sum(has_piece) < 100
    assert explanation.prediction["cut"]


def test_a_file_gives_one_row_per_input_with_its_id(cli, trained):
    lines = [
        {"id": 7, "a": "dog", "b": "cat"},
        {"id": "x", "a": "", "b": ""},
        {"id": None, "a": "dog"},
        {"a": "a", "b": "b"},
    ]
    result = cli("predict", trained("isg").path, written("in.jsonl", "\n".join(map(json.dumps, lines))))
    assert [row.get("id", "absent") for row in result.rows] == [7, "x", None, "absent"]
    assert ["label" in row for row in result.rows] == [True, False, False, True]
    assert result.rows[1]["error"].endswith("in.jsonl, line 2: the first text is empty")
    assert "4 rows: 0 cut, 2 with an error" in result.err


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "json"])
def test_any_format_without_labels(suffix, cli, trained):
    frame = pd.DataFrame(PAIRS, columns=["premise", "hypothesis"])
    getattr(frame, f"to_{suffix.replace('xlsx', 'excel')}")(f"in.{suffix}")
    run = trained("isg")
    assert cli("predict", run.path, f"in.{suffix}").rows == pairzoo.load(run).predict(PAIRS)


def test_rows_before_a_fault_in_the_file_are_answered(cli, trained):
    result = cli("predict", trained("isg").path, written("in.csv", "a,b,id\nx,y,1\nx,y,2\nx\n"), code=2)
    assert [row["id"] for row in result.rows] == ["1", "2"]
    assert "in.csv, line 4" in result.err


def test_the_columns_that_a_run_was_trained_on_are_remembered(cli, pair_files):
    data = written("mine.csv", pair_files["ranking"].read_text().replace("question,answer", "asked,offered"))
    run = pairzoo.train("overlap", data, options={"data.columns": "a=asked,b=offered"})
    assert len(cli("predict", run.path, data).rows) == 60
    assert len(cli("predict", run.path, pair_files["ranking"]).rows) == 60


def test_a_dataframe_is_read_by_its_columns(trained):
    matcher, pairs = pairzoo.load(trained("overlap")), [*PAIRS[:2], ("A dog", "")]
    frame = pd.DataFrame(
        {"note": "x", "hypothesis": [PAIRS[0][1], PAIRS[1][1], None], "premise": [a for a, _ in pairs]}
    )
    assert matcher.predict(frame.set_axis([7, 3, 3])) == matcher.predict(pairs)
    assert matcher.predict(frame, columns=["premise", "note"]) == matcher.predict((a, "x") for a, _ in pairs)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_out_puts_the_answers_beside_every_column(suffix, cli, trained):
    lines = [{"id": "007", "a": "=1+1", "b": "café\rcat", "label": "gold", "mixed": 1}] * 100
    lines += [{"id": "8", "a": "", "b": "cat", "mixed": "x", "late": "kept"}]
    run, file = trained("overlap"), written("in.jsonl", "\n".join(map(json.dumps, lines)))
    result, matcher = cli("predict", run.path, file, "--out", f"out.{suffix}"), pairzoo.load(run)
    read = {
        "csv": lambda path: pd.read_csv(path, dtype={"id": str}),
        "parquet": pd.read_parquet,
        "jsonl": lambda path: pd.read_json(path, lines=True, dtype=False),
    }
    frame, (expected,) = read[suffix](f"out.{suffix}"), matcher.predict([("=1+1", "café cat")])
    assert " ".join(frame) == "id a b label mixed late predicted_label probability_different probability_same cut error"
    assert frame.iloc[0, :4].tolist() == ["007", "'=1+1" if suffix == "csv" else "=1+1", "café\rcat", "gold"]
    assert frame.predicted_label[0] == expected["label"]
    assert frame.probability_same[0] == pytest.approx(expected["probabilities"]["same"], abs=1e-5)
    assert (len(frame), frame.late[100], frame.error[100][-14:]) == (101, "kept", " text is empty")
    assert not result.out
    assert f"same if its probability reaches the threshold {matcher.task.threshold:.4g}" in result.err


def test_out_spares_the_input_and_an_earlier_result(cli, trained):
    run, file, earlier = trained("overlap").path, written("in.csv", "a,b,id\nx,y,1\nx\n"), written("out.csv", "earlier")
    file.with_name("link.csv").symlink_to(file)
    for out, cause in [
        ("link.csv", "is the input"),
        ("out.xlsx", ".parquet"),
        ("no/out.csv", "folder"),
        (earlier, "line 3"),
    ]:
        assert cause in cli("predict", run, file, "--out", out, code=2).err
    assert (earlier.read_text(), file.read_text()[:6]) == ("earlier", "a,b,id")


def test_it_streams(trained):
    endless = ((f"dog {n}", "cat") for n in itertools.count())
    assert len(list(itertools.islice(pairzoo.load(trained("overlap")).stream(endless), 3))) == 3


def test_the_threshold_is_devs_unless_given(cli, trained):
    run = trained("isg")
    matcher = pairzoo.load(run)
    assert matcher.task.threshold == run.metrics["protocol"]["task"]["threshold"]
    for row in matcher.predict(PAIRS):
        assert (row["label"] == "same") == (row["probabilities"]["same"] >= matcher.task.threshold)
    labels = [cli("predict", run.path, "--pair", *PAIRS[0], "--threshold", x).json["label"] for x in (0, 1)]
    assert labels == ["same", "different"]
    assert (
        "two labels"
        in cli("predict", trained("esim", "ranking").path, "--pair", "a", "b", "--threshold", 1, code=2).err
    )


def test_symmetric_makes_the_order_irrelevant(cli, trained):
    matcher, flipped = pairzoo.load(trained("isg")), [pair[::-1] for pair in PAIRS]
    assert matcher.predict(PAIRS) != matcher.predict(flipped)
    assert matcher.predict(PAIRS, symmetric=True) == matcher.predict(flipped, symmetric=True)
    one, other = (
        cli("predict", matcher.run.path, "--symmetric", "--pair", *pair).json for pair in (PAIRS[1], flipped[1])
    )
    assert one == other


@pytest.mark.parametrize("kind", ["ranking", "classification"])
def test_rank_puts_the_best_first(kind, trained):
    rows = pairzoo.load(trained("overlap", kind)).rank(
        "The dog eats bread", ["Stones", "", "The dog eats bread", "The dog"]
    )
    assert [row["index"] for row in rows] == [2, 3, 0, 1]
    assert (rows[0]["text"], rows[-1]["score"]) == ("The dog eats bread", None)


def test_in_a_service_it_is_silent_offline_thread_safe_and_keeps_no_words(trained, capfd, monkeypatch, tmp_path):
    from pairzoo.text.spacy_parser import _loaded

    run = trained("isg")
    capfd.readouterr()
    monkeypatch.setenv("PAIRZOO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))
    matcher = pairzoo.load(run, device="cpu")
    expected = [matcher.predict([pair]) for pair in PAIRS]
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(lambda pair: matcher.predict([pair]), PAIRS * 4)) == expected * 4
    vocabulary = _loaded(matcher.parser.folder, matcher.parser.fingerprint).vocab
    before = len(list(vocabulary)), len(vocabulary.strings)
    matcher.predict([(f"new{n}word", f"other{n}word") for n in range(100)])
    assert (len(list(vocabulary)), len(vocabulary.strings)) == before
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="read-only systems are Linux containers")
@pytest.mark.parametrize("kind", [pytest.param("run", marks=pytest.mark.slow), "export"])
def test_it_needs_no_home_and_no_temporary_folder(kind, trained):
    script = """
import sys, tempfile
tempfile._candidate_tempdir_list = list
import pairzoo
print(*pairzoo.load(sys.argv[1]).predict([("a dog", "a cat")])[0], tempfile.tempdir)
"""
    nowhere = {"HOME": str(written("no-folder", "")), "PYTHONPATH": os.environ["PYTHONPATH"]}
    folder = trained("isg").path if kind == "run" else ROOT / "tests/runs/export-format-1/cross-encoder"
    assert run_process(sys.executable, "-c", script, folder, env=nowhere) == ("label probabilities None\n", "")


def test_columns_by_number_lose_no_row_and_are_never_swapped_unasked(cli, pair_files):
    run = pairzoo.train("overlap", pair_files["similarity"], options={"data.columns": "a=2,b=1,label=3"})
    assert "--data.columns" in cli("predict", run.path, pair_files["similarity"], code=2).err
    headless = written("in.csv", "p1,Red car,Blue car\np2,A dog,A cat\n")
    assert len(cli("predict", run.path, headless, "--data.columns", "a=2,b=3").rows) == 2


@pytest.mark.parametrize(
    ("method", "arguments", "remedy"),
    [
        ("rank", ["Who?", {"x1": "An owl", "x2": "An elk"}], r"list\(candidates.values\(\)\)"),
        ("rank", ["Who?", pd.DataFrame({"text": ["An owl"]})], r'table\["text"\]'),
        ("rank", ["Who?", None], "list of texts"),
        ("predict", [["An owl", "An elk"], ["A bird", "A deer"]], r"zip\(firsts, seconds\)"),
        ("predict", [pd.Series(["An owl"]), pd.Series(["A bird"])], r"zip\(firsts, seconds\)"),
        ("predict", [pd.DataFrame({"x": ["Owl"], "y": ["Bird"]})], r"'x', 'y'.*columns=\["),
        ("predict", [[{"An owl", "A bird"}]], "is not a pair"),
        ("predict", [[("An owl", "A bird")], 2.5], "whole number"),
        ("probabilities", [[("An owl", "A bird")], -1], "1 or more"),
    ],
)
def test_a_wrong_call_is_refused_with_the_right_one(method, arguments, remedy, trained):
    with pytest.raises(UserError, match=remedy):
        getattr(pairzoo.load(trained("overlap")), method)(*arguments)


def test_numpy_values_and_columns_are_taken_as_plain_ones(pair_files):
    rows = [{"a": a, "b": b, "label": n % 2} for n, (a, b) in enumerate(tiny.pairs_in(pair_files["classification"]))]
    matcher = pairzoo.load(pairzoo.train("overlap", rows, options={"trainer.max_epochs": 1}))
    pairs, texts = [("An owl", "An owl"), ("An owl", "A deer")], ["An owl", "A deer"]
    answers = matcher.predict(np.array(pairs), np.int64(1), threshold=np.float32(0.25), symmetric=np.True_)
    assert answers == matcher.predict(pairs, 1, threshold=0.25, symmetric=True)
    assert matcher.rank("An owl", pd.Series(texts), label=np.int64(0)) == matcher.rank("An owl", texts, label="0")


def test_a_text_that_is_parsed_only_in_part_is_reported_as_cut(trained):
    rows = pairzoo.load(trained("overlap")).rank("An owl", ["An owl hoots. " * 500, "x" * 3000])
    assert {row["index"]: "cut" in row for row in rows} == {0: True, 1: False}


def test_columns_that_were_detected_in_training_are_found_by_name_in_a_later_file(cli):
    def frame(numbers):
        return pd.DataFrame(
            [{"claim": f"A dog {n}", "reply": f"A dog sees a cat {n}", "label": n % 2} for n in numbers]
        )

    frame(range(40)).to_csv("train.csv", index=False)
    run = pairzoo.train("overlap", "train.csv", options={"trainer.max_epochs": 1})
    later = frame(range(40, 44))[["reply", "label", "claim"]]
    later.to_csv("later.csv", index=False)
    expected = pairzoo.load(run).predict(zip(later.claim, later.reply, strict=True))
    assert expected != pairzoo.load(run).predict(zip(later.reply, later.claim, strict=True))
    assert cli("predict", run.path, "later.csv").rows == pairzoo.load(run).predict(later) == expected
    assert [pair.a for pair in pairzoo.evaluate(run, "later.csv").pairs] == list(later.claim)


def test_a_run_with_an_edited_threshold_is_refused(trained):
    file = Path(shutil.copytree(trained("overlap").path, "run"), "schema.json")
    schema = json.loads(file.read_text())
    schema["task"]["threshold"] /= 2
    file.write_text(json.dumps(schema))
    with pytest.raises(UserError, match="schema.json"):
        pairzoo.load("run")
