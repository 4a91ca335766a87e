"""The `--wandb.*` options, and the mode in which Weights & Biases will run."""

import os
from dataclasses import dataclass
from typing import Any

from ..errors import UserError, python_command, require

_MODES = ("online", "offline", "disabled", "dryrun", "run", "shared")


@dataclass
class Tracking:
    """The `--wandb.*` options, which control logging to Weights & Biases.

    Args:
        enabled: Whether to log to W&B: online if you are logged in, and otherwise offline. `wandb offline` and `wandb
            disabled` are respected. `--wandb false` turns logging off, unless WANDB_MODE is set.
        project: The W&B project, by default WANDB_PROJECT or else pairzoo.
        upload_text: Whether the table of worst errors may show your own texts and labels.
    """

    enabled: bool = True
    project: str | None = None
    upload_text: bool = False

    @property
    def mode(self) -> str:
        return _mode_and_reason(self)[0]


def tracking_state(tracking: Tracking) -> str:
    """Return a sentence that says whether a run would be online, offline or disabled, and why. It uses no network."""
    mode, reason = _mode_and_reason(tracking)
    plain = {"dryrun": "offline", "run": "online", "shared": "online"}.get(mode, mode)
    return f"{plain}, because {reason}."


def _mode_and_reason(tracking: Tracking) -> tuple[str, str]:
    """Return the mode and the reason for it. wandb supplies its settings and credentials, without prompt or network."""
    asked = os.environ.get("WANDB_MODE")
    require(not asked or asked in _MODES, f"WANDB_MODE is {asked!r}. Set it to online, offline or disabled.")
    if not asked and not tracking.enabled:
        return "disabled", "of `--wandb false`"
    if asked == "disabled":
        return asked, "WANDB_MODE is disabled"
    # `wandb.setup` starts a service that would report its own errors over the network, even for an offline run.
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    try:
        settings = wandb.setup().settings
    except (ValueError, wandb.Error) as error:
        raise UserError(f"Weights & Biases cannot start. Correct this, or add --wandb false.\n{error}") from error
    mode = asked or settings.mode
    if mode in ("offline", "dryrun", "disabled"):
        undo = "wandb enabled" if mode == "disabled" else "wandb online"
        return mode, f"WANDB_MODE is {mode}" if asked else f"wandb's settings say so, until you run `{undo}`"
    try:
        if _is_logged_in(settings):
            return mode, f"you are logged in to {settings.base_url}"
    except wandb.Error as error:
        return "offline", f"wandb cannot use your login ({str(error).rstrip('.')}): correct it to go online"
    return "offline", f"you are not logged in: run `{python_command('wandb', 'login')}` to go online"


def _is_logged_in(settings: Any) -> bool:
    import wandb

    if wandb.run is not None:  # `login` checks nothing while the caller has a wandb run open
        return bool(settings.api_key or settings.identity_token_file)
    was_silent, settings.silent = settings.silent, True  # otherwise `login` asks the server for the user's name
    try:
        return wandb.login(prompt=False, verify=False)
    finally:
        settings.silent = was_silent
