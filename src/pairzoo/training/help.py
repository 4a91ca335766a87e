"""Lists the options of a run, for `pairzoo train --help`."""

import re
import textwrap
from argparse import Action, HelpFormatter
from copy import copy

from .auto import picked
from .config import option_parser
from .request import Request

_WIDTH = 120
_RARE_OPTIMIZER_OPTIONS = "decay decay_epochs decay_steps min_lr momentum warmup_steps".split()
_USUAL_TRAINER_OPTIONS = {  # with a description where pairzoo's default differs from Lightning's
    "accelerator": "auto is cuda if there is a CUDA GPU, and otherwise cpu.",
    "devices": "How many devices, or which: by default the launcher's number, or else all GPUs.",
    "precision": "32-true, 16-mixed or bf16-mixed, which is the default if the GPUs have it.",
    **dict.fromkeys(
        "accumulate_grad_batches checkpoint_minutes gradient_clip_val keep_last max_epochs num_nodes patience".split()
    ),
}


def option_help(request: Request, everything: bool) -> str:
    """Return the usual options with their values in this recipe or, with `everything`, jsonargparse's full help."""
    parser = copy(option_parser(picked(request)))
    if not everything:
        parser.formatter_class = _UsualOptions
    return parser.format_help()


class _UsualOptions(HelpFormatter):
    """Gives each option one sentence, so that the list fits a screen or two. The full help is five times as long."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog)
        self.lines: list[str] = []

    def add_argument(self, action: Action) -> None:
        group, _, name = action.dest.partition(".")
        is_rare = name not in _USUAL_TRAINER_OPTIONS if group == "trainer" else name in _RARE_OPTIMIZER_OPTIONS
        if not name or is_rare or action.dest in ("model.name", "data.name") or action.dest.endswith(".help"):
            return
        value = action.default
        shown = "null" if value is None else str(value).lower() if isinstance(value, bool) else value
        text = (group == "trainer" and _USUAL_TRAINER_OPTIONS[name]) or " ".join((action.help or "").split())
        first = re.split(r"(?<=\.) (?=[A-Z`])", text)[0].replace("``", "`").replace("%%", "%")
        self.lines.append(
            textwrap.fill(f"{f'  --{action.dest} {shown}':<38}  {first}", _WIDTH, subsequent_indent=" " * 40)
        )

    def format_help(self) -> str:
        return "\n".join(sorted(self.lines, key=lambda line: line.startswith("  --wandb.")))
