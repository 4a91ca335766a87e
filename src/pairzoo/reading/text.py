"""A text file's lines, whatever its encoding and line ends."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from ..errors import UserError
from ..output.console import note

MAX_LINE = 1_000_000
"""Characters. A longer line is refused before it is read whole."""

Line = tuple[int, str]

_BLOCK = 2**20
_MARKS = [  # UTF-32's begin with UTF-16's
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8"),
]
_UNDECODED = re.compile("[\udc80-\udcff\0]")


class TextFile:
    """Can be read several times. A gzipped one is unpacked on the way."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        with self._open() as file:
            head = file.read(_BLOCK)
        self.encoding = _known(encoding) if encoding else _declared(head) or self._guessed()
        self.start = head[:4096].decode(self.encoding, "ignore").lstrip("\ufeff \t\r\n")
        # A lone CR ends lines only in a file without LF: tweets hold stray ones.
        self._newline = "\r" if b"\r" in head and b"\n" not in head else "\n"

    def lines(self, limit: int = MAX_LINE) -> Iterator[Line]:
        with self._open() as raw:
            file = io.TextIOWrapper(raw, self.encoding, "surrogateescape", self._newline)
            for number, line in enumerate(iter(lambda: file.readline(limit + 2), ""), 1):
                line = line.rstrip("\r\n").removeprefix("\ufeff")
                if len(line) > limit:
                    raise UserError(
                        f"{self.path}, line {number}: longer than the limit of {limit:,} characters. "
                        "Put each pair on a line of its own."
                    )
                if ("\0" in line or not line.isascii()) and _UNDECODED.search(line):
                    raise UserError(
                        f"{self.path}, line {number}: not {self.encoding} text, or it holds a NUL. "
                        "Save the file as UTF-8, or name its encoding with --data.encoding."
                    )
                yield number, line

    def _guessed(self) -> str:
        """UTF-8 with a few bad bytes stays UTF-8, and is refused at their line rather than garbled."""
        decoder = codecs.getincrementaldecoder("utf-8")("ignore")
        with self._open() as file:
            blocks = (block for block in iter(lambda: file.read(_BLOCK), b"") if not block.isascii())
            decoded = (decoder.decode(block).isascii() for block in blocks)
            first = next(decoded, None)
            if not first or not all(decoded):
                return "utf-8"
        note(f"{self.path} is not UTF-8: reading it as Windows-1252. --data.encoding overrides that.")
        return "cp1252"

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as file:
                yield cast(IO[bytes], gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file)  # noqa: SIM115
        except (OSError, EOFError, UnicodeError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise UserError(f"Cannot read {self.path}: {reason}. Check the path, or copy it again.") from error


def _declared(head: bytes) -> str | None:
    for marks, encoding in _MARKS:
        if head.startswith(marks):
            return encoding
    even, odd = head[:200:2].count(0), head[1:200:2].count(0)  # in UTF-16, half of each Latin letter is 0
    if abs(even - odd) > len(head[:200]) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _known(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError as error:
        raise UserError(f"There is no encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from error
    return encoding
