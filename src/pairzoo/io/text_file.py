"""Read the lines of a text file, detecting its encoding and its line endings."""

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
"""The maximum length of a line in characters. A longer line is rejected without being read in full."""

Line = tuple[int, str]
"""A line's number, counted from 1, and its text."""

_BLOCK = 2**20
_UNDECODED = re.compile("[\udc80-\udcff\0]")


class TextFile:
    """A `TextFile` gives the lines of a file, and can be read several times. A gzipped file is unpacked on the fly.

    Args:
        path: The file.
        encoding: Its encoding, or None to detect it.
        name: What messages call it, if not by its path.
    """

    def __init__(self, path: Path, encoding: str | None = None, name: str | None = None) -> None:
        self.path, self.name = path, name or str(path)
        with self._open() as file:
            head = file.read(_BLOCK)
        self.encoding = _known(encoding) if encoding else self._detected()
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
                        f"{self.name}, line {number}: longer than the limit of {limit:,} characters. "
                        "Put each pair or text on a line of its own."
                    )
                if ("\0" in line or not line.isascii()) and _UNDECODED.search(line):
                    raise UserError(
                        f"{self.name}, line {number}: not {self.encoding} text, or it holds a NUL. "
                        "Save the file as UTF-8, or name its encoding with --data.encoding."
                    )
                yield number, line

    def _detected(self) -> str:
        """Return UTF-8, or else the encoding that chardet finds, with a note.

        A file may have gigabytes, so only the whole lines of one block count: the first that is not plain ASCII.
        """
        with self._open() as file:
            blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
            sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
        # For UTF-8 with a stray byte, chardet names another encoding, which would garble every accent in the file.
        text = sample.decode(errors="ignore")
        accents, strays = len(text) - len(text.encode("ascii", "ignore")), len(sample) - len(text.encode())
        if (accents > strays or not strays or sample.startswith(codecs.BOM_UTF8)) and b"\0" not in sample:
            return "utf-8"
        import chardet

        found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(sample))
        encoding = codecs.lookup(found["encoding"] or "utf-8").name
        if not encoding.startswith("utf-8"):
            note(f"{self.name} is not UTF-8: reading it as {encoding}. --data.encoding overrides that.")
        return encoding

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as file:
                yield cast(IO[bytes], gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file)  # noqa: SIM115
        except (OSError, EOFError, UnicodeError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise UserError(f"Cannot read {self.name}: {reason}. Check the path, or copy it again.") from error


def _known(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError as error:
        raise UserError(f"There is no encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from error
    return encoding
