"""usage: pairzoo export RUN --out DIR [--int8] [OPTION]...

Write a trained run, or hf:NAME, as a folder with an ONNX model and all else that prediction needs. The commands
predict, evaluate, rank and dedupe take that folder in place of the run. It is checked against the run first.

  --out DIR         the folder to write. It must be new or empty
  --int8            compute with 8-bit weights, which makes a transformer faster and changes its scores a little
  --max_loss X      the largest fall in the main validation metric that --int8 may cause (default: 0.005)
  --data D, --data.X V
                    the data on whose validation split that fall is measured (default: the run's own data)
  --format F        onnx, or transformers for a folder that transformers and sentence-transformers load
  --json            print what the checks measured as one flat JSON object
"""

import json
from dataclasses import asdict
from typing import Any

from ..errors import require
from ..output.console import note
from . import loading
from .arguments import split_arguments


def main(words: list[str]) -> None:
    arguments = split_arguments(words, {"int8", "json", *loading.SWITCHES} - {"symmetric"}, positional=1)
    if "help" in arguments.switches:
        print(f"{__doc__}{loading.HELP.partition(chr(10))[2]}")  # without --device
        return
    given = arguments.options
    data_options = {key: value for key, value in given.items() if key.startswith("data.")}
    arguments.allow(["out", "max_loss", "format", "data", *data_options, *loading.OPTIONS])
    require("out" in given, "Name the folder to write with --out DIR.")
    values = {"max_loss": arguments.number("max_loss", float), "format": given.get("format"), "data": given.get("data")}
    options: dict[str, Any] = {name: value for name, value in values.items() if value is not None}
    predictor = loading.loaded(arguments, cache_parses=True)

    from ..exporting.api import export

    result = export(predictor, given["out"], int8="int8" in arguments.switches, options=data_options, **options)
    note(f"Wrote {result.path}")
    facts = {name: x for name, x in asdict(result).items() if x is not None} | {"path": str(result.path)}
    print(json.dumps(facts) if "json" in arguments.switches else result.summary())
