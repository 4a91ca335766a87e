"""usage: pairzoo explain RUN A B [--out FILE] [OPTION]...

Show a run's prediction for the texts A and B, and the word alignment behind it. For a matcher that aligns
no words, such as cross-encoder or hf:NAME, show how the prediction changes when each word is left out.

  --out FILE        write a .html, .png, .svg, .pdf or .json file (default: JSON on stdout)
"""

import json

from ..errors import require
from ..output.console import note
from . import loading
from .arguments import split_arguments


def main(words: list[str]) -> None:
    arguments = split_arguments(words, loading.SWITCHES - {"symmetric"}, positional=3)
    if "help" in arguments.switches:
        print(f"{__doc__}{loading.HELP}")
        return
    arguments.allow(["out", *loading.OPTIONS])
    require(len(arguments.positional) == 3, 'Give a run and two texts, as in: pairzoo explain RUN "A man." "Someone."')
    explanation = loading.loaded(arguments).explain(*arguments.positional[1:])
    if out := arguments.options.get("out"):
        explanation.save(out)
        note(f"Wrote {out}")
    else:
        print(json.dumps(explanation.to_json()))
