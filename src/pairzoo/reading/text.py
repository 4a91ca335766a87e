"""Read the lines of a text file, detecting its encoding and its line endings."""

import codecs
import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from ..errors import UserError
from ..output.console import note

MAX_LINE = 1_000_000
"""The maximum length of a line in characters. A longer line is rejected without being read in full."""

Line = tuple[int, str]
"""A line's number, counted from 1, and its text."""

_BLOCK = 2**20
_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_UNDECODED = re.compile("[\udc80-\udcff\0]")


class TextFile:
    """A `TextFile` gives the lines of a file, and can be read several times. A gzipped file is unpacked on the fly.

    Args:
        path: The file.
        encoding: Its encoding, or None to detect UTF-8, UTF-16, UTF-32 or Windows-1252.
    """

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        with self._open() as file:
            head = file.read(_BLOCK)
        self.encoding = _known(encoding) if encoding else self._detected(head)
        self.start = head[:4096].decode(self.encoding, "ignore").lstrip("\ufeff \t\r\n")
        # Tweets contain stray CRs, so a lone CR ends a line only in a file that has no LF.
        self._newline = "\r" if b"\r" in head and b"\n" not in head else "\n"

    def lines(self, limit: int = MAX_LINE) -> Iterator[Line]:
        """Yield each line's number and its text, without the line ending or a byte order mark.

        Raises:
            UserError: If a line has more than `limit` characters, cannot be decoded, or contains a NUL.
        """
        with self._open() as raw:
            file = io.TextIOWrapper(raw, self.encoding, "surrogateescape", self._newline)
            for number, line in enumerate(iter(lambda: file.readline(limit + 2), ""), 1):
                line = line.rstrip("\r\n").removeprefix("\ufeff")
                if len(line) > limit:
                    raise UserError(
                        f"{self.path}, line {number}: longer than the limit of {limit:,} characters. "
                        "Put each pair or text on a line of its own."
                    )
                if ("\0" in line or not line.isascii()) and _UNDECODED.search(line):
                    raise UserError(
                        f"{self.path}, line {number}: not {self.encoding} text, or it holds a NUL. "
                        "Save the file as UTF-8, or name its encoding with --data.encoding."
                    )
                yield number, line

    def _detected(self, head: bytes) -> str:
        """Detect the encoding with charset_normalizer, and print a note if it is not UTF-8.

        A file may have gigabytes, so only one block is examined: the first that is not pure ASCII, or else `head`.
        """
        from charset_normalizer import from_bytes

        with self._open() as file:
            sample = next((block for block in iter(lambda: file.read(_BLOCK), b"") if not block.isascii()), head)
        if len(sample) == _BLOCK:  # do not end the sample in the middle of a character
            sample = sample[: next((end for end in range(_BLOCK, 0, -4) if sample[end - 1] < 128), _BLOCK)]
        # charset_normalizer ranks encodings by how tidy the decoded text looks. With its defaults, it rejects text with
        # many symbols, mistakes Windows-1252 for UTF-16, and garbles valid UTF-8 such as STS-2014's headlines.
        is_wide = b"\0" in sample
        allowed = _ENCODINGS[:1] if head.startswith(codecs.BOM_UTF8) else _ENCODINGS if is_wide else _ENCODINGS[:2]
        matches = from_bytes(sample, cp_isolation=allowed, threshold=math.inf)
        match = next((x for x in matches if "utf_8" in x.could_be_from_charset and not is_wide), matches.best())
        encoding = codecs.lookup(match.encoding if match else "utf-8").name  # if none fits, `lines` reports the line
        if encoding != "utf-8":
            note(f"{self.path} is not UTF-8: reading it as {encoding}. --data.encoding overrides that.")
        return encoding

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as file:
                yield cast(IO[bytes], gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file)  # noqa: SIM115
        except (OSError, EOFError, UnicodeError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise UserError(f"Cannot read {self.path}: {reason}. Check the path, or copy it again.") from error


def _known(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError as error:
        raise UserError(f"There is no encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from error
    return encoding
