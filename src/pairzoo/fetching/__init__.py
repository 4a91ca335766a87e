"""Find, download and unpack the benchmarks' files."""

from .download import Download
from .store import BenchmarkStore

__all__ = ["BenchmarkStore", "Download"]
