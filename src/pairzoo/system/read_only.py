"""Lets torch and Lightning be imported where no folder is writable, as in a locked-down container."""

import logging
import os
import tempfile


def allow_imports() -> None:
    """Point torch and Matplotlib at placeholder cache folders if no temporary folder is writable.

    Both need a cache folder at import time, but only check it. If there is a usable temporary folder, nothing
    changes.
    """
    try:
        tempfile.gettempdir()
    except FileNotFoundError:
        tempfile.tempdir = os.sep  # only a placeholder: writing there still fails
        os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", os.sep)
        # Lightning imports Matplotlib, which checks that its folder is writable. Linux reports that this one is.
        os.environ.setdefault("MPLCONFIGDIR", "/proc/self/fd")
        logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
