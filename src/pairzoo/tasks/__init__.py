"""Define the three tasks: classification, similarity and ranking.

A task owns the loss, the decoding and the metrics. A matcher only produces logits, so every matcher runs on every data
set. An export decodes with these tasks too, so they import torch only inside the methods that training calls.
"""

from typing import Any

from .classification import Classification
from .entailment import Entailment
from .ranking import Ranking
from .similarity import Similarity
from .task import KINDS, Task

__all__ = ["Classification", "Ranking", "Similarity", "Task", "task_from_json"]


def task_from_json(stored: dict[str, Any]) -> Task:
    """Rebuild a task from the dict that `Task.to_json` returned."""
    fields: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
    }
    cls = KINDS[fields.pop("kind")]
    if cls is Ranking:
        fields.setdefault("trec_ties", True)  # the only rule before the field existed
    return Entailment(**fields) if "reports_correlation" in fields else cls(**fields)
