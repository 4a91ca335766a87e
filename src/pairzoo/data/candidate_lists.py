"""Group training pairs into lists for the ranking loss, which compares a right answer with wrong ones in one batch."""

from collections.abc import Sequence

import numpy as np

from ..errors import require
from ..records import Pair
from ..tasks.task import rows_by_group


class CandidateLists:
    """This class builds one list of row indices for each right answer in a training split.

    A list holds the right answer, followed by `negatives` wrong answers to the same question. A question without both a
    right and a wrong answer gives no list, and `unused` counts the pairs of such questions.
    """

    def __init__(self, pairs: Sequence[Pair], negatives: int) -> None:
        self.size = 1 + negatives
        self.contents = f"a right answer and {negatives} wrong one{'s' if negatives > 1 else ''}"
        self.rivals: dict[int, list[int]] = {}
        self.unused = 0
        for rows in rows_by_group(pairs).values():
            right, wrong = ([row for row in rows if bool(pairs[row].label) == kind] for kind in (True, False))
            if right and wrong:
                self.rivals |= dict.fromkeys(right, wrong)
            else:
                self.unused += len(rows)
        require(
            bool(self.rivals),
            "No training question has both a right and a wrong answer. Add some, or set --data.ranking_negatives 0.",
        )

    def __len__(self) -> int:
        return len(self.rivals)

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """Sample the wrong answers, and return row indices of the shape [lists, 1 + negatives].

        A list repeats a wrong answer only if its question has fewer than `negatives` of them.
        """
        negatives = self.size - 1
        lists = [
            [right, *np.resize(random.permutation(wrong), negatives).tolist()] for right, wrong in self.rivals.items()
        ]
        return np.array(lists)
