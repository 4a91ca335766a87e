"""The real download code, against a loopback server and made-up rows in archives of the real structure."""

import gzip
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pairzoo import Download, UserError, catalog
from pairzoo.fetching import download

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

# The archives in the order of the benchmark's `downloads`, and the pairs in train, dev and test.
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


@pytest.fixture
def serve():
    """Gives the address of a body, or of a fault: `missing`, `stall` or `break`."""
    bodies, released = {}, threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = bodies[self.path]
            serve.requests += 1
            self.send_response(404 if body == "missing" else 200)
            self.send_header("Content-Length", str(len(body) if isinstance(body, bytes) else 1000))
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else b"PK")
            if body == "stall":
                released.wait()

        def log_message(self, *_):
            pass

    def serve(body, name="archive.zip"):
        path = f"/{len(bodies)}/{name}"
        bodies[path] = body
        return f"http://127.0.0.1:{server.server_port}{path}"

    serve.requests = 0
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield serve
        released.set()
        server.shutdown()


def benchmark(name, *downloads):
    data = catalog.data_module(name, {})
    data.downloads, data.mirrors = downloads, list
    return data


def sizes(data):
    return [len(data.pairs(split)) for split in SPLITS]


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_missing_benchmark_downloads_itself_once(name, serve):
    archives, expected = PUBLISHED[name]
    downloads = [
        replace(real, url=serve(archive, real.file_name), checksum=f"sha256:{hashlib.sha256(archive).hexdigest()}")
        for real, archive in zip(catalog.data_class(name).downloads, archives, strict=True)
    ]
    data = benchmark(name, *downloads)
    assert sizes(data) == sizes(benchmark(name, *downloads)) == expected
    assert serve.requests == len(archives)
    assert data.partial_splits()["test"] == data.sizes["test"][0]


@pytest.mark.parametrize("name", PUBLISHED)
def test_an_archive_put_there_by_hand_works(name):
    archives, expected = PUBLISHED[name]
    for number, archive in enumerate(archives):
        written(f"benchmarks/{name}/mine ({number}).{'tar.bz2' if name == 'trecqa' else 'zip'}", archive)
    assert sizes(benchmark(name)) == expected


@pytest.mark.parametrize(
    ("body", "checksum", "reason"),
    [
        ("missing", None, "the server answered 404"),
        (b"<!DOCTYPE html><p>Sign in", None, "a web page"),
        (SCITAIL[: len(SCITAIL) // 2], None, "damaged or incomplete"),
        ("break", None, "the connection broke off"),
        ("stall", None, "nothing came for 0.3 s"),
        (SCITAIL, "sha256:" + "0" * 64, "checksum"),
        (zipped({"scitail_1.0_train.tsv": "a\tb\tentails\n", "../../outside.txt": "x"}), None, "points outside"),
        (zipped({"other.txt": "x"}), None, "does not hold"),
    ],
    ids=["404", "html", "half", "break", "stall", "checksum", "escape", "other"],
)
def test_a_bad_download_leaves_nothing_and_says_what_to_do(body, checksum, reason, serve, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "STALL_SECONDS", 0.3 if body == "stall" else 30)
    bad = Download(serve(body), checksum)
    with pytest.raises(UserError, match=reason) as error:
        benchmark("scitail", bad).pairs("train")
    assert f"Fetch {bad.url}" in str(error.value)
    assert str(tmp_path / "benchmarks/scitail") in str(error.value)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    assert sizes(benchmark("scitail", bad, Download(serve(SCITAIL)))) == [2, 2, 2]  # a second address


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
