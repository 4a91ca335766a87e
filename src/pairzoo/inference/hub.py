"""This module opens a model from the Hugging Face Hub, written `hf:NAME`, for prediction."""

from typing import Any

from ..errors import require
from ..fetching.hub import model_file
from ..matcher import Matcher
from ..options import catalog
from ..parsing.words import AT_SPACES, WordSplitter
from ..reading.labels import matching_label
from ..reading.sentences import MAX_SENTENCE
from ..schema import Schema
from ..tasks import Classification, Ranking, Task
from ..tasks.scores import RawScore

_LARGEST_SCORE = 32  # of a regression head; a wider range would lose digits, as scores pass through a softmax


def hub_matcher(name: str) -> Matcher:
    """Return a matcher that gives the scores of a sequence-classification model or of a sentence-embedding model.

    Only the model's own limit on length truncates a text.
    """
    kind = catalog.hub_matcher_name(name)
    task = RawScore(-1, 1) if kind == "bi-encoder" else _task_of_head(name)
    cls: Any = catalog.matcher_class(kind)
    return cls(Schema(task, WordSplitter.inventory, MAX_SENTENCE, AT_SPACES), encoder=name)


def _task_of_head(name: str) -> Task:
    """Return the task that decodes a head's outputs as transformers' text-classification pipeline does."""
    config = model_file(name, "config.json")
    named = config.get("id2label") or {str(n): f"LABEL_{n}" for n in range(config.get("num_labels", 2))}
    labels, problem = tuple(named[key] for key in sorted(named, key=int)), config.get("problem_type")
    if len(labels) == 1:
        return RawScore(-_LARGEST_SCORE, _LARGEST_SCORE) if problem == "regression" else Ranking()
    require(
        problem in (None, "single_label_classification") and len(set(labels)) == len(labels),
        f"{name} does not choose one of several distinct labels for a pair. Choose a model that does.",
    )
    if len(labels) == 2:  # the positive label must come second, and the matcher reorders the head's outputs
        labels = tuple(sorted(labels, key=matching_label(labels).__eq__))
    return Classification(labels)
