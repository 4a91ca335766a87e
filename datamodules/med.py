"""MED (Yanaka et al., 2019), for testing only: entailment pairs that need monotonicity reasoning."""

from collections.abc import Iterator

from pairzoo import Download, Row
from pairzoo.data.benchmark import ChallengeSet
from pairzoo.tasks.entailment import Entailment

_REPOSITORY = "https://raw.githubusercontent.com/verypluming/MED/860ba36ce95ecba9f1ebe348d3d8cf1b3cba435a"
_CHECKSUM = "sha256:644d4ffc16fffabb42ab3b7b087074794cefe4c434c7f852b998f209f295d74a"
_DIRECTIONS = ("upward_monotone", "downward_monotone", "non_monotone")


class Med(ChallengeSet):
    """This challenge set has a slice for each direction of inference. Its `neutral` means any non-entailment."""

    name = "med"
    terms = "CC BY-SA 4.0; rows from linguistics publications remain their authors'. Cite Yanaka et al. (2019)."
    task = Entailment(("neutral", "entailment"))
    files = {"test": ["MED.tsv"]}
    sizes = {"test": [5382]}
    downloads = [Download(f"{_REPOSITORY}/MED.tsv", _CHECKSUM, ["MED.tsv"])]

    def read_rows(self, file: str) -> Iterator[Row]:
        columns = ["sentence1", "sentence2", "gold_label", "index", "genre"]
        for source, line, (a, b, label, id_, tags) in self.named_fields(file, columns):
            yield Row(source, line, a, b, label, id_, ";".join(x for x in _DIRECTIONS if x in tags.split(":")))
