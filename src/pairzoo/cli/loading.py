"""The options shared by the commands that load a run: evaluate, predict, explain, export, rank and dedupe."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import require
from .arguments import Arguments
from .process import import_lightning, tune_for_speed

if TYPE_CHECKING:
    from ..inference.predictor import Predictor

SWITCHES = {"allow_changed", "symmetric", "trust_code"}
OPTIONS = ["device", "model", "parser", "parses", "vectors"]

HELP = """\
  --device D        cpu unless given: cuda, cuda:1
  --model FILE      the code of a matcher that was trained from a file
  --parser P, --vectors FILE
                    where the run's spaCy pipeline or vector file is now
  --parses FILE     the texts as CoNLL-U, for a run that was trained on such a file
  --allow_changed   go on although the parser or the vectors differ from the run's
  --trust_code      import any code that the matcher's stored options name
"""


def loaded(arguments: Arguments, cache_parses: bool = False) -> "Predictor":
    """Load the run that the first positional argument names, with the shared options."""
    require(bool(arguments.positional), "Name a run's folder, such as lightning_logs/isg-sick/version_0.")

    from ..inference.loading import load
    from ..runs import Run
    from ..runs.export import Export

    folder = Path(arguments.positional[0]).expanduser()
    is_export = Export(folder).exists
    if Run(folder).is_finished and not is_export:
        import_lightning()
    tune_for_speed(uses_torch=not is_export)
    options: dict[str, Any] = {key: arguments.options[key] for key in OPTIONS if key in arguments.options}
    options |= dict.fromkeys(arguments.switches & SWITCHES, True)
    return load(arguments.positional[0], cache_parses=cache_parses, **options)
