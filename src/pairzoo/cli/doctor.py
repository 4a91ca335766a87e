"""usage: pairzoo doctor [--json]

Check Python, torch, the GPUs, the parser, Weights & Biases and the folders, without downloading anything.
The exit code is 2 if training cannot start.

  --json   print the report as one JSON object
"""

import json

from ..errors import require
from ..output.console import table
from .arguments import split_arguments


def main(words: list[str]) -> None:
    arguments = split_arguments(words, {"json"})
    if "help" in arguments.switches:
        print(__doc__)
        return
    arguments.allow([])

    from ..training.doctor import doctor

    report = doctor()
    if "json" in arguments.switches:
        print(json.dumps(report))
    else:
        found = {name: value or "none" for name, value in report.items() if name not in ("problems", "ready")}
        lines = [
            [name if number == 0 else "", line]
            for name, value in found.items()
            for number, line in enumerate(value.splitlines())
        ]
        print(table(["check", "result"], lines))
    require(report["ready"], "\n".join(["Training cannot start.", *report["problems"]]))
