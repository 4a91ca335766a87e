"""Which encoding a text file is read in."""

import pytest

from pairzoo import UserError
from pairzoo.io.text_file import TextFile

from support import written

ROWS = "a,b,label\n" + "The dog eats bread,A dog eats,1\n" * 30


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", ["Er ist „groß“", "“Meet me at the café…”", "€5 ± 2 ™"])
def test_a_file_gives_the_text_that_was_saved(text, encoding, capsys):
    file = TextFile(written("pairs.csv", f"{ROWS}{text},Other,0\n".encode(encoding)))
    assert list(file.lines())[-1] == (32, f"{text},Other,0")
    assert ("--data.encoding" in capsys.readouterr().err) == (not encoding.startswith("utf-8"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("shift", range(3))
def test_a_large_file_is_judged_by_its_first_accents_wherever_a_block_ends(encoding, shift):
    text = "plain\n" * 200_000 + "x" * shift + "é€ é€é\n" * 150_000
    assert "".join(f"{line}\n" for _, line in TextFile(written("large.txt", text.encode(encoding))).lines()) == text


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_utf8_with_a_stray_byte_is_refused_at_its_line(start):
    with pytest.raises(UserError, match="pairs.csv, line 33"):
        list(TextFile(written("pairs.csv", start + f"{ROWS}é,à,1\n".encode() + b"\xff,y,0\n")).lines())


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Привет, как дела сегодня,Собака ест хлеб"),
        ("gbk", "今天天气很好,我们去公园散步"),
        ("shift_jis", "今日は天気がいいです,公園に行きましょう"),
    ],
)
def test_the_encodings_of_other_languages_are_recognised(encoding, text):
    file = TextFile(written("pairs.csv", (ROWS + f"{text},0\n" * 3).encode(encoding)))
    assert list(file.lines())[-1] == (34, f"{text},0")


def test_untidy_text_that_is_valid_utf8_stays_utf8(real_data):
    files = (real_data / "sts2014").rglob("STS.*.txt")
    assert {TextFile(path).encoding for path in files} == {"utf-8"}
