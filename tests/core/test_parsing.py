import pickle
import sqlite3
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest

from pairzoo import UserError
from pairzoo.testing import random_text
from pairzoo.text.parse import Parse
from pairzoo.text.parse_cache import ParseCache
from pairzoo.text.pipeline import DEFAULT_PARSER
from pairzoo.text.spacy_parser import SpacyParser, _loaded


def named_arcs(parser, text):
    parse = Parse.unpack(parser.parse([text])[0])
    return {(parse.words[h], parse.words[d], parser.inventory.relations[r]) for h, d, r in parse.arcs}


def test_several_sentences_join_under_the_first_root():
    arcs = named_arcs(SpacyParser(DEFAULT_PARSER), "Mary loves noodles. The dog sleeps.")
    assert {("loves", "Mary", "nsubj"), ("loves", "noodles", "dobj"), ("loves", "sleeps", "next-sentence")} <= arcs


def test_a_text_is_parsed_once(monkeypatch):
    texts = ["A cat sat on a mat.", "Nobody came to Paris."]
    first = SpacyParser(DEFAULT_PARSER).parse(texts)
    monkeypatch.setattr(SpacyParser, "parse_afresh", lambda *_: pytest.fail("parsed again"))
    assert SpacyParser(DEFAULT_PARSER).parse(texts[::-1]) == first[::-1]


def test_a_parser_loads_its_pipeline_once_and_pickles_without_it(monkeypatch):
    parser = SpacyParser(DEFAULT_PARSER, cached=False)
    first, copy = parser.parse(["Owls hoot."]), pickle.dumps(parser)
    assert len(copy) < 10_000
    assert pickle.loads(copy).parse(["Owls hoot."]) == first
    # With three exports in use, the shared cache would have forgotten this pipeline by now.
    monkeypatch.setattr("pairzoo.text.spacy_parser._loaded", lambda *_: pytest.fail("loaded again"))
    assert parser.parse(["Owls hoot."]) == first


def test_several_processes_parse_as_one_does(monkeypatch):
    monkeypatch.setattr("pairzoo.text.spacy_parser._TEXTS_PER_WORKER", 3)
    monkeypatch.setattr("pairzoo.text.spacy_parser._CHUNK", 2)
    texts, parser = [f"The worker saw {n} birds." for n in range(7)], SpacyParser(DEFAULT_PARSER)
    assert parser.parse(texts) == SpacyParser(DEFAULT_PARSER, cached=False).parse(texts)
    assert list(map(Parse.packed_words, parser.words_only(texts))) == list(map(Parse.packed_words, parser.parse(texts)))


@pytest.mark.slow
def test_the_parsing_processes_end_when_their_run_is_killed():
    script = """
import loky
from pairzoo.text import spacy_parser
from pairzoo.text.pipeline import DEFAULT_PARSER

spacy_parser._TEXTS_PER_WORKER, spacy_parser._CHUNK, loky.cpu_count = 2, 2, lambda: 2
chunks = spacy_parser.SpacyParser(DEFAULT_PARSER)._in_chunks([f"We saw {n} birds." for n in range(4)])
print(len(next(chunks)), flush=True)
input()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"2\n"
        run.kill()
        assert run.communicate(timeout=25)[0] == b""  # the workers share this pipe, so it closes with the last


def test_a_missing_parser_gives_the_command_for_this_interpreter():
    with pytest.raises(UserError, match="not installed") as error:
        SpacyParser("de_core_news_nothing")
    assert f"{sys.executable} -m spacy download de_core_news_nothing" in str(error.value)


def test_a_pipeline_of_another_language_is_one_option(cli, tmp_path, pair_files):
    import spacy

    pipeline = spacy.blank("de")
    pipeline.add_pipe("morphologizer").add_label("POS=NOUN")
    pipeline.add_pipe("parser").add_label("sb")
    pipeline.initialize()
    pipeline.to_disk(tmp_path / "german")
    options = ["--model", "isg", "--model.use_semantics", "false", "--trainer.max_epochs", 1, "--out", "run"]
    cli("train", *options, "--data", pair_files["classification"], "--data.parser", tmp_path / "german")
    schema = (tmp_path / "run/schema.json").read_text()
    assert '"sb"' in schema
    assert '"NOUN"' in schema


@pytest.mark.parametrize("seed", range(20))
def test_a_parse_survives_packing_and_a_cut_tree_stays_a_tree(seed):
    random = np.random.default_rng(seed)
    parse = random_text(int(random.integers(2, 400)), random)
    copy = Parse.unpack(parse.pack())
    assert copy.words == parse.words
    assert all((getattr(copy, part) == getattr(parse, part)).all() for part in ("tags", "entities", "arcs"))
    length = int(random.integers(1, len(parse)))
    cut = parse.cut(length)
    assert cut.words == parse.words[:length]
    assert cut.is_tree()
    assert {tuple(arc) for arc in parse.arcs if max(arc[:2]) < length} <= set(map(tuple, cut.arcs))


_WRITER = """
import sys
from pathlib import Path
from pairzoo.text.parse_cache import ParseCache
for chunk in range(int(sys.argv[2])):
    ParseCache(Path(sys.argv[1])).put({f"{chunk} {n}": f"{chunk} {n}".encode() * 9 for n in range(500)})
    print(chunk, flush=True)
