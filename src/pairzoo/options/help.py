"""Lists the options of a run, for `pairzoo train --help`."""

import re
import textwrap

from .config import option_parser
from .request import Request

_WIDTH = 120
_USUAL_TRAINER_OPTIONS = (
    "accelerator accumulate_grad_batches checkpoint_minutes devices gradient_clip_val keep_last max_epochs "
    "num_nodes patience precision"
).split()
_RARE_OPTIMIZER_OPTIONS = "decay decay_epochs decay_steps min_lr momentum warmup_steps".split()
_OWN_DESCRIPTIONS = {  # where pairzoo's defaults differ from Lightning's
    "trainer.accelerator": "auto is cuda if there is a CUDA GPU, and otherwise cpu.",
    "trainer.devices": "How many devices, or which. Unless given, the launcher's number, or else all GPUs.",
    "trainer.precision": "32-true, bf16-mixed or 16-mixed. Unless given, bf16-mixed if the GPUs have it.",
}


def option_help(request: Request, everything: bool) -> str:
    """Return the help text: each option with its value in this recipe and the first sentence of its description.

    With `everything`, the text also has the rarely used options, and every type and full description.
    """
    parser, lines = option_parser(request), []
    defaults = parser.get_defaults()
    for action in sorted(parser._actions, key=lambda action: action.dest.startswith("wandb.")):
        group, _, name = action.dest.partition(".")
        is_rare = group == "trainer" and name not in _USUAL_TRAINER_OPTIONS
        is_rare |= group == "optimizer" and name in _RARE_OPTIMIZER_OPTIONS
        if (
            not name
            or action.dest in ("model.name", "data.name")
            or action.dest not in defaults
            or (is_rare and not everything)
        ):
            continue
        value = defaults[action.dest]
        shown = "null" if value is None else str(value).lower() if isinstance(value, bool) else value
        start = f"  --{action.dest} {shown}"
        text = _OWN_DESCRIPTIONS.get(action.dest) or _plain(action.help or "")
        if everything:
            kind = re.sub(r"<class '|'>|\b(\w+\.)+", "", str(getattr(action, "_typehint", action.type)))
            lines += [start, textwrap.indent(textwrap.fill(f"{text} Type: {kind}.".strip(), _WIDTH - 6), " " * 6)]
        else:
            first = re.split(r"(?<=\.) (?=[A-Z`])", text)[0] if action.dest not in _OWN_DESCRIPTIONS else text
            lines.append(textwrap.fill(f"{start:<38}  {first}", _WIDTH, subsequent_indent=" " * 40))
    return "\n".join(lines)


def _plain(text: str) -> str:
    """Remove Sphinx markup from a description, and also Lightning's stated default, which a recipe may override."""
    text = re.sub(r":[\w:]+:`(?:~[\w.]*\.)?([^`<]*?)(?: ?<.*?>)?`", r"`\1`", " ".join(text.split()))
    return re.sub(r" ?Default: ``.*?``\.?|\.\. \w+:: ?", "", text).replace("``", "`").replace("%%", "%")
