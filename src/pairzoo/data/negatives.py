"""Turn questions with right answers into a ranking task, by sampling wrong answers from the other questions.

The seed is fixed and independent of the run's seed, so every run sees the same candidates.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from ..errors import require
from ..output.console import note
from ..records import Pair, Split
from ..tasks.task import rows_by_group

Sampling = Literal["random", "nearest"]

_SEED = 20160612
_CELLS = 2**22  # the number of similarities that are held in memory at once


class NegativeSampler:
    """This class adds `count` wrong answers to each question of a split, drawn from that split's own answers.

    `known` holds the right pairs of all splits. An answer that is right for a question in any of them is never sampled
    for it, and neither is the question itself. Texts are compared without regard to case.
    """

    def __init__(self, known: Iterable[Pair], count: int, sampling: Sampling) -> None:
        self.count, self.sampling = count, sampling
        self.barred: dict[str, set[str]] = defaultdict(set)
        for pair in known:
            self.barred[pair.a.casefold()] |= {pair.a.casefold(), pair.b.casefold()}

    def added_to(self, split: Split, name: str) -> Split:
        """Return the split with each question's wrong answers after its right ones.

        Raises:
            UserError: If the split has pairs, but no wrong answer for any question.
        """
        question_rows = list(rows_by_group(split.pairs).values())
        questions = [[split.pairs[row] for row in rows] for rows in question_rows]
        pool = {pair.b.casefold(): pair.b for pair in split.pairs}
        answers, places = list(pool.values()), {key: place for place, key in enumerate(pool)}
        barred = [{places[x] for x in self.barred[right[0].a.casefold()] if x in places} for right in questions]
        counts = [min(self.count, len(answers) - len(own)) for own in barred]
        require(
            any(counts) or not questions,
            f"The {name} split has {len(questions):,} question(s), and no answer that is wrong for one of them. "
            "--data.sample_negatives draws from a split's own answers, so add more questions.",
        )
        if short := sum(count < self.count for count in counts):
            note(f"{name} has few answers, so {short:,} question(s) get fewer than {self.count:,} wrong ones.")
        random, pairs = np.random.RandomState(_SEED), []  # the same in every NumPy version
        similarities = _similarities([right[0].a for right in questions], answers)
        for right, own, count in zip(questions, barred, counts, strict=True):
            if self.sampling == "nearest":
                scores = next(similarities) + 1e-9 * random.random_sample(len(answers))  # breaks ties at random
                scores[list(own)] = -1
                wrong = sorted(np.argpartition(-scores, count - 1)[:count].tolist())
            else:
                wrong = []
                while len(wrong) < count:
                    if (place := random.randint(len(answers))) not in own:
                        wrong.append(place)
                        own.add(place)
            first = right[0]
            pairs += right
            pairs += [first._replace(id=f"{first.id}-wrong{n}", b=answers[x], label=0) for n, x in enumerate(wrong, 1)]
        # A wrong answer has no row of its own, so it takes that of its question.
        sources = (row for rows, count in zip(question_rows, counts, strict=True) for row in rows + rows[:1] * count)
        return replace(split, pairs=pairs, places=split.part(sources).places)


def _similarities(questions: Sequence[str], answers: Sequence[str]) -> Iterator[np.ndarray]:
    """Yield each question's similarity to all answers, as the TF-IDF cosine of their words."""
    from scipy.sparse import csr_array, diags_array

    vocabulary: dict[str, int] = {}
    cells = [
        (row, vocabulary.setdefault(word, len(vocabulary)))
        for row, text in enumerate([*questions, *answers])
        for word in dict.fromkeys(re.findall(r"\w+", text.casefold()) or [text])
    ]
    rows, words = np.transpose(cells)
    weights = csr_array((np.log((len(questions) + len(answers) + 1) / np.bincount(words))[words], (rows, words)))
    weights = diags_array(weights.power(2).sum(1) ** -0.5) @ weights
    asked, offered, step = weights[: len(questions)], weights[len(questions) :].T.tocsr(), 1 + _CELLS // len(answers)
    for start in range(0, len(questions), step):
        yield from (asked[start : start + step] @ offered).toarray()
