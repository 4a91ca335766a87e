"""Download one file, with a progress bar, retries and a checksum."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from time import sleep
from urllib.parse import urlsplit

from ..output.console import note, progress

STALL_SECONDS = 30.0
_PAUSES = (2, 8)  # seconds before the second and the third attempt
_LONGEST_PAUSE = 60  # seconds, even if a server's Retry-After asks for more


class BadSource(Exception):
    """This error says why an address or an archive did not provide the files. Another source may still work."""


class Unavailable(BadSource):
    """This error means that the host or the network failed, not just one address. A later attempt may succeed."""

    def __init__(self, reason: str, retry_after: int = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


@dataclass(frozen=True)
class Download:
    """A `Download` is one source of a benchmark's files: the address of an archive or of a single file."""

    url: str
    checksum: str | None = None
    """The checksum of what `url` serves, in the form `sha256:…` or `md5:…`."""
    holds: Sequence[str] | None = None
    """The names of the files that this source provides, or None if it provides all of the benchmark's files."""
    unpacked_checksum: str | None = None
    """The checksum of the source's single file after unpacking, for when that of the compressed form is unknown."""
    more_parts: Sequence[str] = ()
    """The addresses of the remaining parts, for a text file that was split at line breaks. `url` is the first part."""

    @property
    def file_name(self) -> str:
        return PurePosixPath(urlsplit(self.url).path).name or "download"

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    def fetch(self, folder: Path) -> Path:
        """Download the file into `folder`, append any further parts, and return its path.

        Raises:
            BadSource: If the download fails, gives an empty file or a web page, or does not match `checksum`.
        """
        path = self._retrieve_patiently(folder)
        with path.open("rb") as file:
            start = file.read(1024).removeprefix(b"\xef\xbb\xbf").lstrip().lower()
        if not start or start.startswith((b"<!doctype", b"<html", b"<head", b"<body", b"<?xml", b"<!--")):
            raise BadSource("it gave a web page, not the file" if start else "it gave an empty file")
        check(path, self.checksum)
        for number, url in enumerate(self.more_parts, 2):
            try:
                part = Download(url).fetch(folder / f"part-{number}")
            except BadSource as error:
                error.args = (f"{error} for its part {url}",)
                raise
            path.write_bytes(path.read_bytes().removesuffix(b"\n") + b"\n" + part.read_bytes())
        return path

    def _retrieve_patiently(self, folder: Path) -> Path:
        """Download the file, with up to three attempts if the host is unavailable."""
        # The libraries' retries do not fit: pooch also retries a 404, and urllib3 does not retry an interrupted body.
        for pause in _PAUSES:
            try:
                return self._retrieve(folder)
            except Unavailable as error:
                seconds = min(max(pause, error.retry_after), _LONGEST_PAUSE)
                note(f"{self.host}: {error}. Trying again in {seconds} s.")
                sleep(seconds)
        return self._retrieve(folder)

    def _retrieve(self, folder: Path) -> Path:
        import pooch
        import requests

        # The total is a placeholder: pooch sets the real one, but only on a bar that already has a total.
        with (
            progress(desc=self.file_name, unit="B", unit_scale=True, total=sys.maxsize) as bar,
            _quiet(pooch.get_logger()),
        ):
            downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=STALL_SECONDS)
            try:
                return Path(pooch.retrieve(self.url, None, self.file_name, folder, downloader=downloader))
            except requests.HTTPError as error:
                status, wait = error.response.status_code, error.response.headers.get("Retry-After", "")
                reason = f"the server answered {status}"
                if status in (408, 429) or status >= 500:
                    raise Unavailable(reason, int(wait) if wait.isdecimal() else 0) from error
                raise BadSource(reason) from error
            except requests.exceptions.ChunkedEncodingError as error:
                raise Unavailable("the connection broke off") from error
            except (requests.ConnectionError, requests.Timeout) as error:
                raise Unavailable(_reason(error)) from error
            except requests.RequestException as error:
                raise BadSource(str(error)) from error


def check(path: Path, checksum: str | None) -> None:
    """Raise `BadSource` if the file does not match the checksum. If the checksum is None, do nothing."""
    import pooch

    algorithm, _, expected = (checksum or "").partition(":")
    if checksum and pooch.file_hash(str(path), algorithm) != expected:
        raise BadSource(f"its {algorithm} checksum is not the known one")


def _reason(error: Exception) -> str:
    if "timed out" in str(error).lower():
        return f"nothing came for {STALL_SECONDS:g} s"
    return "its certificate is not trusted" if "CERTIFICATE_VERIFY_FAILED" in str(error) else "no connection"


@contextmanager
def _quiet(logger: logging.Logger) -> Iterator[None]:
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(level)
