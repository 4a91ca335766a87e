"""What a matcher must know about its data before it can be built."""

from dataclasses import asdict, dataclass
from typing import Any

from .parsing import DEFAULT_PARSER, Inventory
from .tasks import Task, task_from_json


@dataclass(frozen=True)
class Schema:
    task: Task
    inventory: Inventory
    max_words: int
    """No text in a batch is longer."""
    parser: str = DEFAULT_PARSER
    """The spaCy pipeline, which also holds the default word vectors."""
    saved_encoder: str | None = None
    """While a run is loaded: its `encoder` folder, or where its vectors are, in place of the encoder's name."""

    def to_json(self) -> dict[str, Any]:
        inventory = asdict(self.inventory)
        return {"task": self.task.to_json(), "inventory": inventory, "max_words": self.max_words, "parser": self.parser}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        inventory = Inventory(**{kind: tuple(names) for kind, names in stored["inventory"].items()})
        return cls(task_from_json(stored["task"]), inventory, stored["max_words"], stored["parser"])
