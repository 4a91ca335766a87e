"""One download, with progress and a checksum."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from ..console import progress

STALL_SECONDS = 30.0


class BadSource(Exception):
    """Why an address or an archive did not give the files. Another one still may."""


@dataclass(frozen=True)
class Download:
    url: str
    checksum: str | None = None
    """`sha256:…` or `md5:…`, of what the address serves."""
    holds: Sequence[str] | None = None
    """The files that it gives, if not all of the benchmark's."""
    unpacked_checksum: str | None = None
    """Of its one file, where that of the compressed form is not known."""

    @property
    def file_name(self) -> str:
        return PurePosixPath(urlsplit(self.url).path).name or "download"

    def fetch(self, folder: Path) -> Path:
        import pooch
        import requests

        pooch.get_logger().setLevel("WARNING")
        with progress(desc=self.file_name, unit="B", unit_scale=True, total=sys.maxsize) as bar:
            downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=STALL_SECONDS)
            try:
                path = Path(pooch.retrieve(self.url, None, self.file_name, folder, downloader=downloader))
            except requests.HTTPError as error:
                raise BadSource(f"the server answered {error.response.status_code}") from error
            except requests.RequestException as error:
                raise BadSource(_reason(error)) from error
        with path.open("rb") as file:
            start = file.read(1024).removeprefix(b"\xef\xbb\xbf").lstrip().lower()
        if not start or start.startswith((b"<!doctype", b"<html", b"<head", b"<body", b"<?xml", b"<!--")):
            raise BadSource("it gave a web page, not the file" if start else "it gave an empty file")
        check(path, self.checksum)
        return path


def check(path: Path, checksum: str | None) -> None:
    import pooch

    algorithm, _, expected = (checksum or "").partition(":")
    if checksum and pooch.file_hash(str(path), algorithm) != expected:
        raise BadSource(f"its {algorithm} checksum is not the known one")


def _reason(error: Exception) -> str:
    if "timed out" in str(error).lower():
        return f"nothing came for {STALL_SECONDS:g} s"
    return "the connection broke off" if "IncompleteRead" in str(error) else "no connection"
