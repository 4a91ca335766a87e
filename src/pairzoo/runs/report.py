"""Builds the report that `pairzoo train` prints at the end of a run."""

import textwrap
from collections.abc import Sequence

from ..output.console import printable, table
from ..records import Pair
from .run import Run

_EXAMPLES = 4


def closing_report(run: Run, test: Sequence[Pair]) -> str:
    """Return the run's caveats, its scores, and example predictions for the pairs in `test`, as plain text."""
    record = run.record
    metrics = list(record.scores["test"])
    title = (
        f"{record.model} on {record.data}, preset {record.preset}, seed {record.seed}: "
        f"epoch {record.best_epoch}, chosen by {record.selected_on}"
    )
    parts = [
        "\n".join(map(printable, [title, *record.caveats])),
        table(["split", "pairs", *metrics], [[s, record.pairs[s], *record.scores[s].values()] for s in record.scores]),
    ]
    if by_group := [
        [split, group, *values.values()]
        for split, groups in record.by_group.items()
        for group, values in groups.items()
        if split != "dev"
    ]:
        parts.append(table(["split", record.group_name or "", *metrics], by_group))
    return "\n\n".join([*parts, _examples(run, test), f"Saved in {run.path} after {record.seconds:.0f} s"])


def _examples(run: Run, test: Sequence[Pair]) -> str:
    """Format a few test predictions. They are evenly spaced through the split, not picked for being right."""
    predictions, task = run.predictions(), run.record.task
    threshold = getattr(task, "threshold", None)
    rule = f" ({task.positive} if its probability reaches the threshold {threshold:.4g})" if task.positive else ""
    lines = [f"Example test predictions:{rule}"]
    for row in sorted({(len(test) - 1) * step // (_EXAMPLES - 1) for step in range(_EXAMPLES)}):
        pair = test[row]
        lines += [
            f"  a: {textwrap.shorten(pair.a, 200)}",
            f"  b: {textwrap.shorten(pair.b, 200)}",
            f"     predicted {task.format_prediction(predictions[row])}, gold {pair.label}",
        ]
    return "\n".join(map(printable, lines))