"""


def assert_holds(path, chunks):
    texts = [f"{chunk} {n}" for chunk in range(chunks) for n in range(500)]
    assert ParseCache(path).get(texts) == {text: text.encode() * 9 for text in texts}
    assert sqlite3.connect(path).execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_two_processes_share_the_cache(tmp_path):
    command = [sys.executable, "-c", _WRITER, tmp_path / "cache", "20"]
    writers = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert_holds(tmp_path / "cache", 20)


def test_the_cache_survives_a_kill(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", _WRITER, tmp_path / "cache", "9999"], stdout=subprocess.PIPE
    ) as writer:
        for _ in range(10):
            writer.stdout.readline()
        writer.kill()
    assert_holds(tmp_path / "cache", 10)


def test_a_damaged_cache_names_its_file_and_the_remedy(tmp_path):
    (tmp_path / "cache").write_bytes(b"no database" * 100)
    with pytest.raises(UserError, match="cache.*delete it"):
        ParseCache(tmp_path / "cache").get(["text"])


@pytest.mark.parametrize("damage", ["substr(parse, 1, 9)", "CAST(replace(parse, 'owl', 'elk') AS BLOB)", "NULL", "7"])
def test_a_damaged_entry_is_parsed_again_and_replaced(damage, tmp_path, monkeypatch):
    monkeypatch.setenv("PAIRZOO_CACHE", str(tmp_path))
    parser, texts = SpacyParser(DEFAULT_PARSER), ["An owl hoots."]
    whole = parser.parse(texts)
    with sqlite3.connect(parser.cache.path) as database:
        database.execute(f"UPDATE parses SET parse = {damage}")
    assert parser.cache.get(texts) == {}
    assert parser.parse(texts) == whole == list(parser.cache.get(texts).values())


@pytest.mark.parametrize("fault", ["no folder", "no lock", "no writing"])
def test_parsing_goes_on_without_a_usable_cache(fault, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PAIRZOO_CACHE", str(tmp_path / "cache"))
    parser, texts = SpacyParser(DEFAULT_PARSER), ["An owl hoots.", "An elk drinks."]
    if fault == "no folder":
        (tmp_path / "cache").touch()
    else:  # permission bits would not stop root
        parser.parse(texts[:1])
        if fault == "no lock":
            monkeypatch.setattr("filelock.FileLock.acquire", mock.Mock(side_effect=PermissionError("Read-only")))
        else:
            connect = sqlite3.connect
            monkeypatch.setattr(sqlite3, "connect", lambda path, **_: connect(f"{path.as_uri()}?mode=ro", uri=True))
    assert parser.parse(texts) == SpacyParser(DEFAULT_PARSER, cached=False).parse(texts)
    assert capsys.readouterr().err.count("will not be cached") == 1


LONG = " ".join(f"The keeper of gate {n} feeds two owls." for n in range(60))


@pytest.mark.parametrize("max_words", [20, 300, 1000])  # one cache serves all three
def test_a_long_text_is_parsed_a_little_past_the_words_that_are_read(max_words):
    whole, parser = SpacyParser(DEFAULT_PARSER), SpacyParser(DEFAULT_PARSER, max_words=max_words)
    expected, found = (Parse.unpack(x.parse([LONG])[0]) for x in (whole, parser))
    assert len(expected) == 540
    assert min(max_words + 1, 540) <= len(found) < max_words + 300
    assert Parse.packed_words(parser.words_only([LONG])[0]) == found.words
    assert found.cut(max_words).pack() == expected.cut(max_words).pack()
    assert parser.parse([LONG[:2000].strip()]) == whole.parse([LONG[:2000].strip()])


def test_words_decide_where_parsing_ends_and_not_characters():
    few, many = " ".join(["x" * 400] * 9), "!" * 10_000
    assert list(map(Parse.packed_length, SpacyParser(DEFAULT_PARSER, False, 10).words_only([few, many]))) == [9, 1000]


def test_the_parser_gets_batches_of_bounded_length_and_keeps_the_order(monkeypatch):
    monkeypatch.setattr("pairzoo.text.spacy_parser._WORDS_PER_BATCH", 10)
    texts = ["Owls hoot", " ".join(["elk"] * 30), *(f"Gate {n} is shut" for n in range(6))]
    parser, sizes = SpacyParser(DEFAULT_PARSER, cached=False), []
    component = _loaded(parser.folder, parser.fingerprint).get_pipe("tok2vec")
    predict = component.predict
    monkeypatch.setattr(component, "predict", lambda docs: sizes.append(sum(map(len, docs))) or predict(docs))
    assert [" ".join(Parse.packed_words(x)) for x in parser.parse(texts)] == texts
    assert sorted(sizes) == [8, 8, 10, 30]
