"""Lets torch and Lightning be imported where no folder is writable, as in a locked-down container."""

import logging
import os
import tempfile


def allow_imports() -> None:
    """Each wants a cache folder at import, and only looks at it. Where there is a temporary folder, nothing changes."""
    try:
        tempfile.gettempdir()
    except FileNotFoundError:
        tempfile.tempdir = os.sep  # a write there still fails
        os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", os.sep)
        # Lightning imports Matplotlib, which asks whether it may write. Linux says yes for this folder.
        os.environ.setdefault("MPLCONFIGDIR", "/proc/self/fd")
        logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
