"""Cache parses on disk for all runs to share, in one SQLite file per parser version."""

import hashlib
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from ..errors import UserError

_KEYS_PER_QUERY = 900  # older SQLite builds allow 999 variables


class ParseCache:
    """This cache maps texts to their packed parses, in one SQLite file.

    Every write is a transaction, so several processes can share the file, and a killed process loses at most one chunk
    of parses. The file uses SQLite's default journal, because a write-ahead log does not work on a cluster's network
    disks.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def get(self, texts: Sequence[str]) -> dict[str, bytes]:
        """Return the packed parse of each text that is in the cache. Missing and damaged entries are left out."""
        text_of = dict(zip(map(_key, texts), texts, strict=True))
        keys = sorted(text_of)  # the table is stored in key order, so each page is read only once
        found = {}
        with self._connect() as database:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                chunk = keys[start : start + _KEYS_PER_QUERY]
                query = f"SELECT key, parse FROM parses WHERE key IN ({','.join('?' * len(chunk))})"
                for key, entry in database.execute(query, chunk):
                    if isinstance(entry, bytes) and entry[:4] == _checksum(key, entry[4:]):
                        found[text_of[key]] = entry[4:]
        return found

    def put(self, parses: Mapping[str, bytes]) -> None:
        """Store packed parses by their text, in one transaction. Existing entries are replaced."""
        rows = sorted((key := _key(text), _checksum(key, parse) + parse) for text, parse in parses.items())
        with self._connect() as database, database:
            database.executemany("INSERT OR REPLACE INTO parses VALUES (?, ?)", rows)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=600, isolation_level="IMMEDIATE")) as database:
                database.execute("CREATE TABLE IF NOT EXISTS parses (key BLOB PRIMARY KEY, parse BLOB) WITHOUT ROWID")
                yield database
        except sqlite3.Error as error:
            raise UserError(
                f"Cannot use the parse cache {self.path}: {error}. If the file is damaged, delete it; "
                "otherwise set PAIRZOO_CACHE to a writable folder with free space."
            ) from error


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def _checksum(key: bytes, parse: bytes) -> bytes:
    """Return the four bytes that start an entry. SQLite itself does not notice a change inside a value."""
    return zlib.crc32(key + parse).to_bytes(4)
