"""Account for what is lost of a user's rows: the rows that are dropped, and the texts that are cut."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ..errors import UserError
from ..output.console import note
from ..records import Row
from ..tasks.labels import normalised
from .sentences import MAX_SENTENCE, within_limit

_UNINTENDED = ("no label", "empty text")


def refuse_heavy_loss(rows: Sequence[Row], columns: Mapping[str, str], max_dropped: float) -> None:
    """Raise a `UserError` if more than the share `max_dropped` of a split's rows lack a label or a text.

    The message names the commonest cause and its first row. `columns` gives the name of each role's column.
    """
    lost = [row for row in rows if row.dropped in _UNINTENDED]
    if not lost or len(lost) / len(rows) <= max_dropped:
        return

    def cause(row: Row) -> str:
        if row.dropped == "no label" and (marker := normalised(row.label)):
            return f"the label {marker!r} marks a pair without a label (--data.labels {marker} keeps it as a label)"
        b = "negative" if "negative" in columns and row.label == "0" else "b"
        role = "label" if row.dropped == "no label" else b if row.a.strip() else "a"
        return f"the column {columns.get(role, role)!r} is empty"

    ((commonest, count),) = Counter(map(cause, lost)).most_common(1)
    share = -(-100 * len(lost) // len(rows)) / 100  # rounded up, so that it is enough
    raise UserError(
        f"{next(row for row in lost if cause(row) == commonest).where}: {commonest}, in {count:,} row(s). "
        f"That would drop {len(lost):,} of {len(rows):,} rows in all. Mend them, or check --data.columns."
        + (f" To go on without them, give --data.max_dropped {share:g}." if len(lost) < len(rows) else "")
    )


def with_long_texts_cut(rows: Sequence[Row]) -> list[Row]:
    """Return the rows with each text cut to `MAX_SENTENCE` characters, and print how many rows that changed."""
    fitted = [
        row._replace(a=within_limit(row.a), b=within_limit(row.b)) if len(row.a) + len(row.b) > MAX_SENTENCE else row
        for row in rows
    ]
    if cut := [new for old, new in zip(rows, fitted, strict=True) if new is not old and new != old]:
        note(f"{cut[0].where}: cut a text to its first {MAX_SENTENCE:,} characters, in {len(cut):,} row(s) in all.")
    return fitted
