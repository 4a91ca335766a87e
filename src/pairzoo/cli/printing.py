"""Formats the results of commands for people to read."""

import json
from typing import TYPE_CHECKING, Any

from ..output.console import note, printable, table

if TYPE_CHECKING:
    from ..inference.evaluation import Evaluation

_TITLES = {
    "full_size": "full size",
    "labels": "label",
    "scores": "score",
    "majority_baseline": "majority baseline",
    "questions_without_answer": "questions without an answer",
    "repeated": "repeated rows",
    "reversed": "pairs in both orders",
    "conflicting": "pairs with conflicting labels",
    "overlap": "overlap with",
}


def print_metrics(result: "Evaluation", as_json: bool) -> None:
    """Print the metrics overall and for each group, as a table or as JSON."""
    data, task, pairs, rows = result.data, result.task, result.pairs, result.predictions
    for warning in task.warnings(pairs, rows):
        note(warning)
    if as_json:
        print(json.dumps(result.metrics))
        return
    metrics, groups = task.metrics(pairs, rows), task.metrics_by_group(pairs, rows) if data.group_name else {}
    print(printable(f"{data.name}{' (synthetic)' if data.synthetic else ''}, {result.split}, {len(pairs):,} pairs"))
    lines = [[group, *scores.values()] for group, scores in [*groups.items(), ("all", metrics)]]
    print(table([data.group_name or "", *metrics], lines))


def doctor_table(report: dict[str, Any]) -> str:
    found = {name: value or "none" for name, value in report.items() if name not in ("problems", "ready")}
    lines = [[name if n == 0 else "", line] for name in found for n, line in enumerate(found[name].splitlines())]
    return table(["check", "result"], lines)


def data_summary(summary: dict[str, Any]) -> str:
    title = f"{summary['name']}{' (synthetic)' if summary['synthetic'] else ''}: {summary['task']}"
    title += f", positive label {summary['positive']!r}" if "positive" in summary else ""
    title += f", selected on dev {summary['selected_on']}{'. Partial data.' if summary['partial'] else ''}"
    rows: dict[str, dict[str, dict[str, Any]]] = {}
    for split, facts in summary["splits"].items():
        for fact, value in facts.items():
            for name, number in _flat(_TITLES.get(fact, fact), value).items():
                rows.setdefault(fact, {}).setdefault(name, {})[split] = number
    body = [
        [name, *(numbers.get(split) for split in summary["splits"])]
        for lines in rows.values()
        for name, numbers in lines.items()
    ]
    return f"{printable(title)}\n\n{table(['', *summary['splits']], body)}"


def _flat(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {name: value}
    parts = (_flat(f"{name}: {key if name == 'label' else key.replace('_', ' ')}", x) for key, x in value.items())
    return {key: number for part in parts for key, number in part.items()}
