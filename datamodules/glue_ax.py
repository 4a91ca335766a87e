"""The GLUE diagnostic set (Wang et al., 2018), for testing only: entailment pairs tagged with linguistic phenomena."""

from collections.abc import Iterator

from pairzoo import Download, Row
from pairzoo.data.benchmark import ChallengeSet
from pairzoo.tasks.entailment import THREE_WAY, Entailment

_FILE = "diagnostic-full.tsv"
_CATEGORIES = ("Lexical Semantics", "Predicate-Argument Structure", "Logic", "Knowledge")


class GlueAx(ChallengeSet):
    """This challenge set has a slice for each category, such as `Logic`, and for each tag, such as `Logic/Negation`.

    A pair may be in several slices. The published metric is R3.
    """

    name = "glue-ax"
    terms = "No licence is stated. Cite Wang et al. (2018)."
    task = Entailment(THREE_WAY, reports_correlation=True)
    files = {"test": [_FILE]}
    sizes = {"test": [1104]}
    downloads = [Download(f"https://www.dropbox.com/s/ju7d95ifb072q9f/{_FILE}?dl=1", holds=[_FILE])]
    mirrors_first = True

    def read_rows(self, file: str) -> Iterator[Row]:
        columns = ["Premise", "Hypothesis", "Label", *_CATEGORIES]
        for source, line, (a, b, label, *cells) in self.named_fields(file, columns):
            tagged = {category: cell.split(";") for category, cell in zip(_CATEGORIES, cells, strict=True) if cell}
            slices = [*tagged, *(f"{category}/{tag}" for category, tags in tagged.items() for tag in tags)]
            yield Row(source, line, a, b, label, group=";".join(slices))
