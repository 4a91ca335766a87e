"""Breaking NLI (Glockner et al., 2018), for testing only: SNLI premises in which one word is replaced."""

from collections.abc import Iterator

from pairzoo import Download, Row
from pairzoo.data.benchmark import ChallengeSet
from pairzoo.tasks.entailment import THREE_WAY, Entailment

_REPOSITORY = "https://raw.githubusercontent.com/BIU-NLP/Breaking_NLI/8a7658c1ce6b732f4e8af3b06560f1a13b8b18b0"
_CHECKSUM = "sha256:b209e8d4ab15bcd8a5fc76be1c70452e4e253a92eaccb1c66c0b1b973e445371"


class BreakingNli(ChallengeSet):
    """This challenge set tests word knowledge and not syntax. It has a slice for each kind of replaced word."""

    name = "breaking-nli"
    terms = "CC BY-SA 4.0. Cite Glockner, Shwartz and Goldberg (2018)."
    task = Entailment(THREE_WAY)
    files = {"test": ["dataset.jsonl"]}
    sizes = {"test": [8193]}
    downloads = [Download(f"{_REPOSITORY}/breaking_nli_dataset.zip", _CHECKSUM)]

    def read_rows(self, file: str) -> Iterator[Row]:
        columns = ["sentence1", "sentence2", "gold_label", "pairID", "category"]
        for source, line, (a, b, label, id_, category) in self.named_fields(file, columns):
            yield Row(source, line, a, b, label, id_, category)
