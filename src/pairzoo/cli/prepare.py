"""usage: pairzoo prepare [the options of `pairzoo train`]

Download the data and the encoder that a run needs, and parse its texts, without training.
With no options, install only the parser.
"""

from ..options.request import Request
from ..output.console import note
from ..parsing.pipeline import DEFAULT_PARSER, pipeline_folder
from .arguments import split_arguments


def main(words: list[str]) -> None:
    arguments = split_arguments(words, {"trust_code"})
    if "help" in arguments.switches:
        print(__doc__)
    elif not words:
        pipeline_folder(DEFAULT_PARSER)
        note(f"The parser {DEFAULT_PARSER} is ready.")
    else:
        request = Request.of(arguments.options, arguments.config_files, "trust_code" in arguments.switches)

        from ..options.config import resolve
        from ..training.experiment import Experiment

        Experiment(resolve(request)).prepare()
        note("Ready to train.")
