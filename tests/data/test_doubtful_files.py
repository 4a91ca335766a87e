"""A user's file is read rightly, or refused with the line and the option that settles it."""

import io
import re
import zipfile
from collections import Counter

import numpy as np
import openpyxl
import pandas as pd
import pytest

from pairzoo import UserError
from pairzoo.datamodules.own_files import OwnFiles
from pairzoo.io.workbook import read_sheets

from support import written

SCORES = [n % 21 / 4 for n in range(0, 150, 5)]  # from 0 to 5


def rows(labels):
    return [[f"Ship {n} left port", f"Ship {n} is at sea", label] for n, label in enumerate(labels)]


def table(name, records, header=("a", "b", "label")):
    return written(name, "".join("\t".join(map(str, row)) + "\n" for row in [header, *records] if row))


def labelled(labels, /, **options):
    return OwnFiles(table("pairs.tsv", rows(labels)), **options)


def folder(train, test, **options):
    table("mine/train.tsv", rows(train))
    return OwnFiles(table("mine/test.tsv", rows(test)).parent, **options)


def counts(data):
    return Counter(pair.label for pair in data.dump("train"))


def workbook(records, merged=(), **cells):
    book = openpyxl.Workbook()
    for record in records:
        book.active.append(record)
    for span in merged:
        book.active.merge_cells(span)
    for place, value in cells.items():
        book.active[place] = value
    book.save("book.xlsx")
    return "book.xlsx"


@pytest.mark.parametrize(
    ("usual", "stray"),
    [
        *(([0, 1], stray) for stray in ["TODO", "yes"]),
        ([0, 1, 2], "9"),
        *((SCORES, stray) for stray in ["999", "-9"]),
        *((["for", "against"], stray) for stray in ["3", "#REF!", "NaN", "for|against", "['for']", "agianst"]),
        (["same", "not_same"], "Not same"),
        (["yes", "no"], "Y"),
    ],
)
def test_a_stray_label_stops_the_run_until_it_is_dropped_renamed_or_kept(usual, stray):
    others = (usual * 15)[:30]
    labels = [*others[:3], stray, *others[3:]]
    with pytest.raises(UserError, match="line 5: .*--data.labels"):
        counts(labelled(labels))
    assert counts(labelled(labels, labels=f"{stray}=")) == counts(labelled(others))
    assert counts(labelled(labels, labels={stray: usual[0]})) == counts(labelled([usual[0], *others]))
    assert counts(labelled(labels, labels=stray)).total() == counts(labelled(labels, labels="*")).total() == 31


@pytest.mark.parametrize(
    "labels",
    [
        ["relevant"] + ["irrelevant"] * 20 + ["partly relevant"] * 9,
        ["+", "++", "none"] * 10,
        ["type1"] * 25 + ["type2", "type3"] * 3,
        [0] * 90 + [0.25, 0.5, 1, 3, 4.5],
        [*range(2, 10), *range(88, 99)],
        [-2, -1, 0, 1, 2] * 4,
    ],
)
def test_uneven_but_real_labels_are_all_kept(labels):
    assert sorted(counts(labelled(labels)).values()) == sorted(Counter(labels).values())


def test_a_rare_class_gets_a_warning(capsys):
    assert counts(labelled(["cat", "dog"] * 10 + ["ask Kim"]))["ask kim"] == 1
    assert "pairs.tsv, line 22" in capsys.readouterr().err


def test_other_spellings_of_a_number_are_that_number():
    assert counts(labelled(["TRUE", 0, 1, "false", "1.0"])) == {"1": 3, "0": 2}
    assert counts(labelled(["7%", "12,5 %", "100%"])) == {0.07: 1, 0.125: 1, 1: 1}
    assert counts(labelled(["０.０", "0", "１"])) == {"0": 2, "1": 1}
    assert counts(labelled(["3.5/10", "7 / 10", "4 out of 5", "9,5 of 10"])) == {3.5: 1, 7: 1, 8: 1, 9.5: 1}
    assert counts(labelled(["1 star", "2.5 Stars", "4/5 stars"])) == {1: 1, 2.5: 1, 4: 1}


