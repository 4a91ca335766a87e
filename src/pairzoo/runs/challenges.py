"""This module keeps a run's predictions for the challenge sets in its folder, where `pairzoo compare` finds them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..files import write_json
from ..records import Pair, Prediction
from ..tasks.entailment import Entailment
from . import FORMAT, Run


@dataclass
class ChallengeResult:
    """A run's predicted labels for the whole of one challenge set, with the gold labels and slices but no texts."""

    name: str
    task: Entailment
    data_fingerprint: str
    pairs: Sequence[Pair]
    predictions: Sequence[Prediction]

    def save(self, run: Run) -> Path:
        """Write the result into the run's folder, replacing an earlier one for this set, and return the file."""
        file = _folder(run) / f"{self.name}.json"
        file.parent.mkdir(exist_ok=True)
        rows = [[x.id, x.label, x.group, row["label"]] for x, row in zip(self.pairs, self.predictions, strict=True)]
        stored = {"labels": self.task.labels, "reports_correlation": self.task.reports_correlation, "rows": rows}
        write_json(file, {"format": FORMAT, "data_fingerprint": self.data_fingerprint, **stored}, indent=None)
        return file


def challenge_results(run: Run) -> list[ChallengeResult]:
    """Return the results that are kept in a run's folder, sorted by name.

    Raises:
        UserError: One of their files is damaged.
    """
    results = []
    for file in sorted(_folder(run).glob("[!.]*.json")):
        stored = run.read(file)
        try:
            task = Entailment(tuple(stored["labels"]), reports_correlation=stored["reports_correlation"])
            pairs = [Pair(id_, "", "", label, group) for id_, label, group, _ in stored["rows"]]
            predictions = [{"id": id_, "label": label} for id_, _, _, label in stored["rows"]]
            task.metrics(pairs, predictions)  # fails on a label that the task lacks
            results.append(ChallengeResult(file.stem, task, stored["data_fingerprint"], pairs, predictions))
        except (LookupError, TypeError, ValueError) as error:
            raise run.damaged(file, error) from error
    return results


def _folder(run: Run) -> Path:
    return run.path / "challenges"
