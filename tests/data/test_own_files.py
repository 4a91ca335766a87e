"""A file as people save it gives the same pairs as a clean one."""

import csv
import gzip
import io
import json
import random
import re

import pandas as pd
import pytest

import pairzoo
from pairzoo import UserError, catalog
from pairzoo.io.cleaning import clean

from support import written

HEADER = ["sentence1", "sentence2", "score"]
ROWS = [
    ["A café, “open”; late", 'She said "no"', 4.5],
    ["NA", "null", 1.25],
    ["007", "Two\nlines", 3.0],
]
EXPECTED = [(a, b.replace("\n", " "), score) for a, b, score in ROWS]
FRAME = pd.DataFrame(ROWS, columns=HEADER)


def own(source, **options):
    is_path = not isinstance(source, pd.DataFrame | list | dict) and hasattr(source, "exists")
    return catalog.data_module(str(source) if is_path else catalog.IN_MEMORY, options, None if is_path else source)


def read(source, **options):
    return [(pair.a, pair.b, pair.label) for pair in own(source, **options).dump("train")]


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def binary(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


SAVED = {
    "plain.csv": delimited(),
    "mark.csv": delimited().encode("utf-8-sig"),
    "crlf.csv": delimited(lineterminator="\r\n"),
    "all-quoted.csv": delimited(quoting=csv.QUOTE_ALL),
    "utf16.txt": delimited(delimiter="\t").encode("utf-16"),
    "utf16-unmarked.csv": delimited().encode("utf-16-be"),
    "windows.csv": delimited().encode("cp1252"),
    "quoted.tsv": delimited(delimiter="\t"),
    "german.csv": delimited([HEADER, *([a, b, str(x).replace(".", ",")] for a, b, x in ROWS)], delimiter=";"),
    "titled.csv": delimited([["Pairs, spring export", "", ""], [], HEADER, *ROWS]),
    "gaps.csv": delimited([HEADER, ROWS[0], [], ["", "", ""], *ROWS[1:], []]),
    "spaced-header.csv": delimited([[" Sentence 1", "SENTENCE_2 ", "Score"], *ROWS]),
    "indexed.csv": FRAME.to_csv(),
    "packed.csv.gz": gzip.compress(delimited().encode()),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True),
    "lines.json": FRAME.to_json(orient="records", lines=True),
    "array.json": FRAME.to_json(orient="records", indent=2),
    "columns.json": FRAME.to_json(),
    "wrapped.json": json.dumps({"version": 1, "data": FRAME.to_dict("records")}),
    "table.parquet": binary(FRAME.to_parquet),
    "book.xlsx": binary(lambda file: FRAME.to_excel(file, index=False, startrow=2, startcol=1)),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_file_gives_the_same_pairs(name):
    assert read(written(name, SAVED[name])) == EXPECTED


def test_a_castor_folder():
    for name, column in zip(["a.toks", "b.toks", "sim.txt"], zip(*EXPECTED, strict=True), strict=True):
        path = written(f"castor/{name}", "".join(f"{cell}\n" for cell in column))
    assert read(path.parent) == EXPECTED
    path.write_text("4.5\n")
    with pytest.raises(UserError, match=r"sim\.txt.* line 2"):
        read(path.parent)


def test_data_in_memory():
    import datasets

    assert read(FRAME) == read(FRAME.to_dict("records")) == read(datasets.Dataset.from_pandas(FRAME)) == EXPECTED
    classes = datasets.Dataset.from_dict({"premise": list("abc"), "hypothesis": list("xyz"), "label": [1, -1, 0]})
    classes = classes.cast_column("label", datasets.ClassLabel(names=["entailment", "neutral"]))
    assert read(classes, max_dropped=0.5) == [("a", "x", "neutral"), ("c", "z", "entailment")]


def test_a_dataframe_trains(pair_files):
    frame = pd.read_csv(pair_files["classification"])
    record = pairzoo.train("overlap", {"train": frame[:40], "validation": frame[40:50], "test": frame[50:]}).metrics
    assert record["pairs"] == {"train": 40, "dev": 10, "test": 10}


def test_a_tsv_quote_that_never_closes_is_text():
    path = written("q.tsv", 'a\tb\tlabel\n"Open only\tone\tyes\n"Whole"\ttwo\tno\nthree\tends"\tno\n')
    assert read(path) == [('"Open only', "one", "yes"), ('"Whole"', "two", "no"), ("three", 'ends"', "no")]


@pytest.mark.parametrize("seed", range(30))
def test_whatever_a_csv_writer_writes_comes_back(seed):
    chance = random.Random(seed)
    texts = ["x" + "".join(chance.choices('ab ,;"\t\n|', k=chance.randrange(8))) for _ in range(20)]
    rows = [[a[::-1], b, chance.choice(["yes", "no"])] for a, b in zip(texts[:10], texts[10:], strict=True)]
    path = written("any.csv", delimited([["a", "b", "label"], *rows], delimiter=chance.choice(",;\t")))
    assert read(path) == [(clean(a), clean(b), label) for a, b, label in rows]


def test_labels_are_normalised_and_missing_ones_counted():
    labels = ["Ｙes", " yes ", "NO", "-", "-1", ""]
    data = own(
        written(
            "l.csv",
            delimited([["a", "b", "label"], *([f"a{n}", "b", x] for n, x in enumerate(labels)), ["", "b", "no"]]),
        ),
        max_dropped=0.6,
    )
    assert [pair.label for pair in data.dump("train")] == ["yes", "yes", "no"]
    assert data.split("train").dropped == {"no label": 3, "empty text": 1}


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("short.csv", "a,b,label\nx,y,1\nx,y\n", r"line 3:"),
        ("long.csv", "a,b,label\nx,y,1\nx,y,z,0\n", r"line 3:"),
        ("key.jsonl", '{"a": "x", "b": "y", "label": 1}\n{"a": "x", "label": 0}\n', "line 2: .*'b'"),
        ("torn.jsonl", '{"a": "x", "b": "y", "label": 1}\n{"a": "x', "line 2:"),
        ("note.jsonl", '# mine\n{"a": "x y", "b": "y z", "label": 1}\n', "line 1:"),
        ("names.csv", "foo,bar,label\nx,y,yes\n", "'foo', 'bar', 'label'.*--data.columns"),
        ("two.csv", "a,b,label,score\nx,y,1,2\n", "'label'.*'score'.*--data.columns"),
        ("word.csv", "a,b,score\nx,y,1.5\nx,z,2.5\ny,z,high\n", "line 4: .*'high'"),
        ("bytes.csv", "a,b,label\né,à,1\n".encode() + b"\x81,y,0\n", "line 3: .*--data.encoding"),
        ("open.csv", 'a,b,label\nx,y,1\n"x, so,y,0\n' + "x,y,1\n" * 200_000, "line 3:"),
        ("empty.csv", "", ""),
        ("bare.csv", "a,b,label\n", ""),
        ("label.csv", f"a,b,label\nx,y,0\nx,z,{'1' * 100_000}x\n", "line 3:"),
        ("huge.csv", "a,b,score\nx,y,0.5\nx,z,1e308\n", "line 3:"),
        ("line.csv", f"a,b,label\n{'x' * 1_000_001}\n", "line 2:"),
        ("half.xlsx", SAVED["book.xlsx"][:900], ""),
        ("half.parquet", SAVED["table.parquet"][:200], ""),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 14 else "",
)
def test_a_fault_is_named_with_its_line(name, content, complaint):
    with pytest.raises(UserError, match=f"{name}.*{complaint}"):
        read(written(name, content))