@pytest.mark.parametrize("others", [[0, 1] * 33, [0, 1, 2] * 22, SCORES])
@pytest.mark.parametrize("count", [1, 6])
def test_minus_one_among_numbers_is_asked_about(others, count, cli):
    path = table("stance.tsv", rows([-1] * count + others))
    assert re.search(r"stance\.tsv, line 2: .*--data\.labels", cli("data", path, code=2).err)
    for option, expected in [("-1", [-1] * count + others), ("-1=", others)]:
        found = cli("data", path, "--data.labels", option, "--dump", "train").rows
        assert [float(row["label"]) for row in found] == expected
    with pytest.raises(UserError, match=r"test\.tsv, line 2: .*--data\.labels"):
        folder(others, [-1, *others]).pairs("test")


@pytest.mark.parametrize("labels", [["1", "-1"], ["+", "-"]])
def test_a_minus_is_the_opposite_of_a_plus(labels):
    assert counts(labelled(labels[:1] * 20 + labels)) == {labels[0]: 21, labels[1]: 1}


def test_cells_that_mean_something_in_yaml_can_be_named_on_the_command_line(cli):
    path = table("errors.tsv", rows([1, 0, "#N/A"] * 3))
    assert len(cli("data", path, "--data.labels", "#N/A=", "--dump", "train").rows) == 6
    for option in ["#N/A=,1=yes,0=no", '{"#N/A": null, "1": "yes", 0: "no"}', '{"#N/A": "", 1: "yes", "*": "no"}']:
        renamed = cli("data", path, "--data.labels", option, "--dump", "train").rows
        assert [row["label"] for row in renamed] == ["yes", "no"] * 3


def test_a_dropped_row_has_no_say_in_the_scale():
    assert OwnFiles(table("sum.tsv", [*rows(SCORES), ["Sum", "", sum(SCORES)]])).task.high == 5


def test_losing_over_a_tenth_of_the_rows_needs_consent():
    def lacking(count, **options):
        records = [[a, "" if n < count else b, label] for n, (a, b, label) in enumerate(rows([0, 1] * 10))]
        return counts(OwnFiles(table("gaps.tsv", records, ["premise", "hypothesis", "label"]), **options)).total()

    assert lacking(2) == 18
    with pytest.raises(UserError, match=r"line 2: .*'hypothesis'.*--data\.max_dropped 0\.15"):
        lacking(3)
    assert lacking(3, max_dropped=0.15) == 17


