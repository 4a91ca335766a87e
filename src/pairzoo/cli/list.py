"""usage: pairzoo list

List the matchers, data sets and presets.
"""

from collections.abc import Sequence

from ..errors import require
from ..options import catalog, recipes
from ..output.console import table
from .arguments import split_arguments


def main(words: Sequence[str]) -> None:
    arguments = split_arguments(words)
    require(not (arguments.options or arguments.config_files), "`pairzoo list` takes no options.")
    if "help" in arguments.switches:
        print(__doc__)
        return
    sections = {"matcher": catalog.matchers(), "data set": catalog.data_sets(), "preset": recipes.PRESETS}
    print("\n\n".join(table([kind, "description"], entries.items()) for kind, entries in sections.items()))
