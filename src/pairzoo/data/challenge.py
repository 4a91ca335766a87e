"""Define the base class of the challenge sets."""

from ..errors import UserError
from .benchmark import Benchmark


class ChallengeSet(Benchmark):
    """A `ChallengeSet` is a benchmark that has only a test split, and scores runs that were trained on other data.

    Its task is `Entailment`, and each row's `group` names the published slices that the row belongs to.
    """

    split_names = ("test",)
    group_name = "slice"

    def check_trainable(self, ranks: int = 1) -> None:
        raise UserError(
            f"{self.name} is a challenge set, which has only test pairs. Train on entailment data such as snli, and "
            f"then run `pairzoo evaluate RUN --data {self.name}`."
        )

    def setup(self, stage: str) -> None:
        """Refuse a Lightning trainer, which would score a matcher without mapping its labels to this set's."""
        self.check_trainable()
