"""A run's folder, and all that is stored in it. Importing this package loads no torch."""

from .record import FORMAT, RunRecord
from .run import Run

__all__ = ["FORMAT", "Run", "RunRecord"]
