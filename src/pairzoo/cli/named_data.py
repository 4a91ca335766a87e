"""Opens the data set that a command line names, for the commands that read data without a run: data and score."""

from typing import TYPE_CHECKING

from ..errors import require
from ..options import catalog
from ..runs.config import Options, options_of, read_config
from .arguments import Arguments

if TYPE_CHECKING:
    from ..data.module import PairDataModule


def named_data(arguments: Arguments, example: str) -> "PairDataModule":
    """Build the data module that `data_source` describes."""
    return catalog.data_module(*data_source(arguments, example))


def data_source(arguments: Arguments, example: str) -> tuple[str, Options]:
    """Return the data's name and arguments, from `--data`, the `--data.*` options and any `--config` files.

    The command must first remove its own options from `arguments`. `example` is shown if no data set is named.
    """
    stored: Options = {}
    for file in arguments.config_files:
        stored |= read_config(file)
    options = dict(arguments.options)
    typed = options.pop("data", None)
    name = typed or stored.get("data") or stored.get("data.name")
    require(bool(name), f"Name a data set, a file or a folder, as in `{example}`.")
    name = catalog.data_name(str(name), is_typed=bool(typed))

    from ..options.config import typed_options

    return name, typed_options(catalog.data_class(name), "data", options, options_of("data", stored))
