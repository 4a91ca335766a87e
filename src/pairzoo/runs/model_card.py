"""Builds the model card that is saved as a run's README.md."""

from ..output.markup import markdown_table, markdown_text
from ..text.schema import Schema
from .paths import file_names_only
from .record import RunRecord, with_paths

_USAGE = """```python
matcher = pairzoo.load("path/to/this/folder")
matcher.predict([("A man is playing.", "Someone plays.")])
```"""


def model_card(record: RunRecord, schema: Schema, usage: str | None = None) -> str:
    """Return Markdown that describes how the matcher was trained, its scores and its limits.

    It names files without their folders, because a card is meant to be shared. `usage` replaces the example.
    """
    record, task = RunRecord.from_json(with_paths(record.to_json(), file_names_only)), schema.task
    facts = {
        "Task": task.described(),
        "Trained on": f"{record.pairs['train']:,} pairs of {record.data}",
        "Encoder": record.encoder or "none",
        "Parser": record.parser,
        "Parameters": f"{record.parameters:,}",
        "Checkpoint": f"epoch {record.best_epoch} of {record.epochs}, chosen by {record.selected_on}",
        "Command": record.command,
    }
    if task.positive:
        facts["Threshold"] = f"{task.decision_threshold:.4f}, on the probability of {task.positive}"
    scores = [
        [split, pairs, *record.scores[split].values()] for split, pairs in record.pairs.items() if split != "train"
    ]
    whole = ", or with a transformer up to that model's limit" if schema.transformer_input == "text" else ""
    limits = [
        *record.caveats,
        f"It reads the first {schema.max_words} words of each text{whole}, and flags a longer one as cut.",
        "The scores are of one seed, on pairs like those it was trained on. The data's terms of use apply.",
    ]
    return "\n\n".join(
        [
            f"# {markdown_text(record.model)} on {markdown_text(record.data)}",
            f"A sentence-pair matcher, trained with pairzoo {record.versions['pairzoo']}.",
            usage or _USAGE,
            markdown_table(["", ""], facts.items()),
            "## Scores",
            markdown_table(["split", "pairs", *record.scores["test"]], scores),
            "## Limits",
            "".join(f"- {markdown_text(limit)}\n" for limit in limits),
        ]
    )
