"""What a matcher must know about its data before it can be built."""

from dataclasses import asdict, dataclass
from typing import Any

from .parsing import DEFAULT_PARSER, Inventory
from .tasks import Task


@dataclass(frozen=True)
class Schema:
    task: Task
    inventory: Inventory
    max_words: int
    """No text in a batch is longer."""
    parser: str = DEFAULT_PARSER
    """The spaCy pipeline, which also holds the default word vectors."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"task": self.task.to_json()}
