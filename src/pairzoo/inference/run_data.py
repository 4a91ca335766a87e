"""Opens a run's data again, because a run's folder holds no texts and none of the user's other columns.

It also finds out which pairs a run was trained on.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import catalog
from ..data.module import PairDataModule
from ..errors import UserError, require
from ..options import configured_data
from ..output.console import silenced
from ..records import Options
from ..runs import Run, RunRecord
from ..runs.config import options_of, read_config


def run_data(
    options: Options, record: RunRecord, run: Run | None, given: Any = None, may_download: bool = True
) -> PairDataModule:
    """Open a run's data with the run's options, and check that it gives the pairs that the run was made with.

    Args:
        options: The run's stored options.
        record: The run's record.
        run: The run's folder, or None for an export.
        given: The data's present path, or the data itself if it was in memory. None stands for its stored place.
        may_download: Whether a missing benchmark may be downloaded.

    Raises:
        UserError: The data cannot be read, or gives other pairs.
    """
    stored, (name, in_memory) = options["data.name"], catalog.name_and_content(given)
    title = run.path if run else "the run"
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
        data.may_download, data.inherited = may_download, inherited_hashes(options, record, run)
        require(data.fingerprint == record.data_fingerprint, changed)
    return data


def data_of(run: Run, given: Any = None, may_download: bool = True) -> PairDataModule:
    """Return the `run_data` of a run's folder."""
    return run_data(read_config(run.config_file), run.record, run, given, may_download)


def inherited_by(config_files: Sequence[Path]) -> set[int]:
    """Return the `inherited_hashes` of the runs whose configs these are, without which their splits would differ."""
    runs = [run for file in config_files if (run := Run(file.parent)).config_file == file and run.hashes_file.exists()]
    return {value for run in runs for value in run.hashes("inherited")}


def trained_hashes(options: Options, record: RunRecord, run: Run | None) -> set[int] | None:
    """Return the hashes of all pairs that a model was trained on, or None if they cannot be known.

    An export or an older run stores none, so they are worked out from its data and its parent, if those are unchanged.
    """
    if run and run.hashes_file.exists():
        return run.hashes("trained")
    with suppress(UserError), silenced():
        data, of_parent = run_data(options, record, run, may_download=False), _parents_hashes(record, run)
        if of_parent is not None and data.extra.fingerprint == record.extra_fingerprint:
            return data.trained | of_parent
    return None


def inherited_hashes(options: Options, record: RunRecord, run: Run | None) -> set[int]:
    """Return the hashes that were kept out of a run's scored splits, because its ancestors were trained on them."""
    if run and run.hashes_file.exists():
        return run.hashes("inherited")
    is_older = options.get("data.split_rules", 1 if run else 2) == 1  # only own files have the option
    return set() if is_older else _parents_hashes(record, run) or set()


def _parents_hashes(record: RunRecord, child: Run | None) -> set[int] | None:
    if not (record.parent and record.parent["fingerprint"]):  # a Hub model has none
        return set()
    parent = Run(Path(record.parent["source"]))
    with suppress(UserError):
        if parent != child and parent.weights_fingerprint == record.parent["fingerprint"]:
            return trained_hashes(read_config(parent.config_file), parent.record, parent)
    return None
