"""Tables are read in the layouts in which people keep them: joined columns, lists, ids and unknown names."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import pairzoo
from pairzoo import UserError
from pairzoo.datamodules.own_files import OwnFiles
from pairzoo.io.inputs import frame_pairs, read_inputs, read_list

from support import written

THINGS = ["hammer", "ladder", "drill", "shovel", "wrench", "kettle"]
LOST, GONE = [f"I lost the {x}" for x in THINGS], [f"The {x} is gone" for x in THINGS]
LABELS = ["0", "1"] * 3
PAIRS = list(zip(LOST, GONE, LABELS, strict=True))


def saved(name, header=True, **columns):
    frame = pd.DataFrame(columns)
    if name.endswith(".jsonl"):
        return written(name, frame.to_json(orient="records", lines=True))
    if name.endswith(".parquet"):
        return written(name, frame.to_parquet())
    return written(name, frame.to_csv(index=False, header=header, sep="\t" if name.endswith(".tsv") else ","))


def read(source, columns=None, **options):
    return [(pair.a, pair.b, pair.label) for pair in OwnFiles(source, columns, **options).dump("train")]


def inputs(path, trained=None, columns=None):
    with read_inputs(str(path), trained, columns) as (names, rows):
        rows = list(rows)
    assert {len(row.cells) for row in rows} == {len(names)}
    return names, [row.pair for row in rows]


def texts(data, column=None):
    found = read_list(data, "The texts", column, "--column", None, None)
    return found.given, found.ids


@pytest.mark.parametrize("name", ["posts.csv", "posts.jsonl"])
def test_a_plus_joins_columns(name):
    columns = {"title1": THINGS, "body1": LOST, "title2": [None, *THINGS[1:]], "body2": GONE, "duplicate": LABELS}
    path, option = saved(name, **columns), "a=title1+body1,b=Title2 + body2"
    expected = [(f"{x} {a}", f"{x} {b}") for x, a, b in zip(THINGS, LOST, GONE, strict=True)]
    expected[0] = (expected[0][0], GONE[0])
    for spelled in (option, "1+2,3+4,5"):
        assert read(path, spelled) == [(*pair, label) for pair, label in zip(expected, LABELS, strict=True)]
        assert inputs(path, columns=spelled) == inputs(path, trained=spelled) == (list(columns), expected)
        assert list(frame_pairs(pd.DataFrame(columns), spelled, None)) == expected
    assert list(frame_pairs(pd.DataFrame(columns), None, option)) == expected
    with pytest.raises(UserError, match="'bdy'"):
        read(path, "a=title1+bdy,b=title2")


def test_a_name_may_hold_a_plus():
    path = saved("code.csv", **{"C++": LOST, "q+a": GONE, "q": "x", "a": "y", "label": LABELS})
    assert read(path, "a=C++,b=q+a") == PAIRS


@pytest.mark.parametrize(
    "header",
    ["title1 body1 title2 body2", "question_a details_a question_b details_b", "query notes passage title", "w x y z"],
)
def test_columns_that_may_hold_more_of_the_texts_are_asked_about(header):
    path = saved("posts.csv", **dict(zip(header.split(), [LOST, GONE, GONE, LOST], strict=True)), label=LABELS)
    with pytest.raises(UserError, match=r"posts\.csv.*--data\.columns"):
        read(path)
    assert read(path, "a=1,b=3") == PAIRS


def test_parses_and_notes_are_no_part_of_the_texts():
    others = {"sentence1_parse": GONE, "sentence2_parse": LOST, "note": LOST, "qid1": 1, "qid2": 2}
    assert read(saved("nli.csv", **others, sentence1=LOST, sentence2=GONE, label=LABELS)) == PAIRS


@pytest.mark.parametrize("name", ["odd.csv", "odd.jsonl"])
def test_columns_with_unknown_names_are_chosen_by_their_cells(name):
    assert read(saved(name, nr=range(6), verdict=LABELS, claim=LOST, evidence=GONE, genre="news")) == PAIRS
    assert read(saved(name, text=GONE, query=LOST, ok=LABELS)) == PAIRS
    assert inputs(saved(name, claim=LOST, evidence=GONE))[1] == list(zip(LOST, GONE, strict=True))
    chinese = [f"今天天气很好{n}" for n in range(6)]
    assert [a for a, *_ in read(saved(name, 甲=chinese, 乙=GONE, 标签=LABELS))] == chinese
    with pytest.raises(UserError, match=r"--data\.columns"):
        read(saved(name, claim=LOST, evidence=GONE, ann=LABELS, bob=LABELS))


def test_a_category_is_not_the_label_of_an_faq():
    path = saved("faq.csv", question=LOST, answer=GONE, category=LABELS)
    with pytest.raises(UserError, match=r"--data\.sample_negatives"):
        read(path)
    assert len(read(saved("faq.csv", question=LOST, answer=GONE, shelf=LABELS), sample_negatives=1)) == 12


def test_ratings_are_similarity_scores():
    data = OwnFiles(saved("r.csv", sentence1=LOST, sentence2=GONE, note=[f"{x}/10" for x in (0, 3.7, 7.4, 1, 5, 9.9)]))
    assert (data.task.kind, data.task.low, data.task.high, data.dump("train")[1].label) == ("similarity", 0, 10, 3.7)


@pytest.mark.parametrize("option", [None, "label=ok"])
def test_a_test_file_is_read_like_the_training_file(option):
    def tested(**columns):
        saved("mine/test.csv", evidence=GONE, claim=LOST, shelf=["x", "y"] * 3, **columns)
        return [(pair.a, pair.b, pair.label) for pair in OwnFiles("mine", option).pairs("test")]

    many = {"claim": [f"Ship {n} left" for n in range(40)], "evidence": [f"Ship {n} sank" for n in range(40)]}
    saved("mine/train.csv", **many, shelf=range(40), ok=[0, 1] * 20)
    assert tested(y_true=LABELS) == tested(ok=LABELS, score=0.5) == tested(label=LABELS) == PAIRS
    assert {a[:4] for a, *_ in tested(test_id=range(6)) + tested(row=range(6))} == {"Ship"}
    for unclear in [{"y_true": LABELS, "y_pred": LABELS}, {"category": LABELS}]:
        with pytest.raises(UserError, match=r"test\.csv.*--data\.columns"):
            tested(**unclear)


RANKED = [(a, b, label) for a, right in zip(LOST, GONE, strict=True) for b, label in [(right, 1), ("No idea", 0)]]


@pytest.mark.parametrize("name", ["lists.jsonl", "lists.csv", "lists.parquet"])
def test_lists_of_candidates_are_ranked(name):
    docs, wrong = [[text, "No idea"] for text in GONE], [["No idea"]] * 6
    assert read(saved(name, query=LOST, docs=docs, labels=[[1, 0]] * 6)) == RANKED
    assert read(saved(name, query=LOST, docs=list(np.array(docs)), labels=[np.array([1.0, 0])] * 6)) == RANKED
    assert read(saved(name, asked=LOST, offered=docs, marks=[[True, False]] * 6)) == RANKED
    assert read(saved(name, query=LOST, pos=[[text] for text in GONE], neg=wrong)) == RANKED
    passages = [[{"title": "No", "text": "idea"}]] * 6
    assert read(saved(name, query=LOST, positive=GONE, negative_passages=passages)) == RANKED
    with pytest.raises(UserError, match=rf"{name}, (line|row) [67]:"):
        read(saved(name, query=LOST, docs=docs, labels=[[1, 0]] * 5 + [[1]]))


@pytest.mark.parametrize(("stem", "option"), [("neg_", None), ("Hard negative ", None), ("wrong", "negative=wrong")])
def test_numbered_columns_hold_wrong_candidates(stem, option):
    path = saved("n.csv", query=LOST, pos=GONE, **{f"{stem}1": "No idea", f"{stem}2": ["Ask Kim"] + [None] * 5})
    assert read(path, option) == [*RANKED[:2], (LOST[0], "Ask Kim", 0), *RANKED[2:]]


@pytest.mark.parametrize("between", ["\n", "\r\n", "\t", "\\n", " [SEP] ", " ||| "])
def test_one_cell_may_hold_both_texts(between):
    both = [a + between + b for a, b in zip(LOST, GONE, strict=True)]
    assert read(saved("one.csv", PairID=range(6), Text=both, Label=LABELS)) == PAIRS
    path = saved("one.jsonl", Text=[*both[:5], both[5] + between + "More"], Label=LABELS)
    with pytest.raises(UserError, match=r"one\.jsonl, line 6:"):
        read(path, "a=Text,b=Text")


def test_a_list_joins_titles_and_keeps_ids():
    columns = {"_id": range(6), "title": ["", *THINGS[1:]], "text": GONE}
    expected = [f"{title} {text}".strip() for title, text in zip(columns["title"], GONE, strict=True)]
    path, frame = saved("corpus.jsonl", **columns), pd.DataFrame(columns)
    for data in (path, frame, frame.to_dict("records")):
        assert texts(data) == texts(data, "title+text") == texts(data, "2+3") == (expected, list(range(6)))
    assert texts(path, "text")[0] == GONE
    assert texts(saved("posts.csv", title=columns["title"], body=GONE)) == (expected, None)
    assert texts(written("lines.txt", "1\tOne line\n")) == (["1\tOne line"], None)


@pytest.mark.parametrize("name", ["list.tsv", "list.csv"])
@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("form", ["{}", "doc{}", "MED-1{}"])
def test_a_list_may_be_ids_and_texts(name, header, form):
    ids, given = [form.format(n) for n in range(6)], ["Red apple", 'Well, "maybe" so', *GONE[2:]]
    path = saved(name, header, pid=ids, wording=given)
    assert texts(path) == texts(path, "2") == (given, ids)
    for title in ("# Exported today\n", "My list,\n\n".replace(",", "\t" if name.endswith(".tsv") else ",")):
        assert texts(written(f"titled-{name}", title + path.read_text())) == (given, ids)


def test_a_list_with_several_columns_of_texts_is_asked_about():
    path = saved("docs.tsv", False, id=range(6), title=LOST, body=GONE)
    with pytest.raises(UserError, match=r"docs\.tsv.*--column"):
        texts(path)
    assert texts(path, "2+3")[0] == [f"{a} {b}" for a, b in zip(LOST, GONE, strict=True)]
    with pytest.raises(UserError, match=r"commas\.csv.*--column"):
        texts(written("commas.csv", "Yes, it rains\nNo, it snows\n"))


def test_a_long_text_reaches_the_matcher_whole():
    long = 'She said "no", twice.\n' * 3000
    spaced = re.sub(r"\s+", " ", long).strip()
    path = saved("long.csv", id=[1, 2], text=[long, "Short"], text_pair="Other")
    assert list(read_list(path, "The texts", None, "--column", None, None).indices) == [spaced, "Short"]
    assert inputs(path)[1] == [(long, "Other"), ("Short", "Other")]
    assert texts(written("long.jsonl", json.dumps({"text": long})))[0] == [long]


def test_a_run_on_joined_columns_reads_other_files_alike(cli, pair_files):
    frame = pd.read_csv(pair_files["classification"]).set_axis(["body1", "body2", "label"], axis=1)
    frame = frame.assign(title1="An owl", title2="An elk")
    options = {"data.columns": "a=title1+body1,b=title2+body2", "trainer.max_epochs": 1}
    run = pairzoo.train("overlap", saved("posts.csv", **frame[:50]), options=options)
    path, other = saved("other.csv", **frame[50:]), frame[50:]
    pairs = list(zip("An owl " + other.body1, "An elk " + other.body2, strict=True))
    matcher = pairzoo.load(run)
    assert cli("predict", run.path, path).rows == matcher.predict(other) == matcher.predict(pairs)
    assert [(pair.a, pair.b) for pair in pairzoo.evaluate(run, path).pairs] == pairs
