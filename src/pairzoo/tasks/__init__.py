"""A task owns the loss, the decoding and the metrics, so that every matcher runs on every data set."""

from .classification import Classification
from .ranking import Ranking
from .similarity import Similarity
from .task import Task

__all__ = ["Classification", "Ranking", "Similarity", "Task"]
