"""Define `Schema`, which describes a data set to a matcher."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from ..tasks import Task, task_from_json
from .parse import Inventory
from .pipeline import DEFAULT_PARSER

TransformerInput = Literal["text", "beginning", "words"]


@dataclass(frozen=True)
class Schema:
    """A `Schema` holds what a matcher must know about its data before it can be built.

    A data module provides it as `data.schema`.
    """

    task: Task
    """The task. `task.outputs` is the number of logits that the matcher must return for each pair."""
    inventory: Inventory
    """The names of the parser's tags, entity types and relations. A batch holds indices into these."""
    max_words: int
    """The largest number of words that a batch holds of one text. Further words are left out."""
    parser: str = DEFAULT_PARSER
    """The name of the spaCy pipeline, which also provides the default word vectors."""
    saved_encoder: str | None = None
    """Where to load the word encoder from, in place of the name in the matcher's arguments.

    It is set only when a run is loaded, to the run's `encoder` folder or to the location of its word vectors.
    """
    transformer_input: TransformerInput = "text"
    """What a transformer tokenises, up to its own limit.

    `text` is the whole text as it was written. `beginning` is that text up to its `max_words`th space, which does not
    depend on the parser either. `words` is the parser's words, one by one, on which release 0.1 trained.
    """

    def to_json(self) -> dict[str, Any]:
        """Return the schema as a dict that can be written as JSON. `saved_encoder` is left out."""
        inventory = asdict(self.inventory)
        return {
            "task": self.task.to_json(),
            "inventory": inventory,
            "max_words": self.max_words,
            "parser": self.parser,
            "transformer_input": self.transformer_input,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        """Rebuild a schema from the dict that `to_json` returned."""
        inventory = Inventory(**{kind: tuple(names) for kind, names in stored["inventory"].items()})
        task, given = task_from_json(stored["task"]), stored.get("transformer_input", "words")
        return cls(task, inventory, stored["max_words"], stored["parser"], transformer_input=given)