def test_a_test_label_that_train_lacks_is_named(cli):
    written("mine/my_train.csv", "a,b,label\nx,y,cat\nx,z,dog\n")
    written("mine/my_test.csv", "a,b,label\nx,y,cat\nx,y,bird\n")
    assert re.search("my_test.csv, line 3: .*'bird'", cli("data", "mine", code=2).err)


@pytest.mark.parametrize(
    "columns", ["a=left one,b=2nd,label=7", "left one,2nd,7", "1,2,3", '{"a": "left one", "b": "2nd", "label": "7"}']
)
def test_columns_can_be_named(columns, cli):
    path = written("c.csv", "left one,2nd,7\nx,y,yes\nx,z,no\n" if columns != "1,2,3" else "x,y,1\nx,z,0\n")
    assert [row["b"] for row in cli("data", path, "--data.columns", columns, "--dump", "train").rows] == ["y", "z"]


def test_a_sheet_can_be_chosen(cli):
    with pd.ExcelWriter("book.xlsx") as book:
        FRAME.to_excel(book, sheet_name="2019")
        FRAME[:1].to_excel(book, sheet_name="2020")
    assert re.search("'2019', '2020'.*--data.sheet", cli("data", "book.xlsx", code=2).err)
    assert len(cli("data", "book.xlsx", "--data.sheet", "2020", "--dump", "train").rows) == 1


