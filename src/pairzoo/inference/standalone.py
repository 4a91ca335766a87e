"""Writes the part of an export's README that shows how to get the run's answers without pairzoo."""

from collections.abc import Mapping
from typing import Any

from ..runs.export import Export
from ..tasks import Classification, Similarity, Task
from ..text.schema import Schema
from .graph import Graph

_USAGE = """To get this model's answers, you need three packages, and not pairzoo:

```sh
pip install numpy 'onnxruntime>=1.20' 'tokenizers>=0.22,<1'
```

Run this in the export's folder:

```python
import os
import unicodedata

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

tokenizer = Tokenizer.from_file("tokenizer.json")
tokenizer.no_padding()
tokenizer.enable_truncation({capacity}, direction={side!r})
tokenizer.encode_special_tokens = True  # a "[SEP]" in a text stays text
{sessions}


def run(*texts):
    pieces = tokenizer.encode(*({text} for text in texts))
    inputs = {{
{inputs}
    }}
    return model.run(None, inputs)[0]


def predict(a, b):
    probabilities = {probabilities}[0].tolist()
{answer}


print(predict("A man is playing.", "Someone plays."))
```

`pairzoo.load` opens this folder too. It scores many pairs faster, flags those that were cut or cannot be read, and
undoes Penn Treebank escapes such as `-LRB-`."""

_FIELDS = {"input_ids": "ids", "token_type_ids": "type_ids", "attention_mask": "attention_mask"}


def standalone_usage(export: Export, manifest: Mapping[str, Any], schema: Schema) -> str | None:
    """Return the Markdown, or None if the model needs more than its tokenizer, such as a parse."""
    featurizer, embeds = manifest["featurizer"], manifest["embeds"]
    if not (embeds or featurizer["kind"] == "joined-texts") or schema.transformer_input == "words":
        return None
    most = f"[:{schema.max_words}]" if schema.transformer_input == "beginning" else ""
    text = f'" ".join(unicodedata.normalize("NFC", text).split(){most})'
    text = f"({featurizer['prompt']!r} + {text})" if featurizer.get("prompt") else text
    types = Graph(export.model_file).input_types()
    return _USAGE.format(
        capacity=featurizer["capacity"],
        side=featurizer["tokenizer"]["truncation_side"],
        sessions="\n".join(f'{x} = onnxruntime.InferenceSession("{x}.onnx")' for x in ["model", *["head"] * embeds]),
        text=text + ".lower()" * featurizer.get("lowers", False),
        inputs="\n".join(
            f'        "{name}": np.array([pieces.{_FIELDS[name.rpartition(".")[2]]}], "{kind}"),'
            for name, kind in types.items()
        ),
        probabilities='head.run(None, {"u": run(a), "v": run(b)})[0]' if embeds else "run(a, b)",
        answer="\n".join(f"    {line}" for line in _answer(schema.task)),
    )


def _answer(task: Task) -> list[str]:
    """Return the lines of code that do what `task.decode` does."""
    if isinstance(task, Classification):
        place = f"probabilities[1] >= {task.threshold!r}" if task.positive else "np.argmax(probabilities)"
        return [
            f"labels = {list(task.labels)!r}",
            f'return {{"label": labels[{place}], "probabilities": dict(zip(labels, probabilities))}}',
        ]
    if isinstance(task, Similarity):
        return [f'return {{"score": float(np.linspace({task.low}, {task.high}, {task.levels}) @ probabilities)}}']
    return ['return {"score": probabilities[1]}']
