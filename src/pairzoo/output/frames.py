"""Builds pandas DataFrames. pandas is optional, so it is imported only here."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import UserError, python_command


def data_frame(rows: Iterable[Mapping[str, Any]]) -> Any:
    """Return the rows as a DataFrame. A nested dict becomes several columns, such as `probabilities.entailment`."""
    try:
        import pandas
    except ImportError:
        raise UserError(f"This needs pandas. Install it with: {python_command('pip', 'install', 'pandas')}") from None
    return pandas.json_normalize([dict(row) for row in rows])