@pytest.mark.parametrize("kind", ["classification", "similarity", "ranking"])
def test_the_task_is_recognised_and_announced(kind, cli, pair_files):
    result = cli("data", pair_files[kind], "--json")
    assert result.json["task"] == kind
    assert kind in result.err


def test_the_task_and_the_positive_label_can_be_given(cli, pair_files):
    for positive in "01":
        options = ["--data.task", "classification", "--data.positive", positive, "--json"]
        assert cli("data", pair_files["ranking"], *options).json["positive"] == positive
    path = written("yes.csv", "a,b,label\nx,y,yes\nx,z,no\n")
    assert cli("data", path, "--data.positive", "no", "--json").json["positive"] == "no"


def test_a_triplet_is_a_right_and_a_wrong_candidate():
    data = own(written("t.csv", "anchor,positive,negative\nq,good,bad\n"))
    assert [(pair.b, pair.label, pair.group) for pair in data.dump("train")] == [("good", 1, "q"), ("bad", 0, "q")]


def test_held_out_splits_are_stratified_and_keep_repeated_texts_together():
    rows = [{"a": f"text {n // 2}", "b": f"other {n}", "label": int(n % 10 == 0)} for n in range(1000)]
    data = own(rows, weight_classes=True)
    texts = [{pair.a for pair in data.pairs(split)} for split in data.split_names]
    assert sum(map(len, texts)) == 500
    assert [sum(pair.label == "1" for pair in data.pairs(split)) for split in data.split_names] == [80, 10, 10]
    assert [len(data.pairs(split)) for split in data.split_names] == [800, 100, 100]
    assert data.task.main_metric == "f1"
    assert data.schema.task.class_weights == pytest.approx((1 / 1.8, 5))
    reseeded = own(rows)
    reseeded.seed = 7
    assert reseeded.pairs("test") == data.pairs("test")


def test_the_summary_counts_repeats_and_overlap(cli):
    written("mine/train.csv", "a,b,label\nx,y,1\nx,y,0\ny,x,1\nu,v,1\n")
    written("mine/dev.csv", "a,b,label\nu,v,1\nv,u,0\n")
    written("mine/test.csv", "a,b,label\np,q,0\nx,q,1\n")
    train, dev, test = cli("data", "mine", "--json").json["splits"].values()
    assert [train[key] for key in ("repeated", "reversed", "conflicting", "majority_baseline")] == [1, 1, 1, 2 / 3]
    assert (list(train["dropped"].values()), dev["overlap"]["train"]["sharing_a_text"]) == ([1], 0)
    assert test["overlap"]["train"] == {"pairs": 0, "reversed": 0, "sharing_a_text": 1}
    assert "0.66" in cli("data", "mine").out


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("a -LRB- b -rrb- -LSB- c -RCB-", "a ( b ) [ c }"),
        ("he said `` no '' and ` yes '", "he said \" no \" and ' yes '"),
        ("use `code` at 5'' or a ` key", "use `code` at 5'' or a ` key"),
        (" two\u00a0 spaces\tcafe\u0301 ", "two spaces café"),
    ],
)
def test_texts_are_cleaned(given, expected):
    assert clean(given) == expected


def test_glues_unlabelled_similarity_test_split_is_not_scored(pair_files):
    frame = pd.read_csv(pair_files["similarity"])
    data = own({"train": frame, "test": frame.assign(score=-1.0)})
    assert min(pair.label for pair in data.pairs("test")) >= 1


def test_ranking_refuses_a_group_of_several_questions():
    with pytest.raises(UserError, match="line 3: .*'x'.*--data.columns"):
        read(written("g.csv", "a,b,label,group\nwho,me,1,x\nwhy,so,0,x\n"), task="ranking")


@pytest.mark.parametrize("name", ["packed.csv.gz", "columns.json", "lines.jsonl", "table.parquet", "book.xlsx"])
def test_the_content_decides_the_format(name):
    assert read(written("no-suffix", SAVED[name])) == EXPECTED


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_file_without_a_header_may_start_with_a_line_break_and_have_a_comma_in_each_row(delimiter):
    rows = [["Well, it rains\nall day", "It is wet", "1"], *[["Yes, it snows", "It is hot", "0"]] * 3]
    for part in (rows, rows[1:]):
        path = written("bare.txt", delimited(part, delimiter=delimiter))
        assert read(path) == [(clean(a), b, label) for a, b, label in part]
