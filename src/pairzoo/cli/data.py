"""usage: pairzoo data D [--json | --dump SPLIT | --sentences] [--data.X V]...

Download, check and summarise a data set, without parsing its texts.

  D              a data set (see `pairzoo list`), or your own file or folder
  --json         print the summary as one JSON object
  --dump SPLIT   print the split's pairs as JSON Lines with id, a, b, label and group.
                 For a single unsplit file, `--dump train` prints all its rows
  --sentences    print each distinct text on its own line, as input for another parser (see --data.parses)
  --data.X V     the data options of `pairzoo train`, such as --data.columns, --data.task and --data.sheet
"""

import json
import sys
from typing import Any

from ..errors import require
from ..options import catalog
from ..output.console import printable, table
from .arguments import split_arguments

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
    name = next(iter(arguments.positional), None) or arguments.options.pop("data", "")
    require(bool(name), "Name a data set, a file or a folder, as in `pairzoo data sick`.")
    name = catalog.data_name(name)

    from ..data.summary import summarise
    from ..options.config import configured_data

    data = configured_data(name, arguments.options)
    if dump is not None:
        sys.stdout.writelines(json.dumps(pair._asdict()) + "\n" for pair in data.dump(dump))
    elif "sentences" in arguments.switches:
        sys.stdout.writelines(text + "\n" for text in data.texts())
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
