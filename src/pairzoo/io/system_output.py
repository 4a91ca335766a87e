"""Read any system's output for a split, and convert it to predictions that a task can score."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from ..errors import UserError, require
from ..output.console import note
from ..records import Prediction, Split
from ..tasks import Task
from .formats import json_value
from .text_file import Line, TextFile

_Matches = list[tuple[int, Prediction]]
"""The predictions of a file, each with the index of its pair."""


def read_predictions(path: Path, split: Split, scored_as: Sequence[int], task: Task) -> list[Prediction]:
    """Return a prediction for each scored pair of a split, from a file that has one per line.

    A line is a JSON object, a score, a label, an id and a prediction, or a line of a submission to PIT-2015, STS or
    TREC. Lines with ids are matched by those, and others by their order. The file may have a header, and may cover
    rows that are not scored. If it gives a pair's copies different scores, the highest counts.

    Args:
        path: The file.
        split: The split, with its repeated rows.
        scored_as: For each of its pairs, the index of the pair that is scored in its place, which is usually its own.
        task: The task that interprets the lines.

    Raises:
        UserError: If a line is invalid, or if the number of lines or their ids do not match the split.
    """
    lines = [(number, line.strip()) for number, line in TextFile(path).lines() if line.strip()]
    if lines and lines[0][1].lower() in ("score", "label", "prediction"):
        del lines[0]
    rows = []
    for number, id_, line in _table_of_ids(lines, split, scored_as) or [(n, None, line) for n, line in lines]:
        given = json_value(line, path, number) if line.startswith("{") else task.read_line(line)
        try:
            place = {"id": given.get("id", id_), "group": given.get("group"), "line": number}
            rows.append(task.checked_prediction(given) | place)
        except UserError as error:
            raise UserError(f"{path}, line {number}: {error}") from None
    has_ids = rows and all(row["id"] is not None for row in rows)
    chosen = {}
    found = (_by_id if has_ids else _by_line)(rows, split, scored_as, path)
    for index, row in sorted(found, key=lambda entry: _answer(entry[1])):
        chosen[scored_as[index]] = {key: value for key, value in row.items() if key != "group"}
    return _decided([chosen[index] for index in sorted(chosen)], task)


def _answer(row: Prediction) -> tuple[list[float], str]:
    return [row["score"]] if "score" in row else list(row.get("probabilities", {}).values()), row.get("label", "")


def _table_of_ids(lines: list[Line], split: Split, scored_as: Sequence[int]) -> list[tuple[int, str | None, str]]:
    """Return each line's number, id and prediction if the first of two columns names every pair, and else nothing."""
    for separator in (r"[,;\t]", r"\s"):
        fields = [(number, re.split(separator, line.rstrip(",;"), maxsplit=1)) for number, line in lines]
        if len(lines) > 1 and all(len(cells) == 2 for _, cells in fields):
            rows = [(number, id_.strip('" '), rest.strip('" ')) for number, (id_, rest) in fields]
            ids = {id_ for _, id_, _ in rows}
            if {x for x, pair in zip(scored_as, split.pairs, strict=True) if pair.id in ids} == set(scored_as):
                has_header = all(pair.id != rows[0][1] for pair in split.pairs)
                return [*rows[has_header:]]
    return []


def _by_line(rows: list[Prediction], split: Split, scored_as: Sequence[int], path: Path) -> _Matches:
    """Match a file that has a line for each scored pair, for each pair, or for each row of the split's file."""
    scored, dropped = sorted(set(scored_as)), set(split.dropped_places)
    if len(rows) == len(split.pairs) + len(dropped):
        rows = [row for place, row in enumerate(rows) if place not in dropped]
    require(
        len(rows) in (len(scored), len(split.pairs)),
        f"{path} has {len(rows):,} predictions, but the split has {len(scored):,} pairs. "
        "Give one per line, in the order of `pairzoo data D --dump test`, with the same --data options.",
    )
    return list(zip(scored, rows, strict=True) if len(rows) == len(scored) else enumerate(rows))


def _by_id(rows: list[Prediction], split: Split, scored_as: Sequence[int], path: Path) -> _Matches:
    """Match the lines under the first of `_namings` that fits. If none does, report the nearest one's fault."""
    faults = []
    for theirs, ours in _namings(rows, split):
        owners: dict[Hashable, set[int]] = {}
        for name, index in zip(ours, scored_as, strict=True):
            owners.setdefault(name, set()).add(index)
        if theirs in (ours, [ours[index] for index in sorted(set(scored_as))]):  # then ids need not be distinct
            return _by_line(rows, split, scored_as, path)
        named = list(zip(theirs, rows, strict=True))
        found = [(index, row) for name, row in named for index in owners.get(name, ())]
        unknown = {name: row for name, row in reversed(named) if name not in owners}
        answers = {name: _answer(row) for name, row in reversed(named)}
        if len(unknown) > len(split.dropped_places):
            row, fault = min(unknown.values(), key=lambda row: row["line"]), "is not in the split"
        elif unclear := [row for name, row in named if len(owners.get(name, ())) > 1]:
            row, fault = unclear[0], "belongs to several pairs, so keep the order of --dump test"
        elif twice := [row for name, row in named if _answer(row) != answers[name]]:
            row, fault = twice[0], "has another prediction on an earlier line"
        elif missing := set(scored_as) - {index for index, _ in found}:
            id_ = split.pairs[min(missing)].id
            faults.append((len(unknown), f"{path} has no prediction for {len(missing):,} pair(s), such as {id_!r}."))
            continue
        else:
            return found
        faults.append((len(unknown), f"{path}, line {row['line']}: the id {row['id']!r} {fault}."))
    raise UserError(f"{min(faults, key=lambda fault: fault[0])[1]} `pairzoo data D --dump test` lists the ids.")


def _namings(rows: list[Prediction], split: Split) -> Iterator[tuple[list[Hashable], list[Hashable]]]:
    """Yield the names of the lines and those of the pairs, for each way in which files name a pair."""
    pairs, groups = split.pairs, {pair.group for pair in split.pairs}
    if not any(row["group"] is not None and str(row["group"]) in groups for row in rows):
        yield [str(row["id"]) for row in rows], [pair.id for pair in pairs]
        return
    # TREC runs on WikiQA and TrecQA number the candidates from 0, within each question or through the whole file.
    counts, within = Counter[str | None](), []
    for pair in pairs:
        within.append(counts[pair.group])
        counts[pair.group] += 1
    theirs: list[Hashable] = [(str(row["group"]), str(row["id"])) for row in rows]
    for ids in ([pair.id for pair in pairs], within, split.places or range(len(pairs))):
        yield theirs, [(str(pair.group), str(id_)) for pair, id_ in zip(pairs, ids, strict=True)]


def _decided(rows: list[Prediction], task: Task) -> list[Prediction]:
    """Add a label to each classification prediction that has only a score.

    The threshold is 0.5 if all scores lie between 0 and 1, and 0 otherwise.
    """
    if not task.classes or all("label" in row for row in rows):
        return rows
    scores = [row["probabilities"][task.positive] for row in rows if "probabilities" in row]
    threshold = 0.5 if min(scores) >= 0 and max(scores) <= 1 else 0
    note(f"For accuracy and f1, a score of {threshold} or more counts as {task.positive!r}.")
    return [
        row if "label" in row else row | {"label": task.classes[row["probabilities"][task.positive] >= threshold]}
        for row in rows
    ]
