"""A run's folder, and all that is stored in it. Importing this package loads no torch."""

from .run import FORMAT, Run

__all__ = ["FORMAT", "Run"]
