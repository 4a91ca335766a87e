"""usage: pairzoo data D [--json | --dump SPLIT | --sentences] [--config FILE] [--data.X V]...

Download, check and summarise a data set, without parsing its texts.

  D              a data set (see `pairzoo list`), or your own file or folder
  --json         print the summary as one JSON object
  --dump SPLIT   print the split's pairs as JSON Lines with id, a, b, label and group.
                 For a single unsplit file, `--dump train` prints all its rows
  --sentences    print each distinct text on its own line, as input for another parser (see --data.parses)
  --config FILE  read D and the data options from YAML, such as a run's config.yaml
  --data.X V     the data options of `pairzoo train`, such as --data.columns, --data.task and --data.sheet
"""

import json
import sys
from typing import Any

from ..output.console import exact_output, printable, table
from .arguments import chosen_value, split_arguments
from .named_data import named_data

_TITLES = {
    "full_size": "full size",
    "labels": "label",
    "scores": "score",
    "majority_baseline": "majority baseline",
    "questions_without_answer": "questions without an answer",
    "repeated": "repeated rows",
    "reversed": "pairs in both orders",
    "conflicting": "pairs with conflicting labels",
    "overlap": "overlap with",
}


def main(words: list[str]) -> None:
    arguments = split_arguments(words, switches={"json", "sentences"}, positional=1)
    if "help" in arguments.switches:
        print(__doc__)
        return
    dump = arguments.options.pop("dump", None)
    if names := [*arguments.positional, *filter(None, [arguments.options.get("data")])]:
        arguments.options["data"] = chosen_value("data", names)
    data = named_data(arguments, "pairzoo data sick")

    from ..data.summary import summarise

    if dump is not None:
        sys.stdout.writelines(json.dumps(pair._asdict()) + "\n" for pair in data.dump(dump))
    elif "sentences" in arguments.switches:
        exact_output().writelines(text + "\n" for text in data.texts())
    elif "json" in arguments.switches:
        print(json.dumps(summarise(data), indent=2))
    else:
        print(_readable(summarise(data)))


def _readable(summary: dict[str, Any]) -> str:
    title = f"{summary['name']}{' (synthetic)' if summary['synthetic'] else ''}: {summary['task']}"
    title += f", positive label {summary['positive']!r}" if "positive" in summary else ""
    title += f", selected on dev {summary['selected_on']}{'. Partial data.' if summary['partial'] else ''}"
    rows: dict[str, dict[str, dict[str, Any]]] = {}
    for split, facts in summary["splits"].items():
        for fact, value in facts.items():
            for name, number in _flat(_TITLES.get(fact, fact), value).items():
                rows.setdefault(fact, {}).setdefault(name, {})[split] = number
    body = [
        [name, *(numbers.get(split) for split in summary["splits"])]
        for lines in rows.values()
        for name, numbers in lines.items()
    ]
    return f"{printable(title)}\n\n{table(['', *summary['splits']], body)}"


def _flat(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {name: value}
    parts = (_flat(f"{name}: {key if name == 'label' else key.replace('_', ' ')}", x) for key, x in value.items())
    return {key: number for part in parts for key, number in part.items()}
