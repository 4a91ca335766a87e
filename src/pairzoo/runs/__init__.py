"""Reads and writes the folder of a run. Importing this package does not load torch."""

from .record import FORMAT, RunRecord
from .run import Run

__all__ = ["FORMAT", "Run", "RunRecord"]
