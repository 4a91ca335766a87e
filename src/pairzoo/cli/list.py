"""usage: pairzoo list

List the matchers by family, the data sets and the presets. A matcher's parameters are those of the presets paper and
small, without frozen word vectors.
"""

from collections import defaultdict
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
    families = defaultdict(list)
    for name, description in catalog.matchers().items():
        facts = recipes.listed(name)
        families[facts.get("family") or "other"].append(
            [name, facts.get("reads"), facts.get("parameters"), description]
        )
    tables = [table([f"matcher: {x}", "reads", "parameters", "description"], families[x]) for x in sorted(families)]
    sections = {"data set": catalog.data_sets(), "preset": recipes.PRESETS}
    print("\n\n".join(tables + [table([kind, "description"], entries.items()) for kind, entries in sections.items()]))
