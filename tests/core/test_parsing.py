import sqlite3
import subprocess
import sys

import numpy as np
import pytest

from pairzoo import UserError
from pairzoo.parsing import DEFAULT_PARSER, Parse
from pairzoo.parsing.cache import ParseCache
from pairzoo.parsing.spacy_parser import SpacyParser
from pairzoo.testing.samples import random_text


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


def test_several_processes_parse_as_one_does(monkeypatch):
    monkeypatch.setattr("pairzoo.parsing.spacy_parser._TEXTS_PER_WORKER", 3)
    monkeypatch.setattr("pairzoo.parsing.spacy_parser._CHUNK", 2)
    texts, parser = [f"The worker saw {n} birds." for n in range(7)], SpacyParser(DEFAULT_PARSER)
    assert parser.parse(texts) == SpacyParser(DEFAULT_PARSER, cached=False).parse(texts)
    assert list(map(Parse.packed_words, parser.words_only(texts))) == list(map(Parse.packed_words, parser.parse(texts)))


def test_the_parsing_processes_end_when_their_run_is_killed():
    script = """
import loky
from pairzoo.parsing import DEFAULT_PARSER, spacy_parser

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
from pairzoo.parsing.cache import ParseCache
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
