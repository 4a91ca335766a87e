"""What every command does about the operating system, the terminal and config files."""

import errno
import os
import sys
import warnings
from pathlib import Path

import pytest

from pairzoo.cli.train_commands import list_names

from support import PAIRZOO, run_process, written

ESCAPE = "\x1b]0;title\x07\x9b2J"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_on_stdout_is_one_line():
    error = run_process("sh", "-c", '"$@" > /dev/full', "sh", *PAIRZOO, "--help", code=2).err
    assert len(error.splitlines()) == 1
    assert os.strerror(errno.ENOSPC) in error


def test_an_unreadable_folder_is_named(cli, monkeypatch):
    def refuse(folder):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(folder))

    Path("locked").mkdir()
    monkeypatch.setattr(Path, "iterdir", lambda x, real=Path.iterdir: refuse(x) if x.name == "locked" else real(x))
    error = cli("train", "--model", "overlap", "--data", "probe", "--out", "locked", code=2).err
    assert "locked" in error


def test_nothing_that_a_command_prints_can_control_the_terminal(cli, monkeypatch):
    def main():
        print(f"{ESCAPE}\tà")
        sys.stdout.writelines([warnings.formatwarning(ESCAPE, UserWarning, "file", 1)])

    monkeypatch.setattr(list_names, "callback", main)
    assert cli("list").out == "{0}\tà\nfile:1: UserWarning: {0}\n".format(r"\x1b]0;title\x07\x9b2J")


def test_sentences_are_exact_for_a_parser_and_escaped_on_a_terminal(cli, monkeypatch, pair_files):
    file = written("mine.csv", pair_files["similarity"].read_text().replace("The", "The\x1b[2J"))
    assert "The\x1b[2J" in cli("data", file, "--sentences").out
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True, raising=False)
    assert r"The\x1b[2J" in cli("data", file, "--sentences").out


def test_data_reads_its_name_and_options_from_a_config(cli):
    config = written("config.yaml", "seed: 1\nmodel: {name: isg}\ndata: {name: probe, limit: 7}\n")
    assert len(cli("data", "--config", config, "--dump", "test").rows) == 7
    assert len(cli("data", "probe", "--data.limit", 5, "--config", config, "--dump", "test").rows) == 5
    assert "nowhere.yaml" in cli("data", "probe", "--config", "nowhere.yaml", code=2).err
    assert "sick" in cli("data", "probe", "--data", "sick", code=2).err
