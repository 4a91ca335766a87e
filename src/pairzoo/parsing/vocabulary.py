"""Read which words a spaCy pipeline has vectors for, without loading the pipeline."""

from functools import lru_cache
from pathlib import Path


def vector_rows(pipeline: Path) -> dict[int, int]:
    """Return the row of each word's vector by its `get_string_id`. This is empty if the pipeline has no such table."""
    path = pipeline / "vocab" / "key2row"
    return _read(path.absolute(), path.stat().st_mtime_ns) if path.exists() else {}


@lru_cache(maxsize=2)
def _read(path: Path, modified: int) -> dict[int, int]:
    """Read the table. `modified` only keys the cache, so that a changed file is read again."""
    import srsly

    return srsly.read_msgpack(path)
