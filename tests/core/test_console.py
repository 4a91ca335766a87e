"""What each rank shows, and what a silenced caller does not."""

import json
import sys

import pytest

from pairzoo.output.console import note, other_rank, progress, shown_on_any_rank, silenced
from pairzoo.text.spacy_parser import SpacyParser

from support import written


@pytest.fixture
def terminal(capsys, monkeypatch):
    """Gives what was written to stderr since the last call. Only on a terminal does a bar show at once."""
    monkeypatch.setattr(type(sys.stderr), "isatty", lambda _: True, raising=False)
    return lambda: capsys.readouterr().err


def test_another_rank_shows_only_marked_work(terminal):
    with other_rank():
        note("before")
        with shown_on_any_rank():
            note("marked")
        assert list(progress(range(2), desc="after")) == [0, 1]
    note("outside")
    assert terminal() == "marked\noutside\n"


def test_silence_covers_marked_work(terminal):
    with other_rank(), silenced(), shown_on_any_rank():
        note("marked")
        assert list(progress(range(2), disable=False)) == [0, 1]
    assert not terminal()


@pytest.mark.parametrize("hidden", [silenced, other_rank])
def test_a_hidden_bar_keeps_its_total(hidden):
    with hidden(), progress(total=5) as bar:
        assert bar
        assert len(bar) == 5


def test_only_the_rank_that_parses_shows_it(terminal, tmp_path, monkeypatch):
    monkeypatch.setenv("PAIRZOO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(SpacyParser, "parse_afresh", lambda _, texts: {text: text.encode() for text in texts})
    meta = {"lang": "xx", "name": "empty", "version": "1", "labels": {"parser": ["dep"]}}
    written("pipeline/meta.json", json.dumps(meta))
    parser = SpacyParser(str(written("pipeline/config.cfg", "").parent))
    with other_rank():
        assert parser.parse(["one"]) == [b"one"]
        assert "Parsing" in terminal()
        assert parser.parse(["one"]) == [b"one"]
    with silenced():
        assert parser.parse(["two"]) == [b"two"]
    assert not terminal()
