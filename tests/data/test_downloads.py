"""The real download code, against a loopback server and made-up rows in archives of the real structure."""

import gzip
import hashlib
import io
import json
import sys
import tarfile
import threading
import zipfile
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests

from pairzoo import Download, Pair, UserError, catalog
from pairzoo.io import download
from pairzoo.output.console import other_rank, silenced

from support import written

SPLITS = ("train", "dev", "test")


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members, compression="gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))
    return buffer.getvalue()


def sts(folder, domains):
    inputs = {f"{folder}/STS.input.{name}.txt": f"{folder} {name}\tsome text\n" for name in domains.split()}
    return inputs | {name.replace(".input.", ".gs."): "2.5\n" for name in inputs}


SCITAIL = zipped(
    {f"SciTailV1.1/tsv_format/scitail_1.0_{s}.tsv": '"Open quote\tOne\tentails\nTwo\tThree"\tneutral\n' for s in SPLITS}
)
SICK = "pair_ID\tsentence_A\tsentence_B\trelatedness_score\tentailment_judgment\r\n1\tOne\tTwo\t4.5\tNEUTRAL\r\n"
SNLI = "".join(json.dumps({"gold_label": x, "sentence1": "A", "sentence2": "B"}) + "\n" for x in ("neutral", "-"))
PIT = "1\ttopic\tOne\tTwo\t{}\ttags\ttags\n"
TREC = "<QApairs id='1.4'>\n<question>\nWho\t?\nWP\t.\n</question>\n<positive>\nA\t&\tB\nNN\n</positive>\n</QApairs>\n"

