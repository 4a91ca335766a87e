"""Opens a run's data again, because a run's folder holds no texts and none of the user's other columns."""

import os
from typing import Any

from .. import catalog
from ..data.module import PairDataModule
from ..errors import require
from ..options import configured_data
from ..output.console import silenced
from ..records import Options
from ..runs import Run, RunRecord
from ..runs.config import options_of, read_config


def run_data(
    options: Options, record: RunRecord, given: Any = None, may_download: bool = True, title: object = "the run"
) -> PairDataModule:
    """Open a run's data with the run's options, and check that it gives the pairs that the run was made with.

    Args:
        options: The run's stored options.
        record: The run's record.
        given: The data's present path, or the data itself if it was in memory. None stands for its stored place.
        may_download: Whether a missing benchmark may be downloaded.
        title: What messages call the run.

    Raises:
        UserError: The data cannot be read, or gives other pairs.
    """
    stored, (name, in_memory) = options["data.name"], catalog.name_and_content(given)
    if name is None:
        require(stored != catalog.IN_MEMORY, f"The data of {title} was given in memory. Give it again, with --data.")
        require(
            not catalog.is_table(stored) or os.path.exists(stored),  # noqa: PTH110 (which never raises)
            f"The data of {title} is no longer at {stored}. Give its new place with --data.",
        )
    name = catalog.data_name(os.fspath(name or stored), is_typed=name is not None)
    changed = f"{name} does not give the pairs that {title} was made with. Give the original with --data."
    require(name == stored or not {name, stored} & catalog.data_sets().keys(), changed)
    with silenced():
        data = configured_data(name, {}, options_of("data", options), in_memory)
        data.may_download = may_download
        require(data.fingerprint == record.data_fingerprint, changed)
    return data


def data_of(run: Run, given: Any = None, may_download: bool = True) -> PairDataModule:
    """Return the `run_data` of a run's folder."""
    return run_data(read_config(run.config_file), run.record, given, may_download, run.path)