def test_ids_are_not_taken_for_labels():
    records = [[300 + n // 2, a, b, n / 30] for n, (a, b, _) in enumerate(rows(range(30)))]
    with pytest.raises(UserError, match=r"ids\.tsv.*--data\.columns"):
        counts(OwnFiles(table("ids.tsv", records, header=())))
    table("mine/train.tsv", rows(SCORES), header=())
    table("mine/test.tsv", [[n, f"Boat {n} sank", "It sank fast"] for n in range(1, 6)], header=())
    assert all(pair.a.startswith("Ship") for pair in OwnFiles("mine").pairs("test"))


@pytest.mark.parametrize("labels", [["yes", "no"] * 5, SCORES])
def test_a_wordy_header_is_no_pair_and_a_first_pair_is_no_header(labels):
    header = ["What was said", "What was heard", "Is it the same in meaning?"]
    for top in (header, ()):
        assert counts(OwnFiles(table("asked.tsv", rows(labels), top), "1,2,3")) == Counter(labels)


def test_a_test_file_without_the_named_label_column_is_unlabelled():
    table("mine/train.tsv", rows([0, 1] * 10), ["a", "b", "ok"])
    table("mine/test.tsv", [["Boat sank", "It sank"]], ["a", "b"])
    assert Counter(pair.label for pair in OwnFiles("mine", "label=ok").pairs("test")) == {"0": 1, "1": 1}


@pytest.mark.parametrize("test", [[0] * 10, [0.2, 0.9] * 5, [80, 10] * 5])
def test_placeholders_and_another_scale_are_not_scored_unasked(test):
    with pytest.raises(UserError, match=r"test\.tsv, line [23]: .*--data\.labels"):
        folder(SCORES, test).pairs("test")
    assert [pair.label for pair in folder(SCORES, test, labels="*").pairs("test")] == test
    assert len(folder(SCORES, SCORES[:12]).pairs("test")) == 12


def test_an_unclear_task_is_asked_for():
    path = table("whole.tsv", rows([1, 2, 3, 4, 5] * 3), header=())
    with pytest.raises(UserError, match=r"whole\.tsv.*--data\.task"):
        counts(OwnFiles(path))
    assert OwnFiles(path, task="similarity").task.high == 5

    def grouped(size):
        records = [[n // size, f"Who is {n // size}?", f"Person {n}", n % 2] for n in [0, *range(12)]]
        return OwnFiles(table("zoo.tsv", records, ["id_left", "text_left", "text_right", "label"]))

    assert {pair.group for pair in grouped(4).dump("train")} == {"0", "1", "2"}
    assert grouped(4).task.kind == "ranking"
    with pytest.raises(UserError, match=r"zoo\.tsv.*--data\.task"):
        counts(grouped(1))


def test_grades_become_right_and_wrong():
    data = folder([0, 2, 3] * 4, [0, 1, 2, 4], task="ranking", positive="2")
    assert [pair.label for pair in data.pairs("test")] == [0, 0, 1, 1]
    grades = ["exact", "close", "off"] * 2
    assert counts(labelled(grades, task="ranking", labels="exact=1,*=0")) == {1: 2, 0: 4}
    with pytest.raises(UserError, match=r"--data\.positive 2.*--data\.labels"):
        counts(labelled(grades, task="ranking"))


@pytest.mark.parametrize("kind", [list, np.array])
def test_lists_of_candidates_give_a_pair_each(kind):
    frame = pd.DataFrame([{"id": 7, "q": "Who?", "good": kind(["Me", "I"]), "bad": kind(["Blue"])}])
    found = [(pair.id, pair.b, pair.label) for pair in OwnFiles(frame, "a=q,b=good,negative=bad").dump("train")]
    assert found == [("7+1", "Me", 1), ("7+2", "I", 1), ("7-1", "Blue", 0)]


def test_rows_may_be_ragged_if_the_user_says_so():
    path = table("ragged.tsv", [*rows(SCORES), ["Rain fell", "It rained", 5, "a source"]], header=())
    with pytest.raises(UserError, match=r"line 31: .*--data\.columns"):
        counts(OwnFiles(path, "1,2,3"))
    assert OwnFiles(path, "1,2,3,...").dump("train")[-1][1:4] == ("Rain fell", "It rained", 5)


def test_a_long_text_is_read_whole():
    texts = ["short", "words " * 3000 + "end"]
    assert [pair.a for pair in OwnFiles([{"a": a, "b": "b", "label": 1} for a in texts]).dump("train")] == texts


QUESTIONS = [["question", "answer", "label"], *([f"Who is {n // 3}?", f"Person {n}", n % 3 // 2] for n in range(6))]


def test_a_merged_cell_belongs_to_each_of_its_rows():
    path = workbook([["My title"], *QUESTIONS], merged=["A1:C1", "A3:A5", "A6:A8"])
    assert [[pair.a, pair.b, pair.label] for pair in OwnFiles(path).dump("train")] == QUESTIONS[1:]


def test_a_far_cell_does_not_widen_a_sheet():
    data = OwnFiles(workbook([["a", "b", "label"], *rows([0, 1] * 10)], XFD30000="oops"))
    assert (counts(data).total(), data.unsplit().dropped) == (20, {"no label": 1})
    assert sum(map(len, read_sheets(data.source, "book")["Sheet"])) < 200


@pytest.mark.parametrize(("old", "new"), [(b"<row", b"<row hue"), (b't="n"', b't="s"'), (b'r="A2"', b'r="2"')])
def test_a_damaged_sheet_is_refused(old, new):
    damaged = io.BytesIO()
    with zipfile.ZipFile(workbook([["a", "b", "label"], ["x", "y", 99]])) as book, zipfile.ZipFile(damaged, "w") as out:
        for name in book.namelist():
            out.writestr(name, book.read(name).replace(old, new))
    with pytest.raises(UserError, match=r"damaged\.xlsx"):
        counts(OwnFiles(written("damaged.xlsx", damaged.getvalue())))