# The archives of the benchmark's first `downloads`, and the pairs in train, dev and test.
PUBLISHED = {
    "scitail": ([SCITAIL], [2, 2, 2]),
    "sick": (
        [zipped({f"SICK_{s}.txt": SICK, "readme.txt": ""}) for s in ("train", "trial", "test_annotated")],
        [1, 1, 1],
    ),
    "snli": (
        [
            zipped(
                {"snli_1.0/Icon\r": "", "__MACOSX/snli_1.0/._snli_1.0_dev.jsonl": "\0"}
                | {f"snli_1.0/snli_1.0_{s}.jsonl": SNLI for s in SPLITS}
            )
        ],
        [1, 1, 1],
    ),
    "quora": ([zipped({f"Quora_question_pair_partition/{s}.tsv": "1\tWhy ?\tHow ?\t7\n" for s in SPLITS})], [1, 1, 1]),
    "wikiqa": ([zipped({f"WikiQACorpus/WikiQA-{s}.txt": "q\ta\t1\nq\tb\t0\nr\tc\t0\n" for s in SPLITS})], [2, 2, 2]),
    "pit2015": (
        [
            zipped(
                {
                    f"SemEval-PIT2015-github/data/{s}.data": PIT.format("(3, 2)") + PIT.format("(2, 3)")
                    for s in SPLITS[:2]
                }
                | {"SemEval-PIT2015-github/data/test.data": "".join(map(PIT.format, "234"))}
            )
        ],
        [1, 1, 2],
    ),
    "trecqa": (
        [
            tarred(
                {
                    f"jacana/{name}.xml": TREC
                    for name in ("train2393.cleanup", "dev-less-than-40.manual-edit", "test-less-than-40.manual-edit")
                },
                "bz2",
            )
        ],
        [1, 1, 1],
    ),
    "sts2014": (
        [
            zipped(
                sts("sts-en-test-gs-2014", "deft-forum deft-news headlines images OnWN tweet-news")
                | {
                    "sts-en-test-gs-2014/sts2012-train.tgz": tarred(sts("train", "MSRpar MSRvid SMTeuroparl")),
                    "sts-en-test-gs-2014/sts2012-test.tgz": tarred(
                        sts("test-gold", "MSRpar MSRvid SMTeuroparl surprise.OnWN surprise.SMTnews")
                    ),
                    "sts-en-test-gs-2014/sts2013-test.tgz": tarred(sts("test-gs", "FNWN headlines OnWN")),
                }
            )
        ],
        [10, 1, 6],
    ),
}


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that the downloader would have slept."""
    seconds = []
    monkeypatch.setattr(download, "sleep", seconds.append)
    return seconds


@pytest.fixture
def asked(monkeypatch):
    """The addresses requested, in order. Only an answer that stalls has a short timeout, so no test races a clock."""
    urls, get = [], requests.get

    def recorded(url, timeout, **options):
        assert timeout == download.STALL_SECONDS
        urls.append(url)
        return get(url, timeout=0.05 if "/stall/" in url else 300, **options)

    monkeypatch.setattr(requests, "get", recorded)
    return urls


@contextmanager
def host():
    """Gives a function that takes an answer, or a list of answers in turn, and returns its address.

    An answer is a body, a status, a status with its `Retry-After`, or a fault: `drop`, `break` or `stall`.
    """
    answers, released = {}, threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            left = answers[self.path]
            answer = left.pop(0) if len(left) > 1 else left[0]
            if answer == "drop":
                return
            status, *wait = answer if isinstance(answer, tuple) else [answer if isinstance(answer, int) else 200]
            self.send_response(status)
            self.send_header("Content-Length", str(len(answer) if isinstance(answer, bytes) else 1000))
            if wait:
                self.send_header("Retry-After", wait[0])
            self.end_headers()
            self.wfile.write(answer if isinstance(answer, bytes) else b"PK")
            if answer == "stall":
                released.wait()

        def log_message(self, *_):
            pass

    def serve(answer, name="archive.zip"):
        path = f"/{len(answers)}/{'stall/' if answer == 'stall' else ''}{name}"
        answers[path] = list(answer) if isinstance(answer, list) else [answer]
        return f"http://127.0.0.1:{server.server_port}{path}"

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield serve
        released.set()
        server.shutdown()


@pytest.fixture
def serve(asked):
    with host() as serve:
        yield serve


@pytest.fixture
def elsewhere(asked):
    """A second host."""
    with host() as serve:
        yield serve


def benchmark(name, *downloads):
    data = catalog.data_module(name, {})
    data.downloads, data.mirrors = downloads, list
    return data


def sizes(data):
    return [len(data.pairs(split)) for split in SPLITS]


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_missing_benchmark_downloads_itself_once(name, serve, asked):
    archives, expected = PUBLISHED[name]
    downloads = [
        replace(real, url=serve(archive, real.file_name), checksum=f"sha256:{hashlib.sha256(archive).hexdigest()}")
        for real, archive in zip(catalog.data_class(name).downloads, archives, strict=False)
    ]
    data = benchmark(name, *downloads)
    assert sizes(data) == sizes(benchmark(name, *downloads)) == expected
    assert len(asked) == len(archives)
    assert data.partial_splits()["test"] == data.sizes["test"][0]


@pytest.mark.parametrize("name", PUBLISHED)
def test_an_archive_put_there_by_hand_works(name):
    archives, expected = PUBLISHED[name]
    for number, archive in enumerate(archives):
        written(f"benchmarks/{name}/mine ({number}).{'tar.bz2' if name == 'trecqa' else 'zip'}", archive)
    assert sizes(benchmark(name)) == expected


@pytest.mark.parametrize(
    ("body", "checksum", "attempts"),
    [
        (404, None, 1),
        (503, None, 3),
        ("drop", None, 3),
        (b"<!DOCTYPE html><p>Sign in", None, 1),
        (SCITAIL[: len(SCITAIL) // 2], None, 1),
        ("break", None, 3),
        ("stall", None, 3),
        (SCITAIL, "sha256:" + "0" * 64, 1),
        (zipped({"scitail_1.0_train.tsv": "a\tb\tentails\n", "../../outside.txt": "x"}), None, 1),
        (zipped({"other.txt": "x"}), None, 1),
    ],
    ids=["404", "503", "drop", "html", "half", "break", "stall", "checksum", "escape", "other"],
)
def test_a_bad_download_leaves_nothing_and_says_what_to_do(body, checksum, attempts, serve, asked, tmp_path):
    bad = Download(serve(body), checksum)
    with pytest.raises(UserError, match=str(body) if isinstance(body, int) else None) as error:
        benchmark("scitail", bad).pairs("train")
    assert asked == [bad.url] * attempts
    assert bad.url in str(error.value)
    assert str(tmp_path / "benchmarks/scitail") in str(error.value)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    assert sizes(benchmark("scitail", bad, Download(serve(SCITAIL)))) == [2, 2, 2]  # a second address


@pytest.mark.parametrize(
    ("failures", "expected"),
    [
        (["drop", "break"], [2, 8]),
        ([500, 429], [2, 8]),
        ([(429, "20"), (503, "86400")], [20, 60]),
        ([(503, "Fri, 31 Dec 1999 23:59:59 GMT")], [2]),
    ],
)
def test_a_passing_failure_is_retried_after_a_pause(failures, expected, serve, pauses, capsys):
    assert sizes(benchmark("scitail", Download(serve([*failures, SCITAIL])))) == [2, 2, 2]
    assert pauses == expected
    assert f" {expected[-1]} s" in capsys.readouterr().err


def single_files(serve, answers):
    files = [f"scitail_1.0_{split}.tsv" for split in SPLITS]
    return [Download(serve(answer, file), holds=[file]) for file, answer in zip(files, answers, strict=True)]


ROW = b"One\tTwo\tentails\n"


def test_a_failed_host_is_not_asked_for_the_other_files(serve, elsewhere, asked):
    down, up = single_files(serve, [503] * 3), single_files(elsewhere, [ROW] * 3)
    assert sizes(benchmark("scitail", *down, *up)) == [1, 1, 1]
    assert asked == [source.url for source in [down[0]] * 3 + up]


def test_a_failed_host_is_asked_again_for_a_file_that_no_other_gives(serve, elsewhere, asked):
    first, second = single_files(serve, [503, ROW, ROW]), single_files(elsewhere, [ROW, 404, ROW])
    assert sizes(benchmark("scitail", *first, *second)) == [1, 1, 1]
    assert asked[3:] == [source.url for source in (second[0], second[1], first[1], second[2])]


def test_a_404_does_not_rule_out_the_other_files_of_its_host(serve, elsewhere, asked):
    first, second = single_files(serve, [404, ROW, ROW]), single_files(elsewhere, [ROW] * 3)
    assert sizes(benchmark("scitail", *first, *second)) == [1, 1, 1]
    assert asked == [source.url for source in (first[0], second[0], first[1], first[2])]


@pytest.mark.parametrize(("answer", "attempts"), [(404, 1), (b"<html>", 1), ("stall", 3)])
def test_a_failed_archive_is_not_asked_for_each_file(answer, attempts, serve, elsewhere, asked):
    archive, mirrors = Download(serve(answer)), single_files(elsewhere, [ROW] * 3)
    assert sizes(benchmark("scitail", archive, *mirrors)) == [1, 1, 1]
    assert asked.count(archive.url) == attempts


def test_the_remedy_names_the_archive_though_a_mirror_comes_first(serve):
    mirrors, archive = single_files(serve, [404] * 3), Download(serve(404))
    with pytest.raises(UserError, match=archive.url):
        benchmark("scitail", *mirrors, archive).pairs("train")


HEADER = b"is_duplicate\tquestion1\tquestion2\tpair_id\r\n"


@pytest.mark.parametrize("end", [b"", b"\n", b"\r\n"])
@pytest.mark.parametrize("header", [b"", HEADER, b"\xef\xbb\xbf" + HEADER], ids=["none", "header", "bom"])
def test_quoras_train_arrives_whole_from_two_parts(end, header, serve):
    (real,) = [mirror for mirror in catalog.data_module("quora", {}).mirrors() if mirror.more_parts]
    assert [real.holds, real.more_parts] == [["train.tsv"], (real.url.replace("_train", "_train2"),)]
    first = serve(HEADER + b"1\tWhy ?\tHow ?\t7" + end, "_train.tsv")
    second = serve(header + b"0\tWho ?\tWhen ?\t8\n", "_train2.tsv")
    pairs = benchmark("quora", replace(real, url=first, more_parts=[second])).pairs("train")
    assert [(pair.id, pair.a) for pair in pairs] == [("7", "Why ?"), ("8", "Who ?")]


def test_a_file_is_not_kept_without_its_second_part(serve, tmp_path):
    parts = Download(serve(b"1\tWhy ?\tHow ?\t7\n", "train.tsv"), holds=["train.tsv"], more_parts=[serve(404, "2.tsv")])
    with pytest.raises(UserError, match=f"404.*{parts.more_parts[0]}"):
        benchmark("quora", parts).pairs("train")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize("name", PUBLISHED)
def test_every_file_has_two_sources_and_the_first_is_https_or_has_a_checksum(name):
    data = catalog.data_module(name, {})
    files = {file for names in data.files.values() for file in names}
    for file in files | {file.replace(".input.", ".gs.") for file in files}:
        first, *others = [source for source in data.store.downloads if file in (source.holds or [file])]
        assert {source.url for source in others} - {first.url}, file
        assert first.url.startswith("https:") or first.checksum, file


@pytest.mark.parametrize(
    ("outer", "inner", "shown"),
    [
        (nullcontext, nullcontext, True),
        (other_rank, nullcontext, True),
        (silenced, nullcontext, False),
        (silenced, other_rank, False),
    ],
)
def test_a_download_shows_on_any_rank_unless_silenced(outer, inner, shown, serve, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    url = serve([503, SCITAIL])
    with outer(), inner():
        assert sizes(benchmark("scitail", Download(url))) == [2, 2, 2]
    err = capsys.readouterr().err
    assert all(part in err for part in (f"Downloading {url}", "Trying again", "archive.zip: ")) if shown else not err


def test_the_terms_are_not_used_up_by_a_rank_that_hides_them(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("PAIRZOO_CACHE", str(tmp_path / "cache"))
    written("benchmarks/scitail/SciTailV1.1.zip", SCITAIL)
    with other_rank():
        benchmark("scitail").pairs("train")
    assert not capsys.readouterr().err
    benchmark("scitail").pairs("train")
    assert "Cite Khot" in capsys.readouterr().err


def test_a_mirror_gives_one_gzipped_file(serve):
    name, checksum = "train2393.cleanup.xml", f"sha256:{hashlib.sha256(TREC.encode()).hexdigest()}"
    mirror = Download(serve(gzip.compress(TREC.encode()), f"{name}.gz"), holds=[name], unpacked_checksum=checksum)
    assert [pair.b for pair in benchmark("trecqa", mirror).pairs("train")] == ["A & B"]


@pytest.mark.parametrize("name", PUBLISHED)
def test_mirrors_name_files_of_their_benchmark(name):
    from pathlib import PurePosixPath

    data = catalog.data_module(name, {})
    assert all(data.identify(PurePosixPath(mirror.holds[0])) == mirror.holds[0] for mirror in data.mirrors())


def test_a_read_only_data_folder_is_left_alone(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("PAIRZOO_CACHE", str(tmp_path / "cache"))
    (tmp_path / "benchmarks").mkdir(0o555)
    assert sizes(benchmark("scitail", Download(serve(SCITAIL)))) == [2, 2, 2]
    assert not list((tmp_path / "benchmarks").iterdir())


def test_a_download_needs_no_cache(serve, monkeypatch):
    monkeypatch.setenv("PAIRZOO_CACHE", str(written("no-folder", "")))
    assert sizes(benchmark("scitail", Download(serve(SCITAIL)))) == [2, 2, 2]


def test_twitter_says_how_to_ask_and_shows_its_terms_once(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PAIRZOO_CACHE", str(tmp_path / "cache"))
    message = cli("data", "twitter", code=2).err
    assert all(part in message for part in ("CC BY-NC-SA", "on request", str(tmp_path / "benchmarks/twitter")))
    rows = "One two\tThree\t(4,6)\thttps://a\t\n\nFour\tFive\t(3,6)\thttps://b\nSix\tSeven\t(2, 6)\thttps://c\n"
    written("benchmarks/twitter/Twitter_URL_Corpus_test.txt", rows)
    result = cli("data", "twitter", "--dump", "test")
    assert [row["label"] for row in result.rows] == ["1", "0"]
    assert "CC BY-NC-SA" not in result.err


def test_a_split_in_splits_takes_the_publishers_place(cli):
    written("benchmarks/scitail/SciTailV1.1.zip", SCITAIL)
    written("benchmarks/scitail/splits/train.jsonl", '{"a": "Mine", "b": "Too", "label": "entails"}\n')
    summary = cli("data", "scitail", "--json").json
    assert summary["partial"]
    assert (summary["splits"]["train"]["pairs"], summary["splits"]["train"]["full_size"]) == (1, 23_596)


def test_paws_takes_its_training_pairs_from_the_hub_if_the_publisher_refuses(serve):
    import pyarrow.parquet

    rows = {"id": [1, 2], "sentence1": ['"A" follows B', "C"], "sentence2": ["B follows A", "NA"], "label": [0, 1]}
    pyarrow.parquet.write_table(pyarrow.table(rows), "train.parquet")
    archive, hub = catalog.data_class("paws").downloads
    hub = replace(hub, url=serve(Path("train.parquet").read_bytes(), hub.file_name), checksum=None)
    pairs = benchmark("paws", replace(archive, url=serve(403)), hub).pairs("train")
    assert pairs == [Pair("1", '"A" follows B', "B follows A", "0"), Pair("2", "C", "NA", "1")]
