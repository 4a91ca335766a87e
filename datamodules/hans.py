"""HANS (McCoy et al., 2019), for testing only: entailment pairs on which three overlap heuristics fail."""

from collections.abc import Iterator

from pairzoo import Download, Row
from pairzoo.data.benchmark import ChallengeSet
from pairzoo.tasks.entailment import TWO_WAY, Entailment

_FILE = "heuristics_evaluation_set.txt"
_REPOSITORY = "https://raw.githubusercontent.com/tommccoy1/hans/7299f6f657089ce06a0f98e7e81f8d0f5b7741ce"
_CHECKSUM = "sha256:c55b62feef9913070e88f38938dc2492018c945ac81f70139346472494124e79"


class Hans(ChallengeSet):
    """This challenge set has six slices, one for each heuristic and gold label, such as `subsequence/entailment`."""

    name = "hans"
    terms = "MIT. Cite McCoy, Pavlick and Linzen (2019)."
    task = Entailment(TWO_WAY)
    files = {"test": [_FILE]}
    sizes = {"test": [30_000]}
    downloads = [Download(f"{_REPOSITORY}/{_FILE}", _CHECKSUM, [_FILE])]

    def read_rows(self, file: str) -> Iterator[Row]:
        columns = ["sentence1", "sentence2", "gold_label", "pairID", "heuristic"]
        for source, line, (a, b, label, id_, heuristic) in self.named_fields(file, columns):
            yield Row(source, line, a, b, label, id_, f"{heuristic}/{label}")
