"""This module holds `Predictor`, which applies a trained matcher to raw text."""

import itertools
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import UserError, require, require_count
from ..features.packed import PackedPairs, scoring_batches
from ..output.console import silenced
from ..parsing import Parse, Parser
from ..parsing.parse import require_trees
from ..reading.sentences import clean
from ..records import Prediction
from ..runs import Run, RunRecord
from ..runs.config import Options, read_config
from ..tasks import Classification, Task
from ..tasks.labels import standard_names
from .inputs import frame_pairs, is_list

if TYPE_CHECKING:
    from ..data.batch import PairBatch
    from ..explaining.explanation import Explanation
    from ..matcher import Matcher

Probabilities = Any
"""An array [pairs, outputs]: a torch tensor, or a NumPy array for an export."""

_TEXTS_PER_BATCH = 64
_BLOCK = 2000  # the number of pairs that are held in memory at once and sorted into batches of similar length
_GIVE_PAIRS = (
    'Give a list of pairs, as in predict([("A man plays.", "Someone plays.")]). '
    "For two lists or two columns, call predict(zip(firsts, seconds))."
)


class Predictor:
    """A trained matcher that takes raw text. `pairzoo.load` returns one.

    It prints nothing, several threads can share it, and it can be pickled.

    Attributes:
        run: The run that it was loaded from, or None for an export or a model from the Hub.
        matcher: The torch module or, for an export, its ONNX model.
        parser: The parser that is applied to the texts.
        symmetric: Whether predictions average over both orders of the two texts by default.
        task: The run's task, with its labels and its threshold.
    """

    def __init__(self, run: Run | None, matcher: "Matcher", parser: Parser, symmetric: bool = False) -> None:
        self.run, self.matcher, self.parser, self.symmetric = run, matcher, parser, symmetric
        self.task = matcher.schema.task
        self._tokenizer_lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        from ..options.catalog import DefiningFile

        state = {name: value for name, value in vars(self).items() if name != "_tokenizer_lock"}
        return {"_file": DefiningFile(type(self.matcher))} | state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _tokenizer_lock=threading.Lock())
        vars(self).pop("_file", None)

    @property
    def record(self) -> RunRecord | None:
        """The scores and the origin of the trained matcher, or None for a model from the Hub."""
        return self.run.record if self.run else None

    @property
    def encoder_name(self) -> str | None:
        """The name of the pretrained model or the vectors that the matcher was built on, if any."""
        if record := self.record:
            return record.encoder
        return self.matcher.word_encoder.name if self.matcher.word_encoder else None

    @property
    def title(self) -> str:
        """A few words that name the model, such as "isg trained on sick"."""
        if not (record := self.record):
            return self.encoder_name or type(self.matcher).__name__
        return f"{record.model} trained on {record.data}{' (synthetic)' if record.synthetic else ''}"

    @property
    def options(self) -> Options:
        """The options that the run was trained with. A model from the Hub has none."""
        return read_config(self.run.config_file) if self.run else {}

    @property
    def can_encode(self) -> bool:
        """Whether `encode` works, as it does for a bi-encoder."""
        return hasattr(self.matcher, "encode")

    def encode(self, texts: Iterable[str], batch_size: int | None = None) -> np.ndarray:
        """Return a unit-length embedding for each text, as an array [texts, width]. Their dot product is the cosine.

        A text is truncated as it is in `predict`.

        Raises:
            UserError: The matcher is no bi-encoder, or a text is empty or is not a string.
        """
        require(self.can_encode, f"{self.title} reads both texts together, so it has no embeddings. A bi-encoder has.")
        require(is_list(texts), 'Give a list of texts, as in encode(["A man plays."]).')
        require_count("batch_size", batch_size)
        cleaned = []
        for index, text in enumerate(texts):
            cleaned.append(clean(text) if isinstance(text, str) else "")
            require(bool(cleaned[-1]), f"Text {index} is {text!r:.40}, which cannot be embedded. Give a text.")
        distinct = list(dict.fromkeys(cleaned))
        embeddings = self._encoded(self.matcher.encode, self._words(distinct), batch_size)
        places = {text: place for place, text in enumerate(distinct)}
        return embeddings[[places[text] for text in cleaned]]

    def vectors(
        self, texts: Sequence[str], batch_size: int | None, parses: dict[str, bytes]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the matcher's own vectors for cleaned texts, and an array that says whether each was truncated.

        They are not scaled to unit length if the matcher can `compare` them. `parses` is as in `probabilities`.
        """
        require_count("batch_size", batch_size)
        is_cut = self._parsed([(text, text) for text in texts], self.matcher.reads_syntax, parses).is_cut
        encode = getattr(self.matcher, "embed", self.matcher.encode)
        return self._encoded(encode, [parses[text] for text in texts], batch_size), is_cut

    def compared(self, u: np.ndarray, v: np.ndarray) -> Probabilities:
        """Return the probabilities for pairs of `vectors`, if the matcher can `compare` them."""
        onward = self._compared(u, v)
        return (onward + self._compared(v, u)) / 2 if self.symmetric else onward

    def predict(
        self,
        pairs: Iterable[Any],
        batch_size: int | None = None,
        *,
        threshold: float | None = None,
        symmetric: bool | None = None,
        columns: str | Sequence[str] | Mapping[str, str] | None = None,
    ) -> list[Prediction]:
        """Return a prediction for each pair, in order.

        Args:
            pairs: Tuples of two texts, dicts with the keys `a` and `b`, or a pandas DataFrame.
            batch_size: The number of pairs in a batch. By default it depends on the length of the texts.
            threshold: A decision threshold for a binary task, to use instead of the run's.
            symmetric: Whether to average over both orders of the two texts. None uses the predictor's setting.
            columns: The names of a DataFrame's two text columns, if they are neither usual nor those of training.

        Returns:
            A dict for each pair, with `label` and `probabilities` in classification, and with `score` otherwise. It
            also has `cut` if a text was truncated. A pair that cannot be scored, such as one with an empty text, gives
            a dict with only the key `error`.

        Raises:
            UserError: `pairs` is not one list of pairs, or `batch_size` or `threshold` is invalid.
        """
        return list(self.stream(pairs, batch_size, threshold=threshold, symmetric=symmetric, columns=columns))

    def stream(
        self,
        pairs: Iterable[Any],
        batch_size: int | None = None,
        *,
        threshold: float | None = None,
        symmetric: bool | None = None,
        columns: str | Sequence[str] | Mapping[str, str] | None = None,
    ) -> Iterator[Prediction]:
        """Yield a prediction for each pair, in order. The arguments and the dicts are those of `predict`.

        It reads `pairs` in blocks, so its memory use is bounded however many pairs there are.
        """
        if hasattr(pairs, "itertuples"):
            pairs = frame_pairs(pairs, columns, self.options.get("data.columns"))
        else:
            require(columns is None, "columns= is for a DataFrame. Leave it out.")
        require(is_list(pairs) and not isinstance(batch_size, Iterable), _GIVE_PAIRS)
        require_count("batch_size", batch_size)
        task, remaining = self.task_at(threshold), iter(pairs)
        while block := [_texts(pair) for pair in itertools.islice(remaining, _BLOCK)]:
            usable = [texts for texts in block if not isinstance(texts, UserError)]
            probabilities, is_cut = self.probabilities(usable, batch_size, symmetric)
            rows = zip(task.decode(probabilities), is_cut, strict=True)
            answers = (row | {"cut": True} if cut else row for row, cut in rows)
            yield from ({"error": str(texts)} if isinstance(texts, UserError) else next(answers) for texts in block)

    def rank(self, question: str, candidates: Iterable[str], *, label: str | None = None) -> list[Prediction]:
        """Score each candidate against the question, and return the candidates from best to worst.

        Args:
            question: The first text of every pair.
            candidates: The second texts.
            label: The label by whose probability a classifier ranks. It defaults to the task's positive label, or else
                to `entailment`. Other tasks ignore it.

        Returns:
            A dict for each candidate, with its `index` in `candidates`, its `text`, its `score`, and the keys from
            `predict`. A candidate that cannot be scored has the score None, and comes last.

        Raises:
            UserError: `candidates` is not a list of texts, or the classifier has no such label.
        """
        require(
            is_list(candidates),
            f"Give the candidates as a list of texts, not as a {type(candidates).__name__}. For a dict, call "
            'rank(question, list(candidates.values())), and for a table, rank(question, table["text"]).',
        )
        texts, label = list(candidates), self.ranking_label(label)
        rows = [
            {"index": index, "text": text, "score": row.get("probabilities", {}).get(label), **row}
            for index, (text, row) in enumerate(zip(texts, self.predict((question, x) for x in texts), strict=True))
        ]
        return sorted(rows, key=lambda row: np.inf if row["score"] is None else -row["score"])

    def explain(self, a: str, b: str) -> "Explanation":
        """Return the prediction and the word alignment for `(a, b)`, in that order. This ignores `symmetric`.

        If the matcher aligns no words, the explanation has the effect of leaving out each word instead.

        Raises:
            UserError: A text cannot be scored.
        """
        import torch

        from ..explaining.explanation import Explanation
        from .scoring import exact_output

        texts = _texts((a, b))
        if isinstance(texts, UserError):
            raise texts
        dataset = self._parsed([texts], with_syntax=True)  # the figure shows trees even if the matcher reads none
        with torch.inference_mode():
            output = exact_output(self.matcher, self._batch(dataset, [0]))

        is_cut = bool(dataset.is_cut[0])
        return Explanation.of(self.title, self.matcher.schema, dataset.parses(0), output, is_cut, self.of_parses)

    def task_at(self, threshold: float | None) -> Task:
        """Return the run's task with another decision threshold, or unchanged if `threshold` is None.

        Raises:
            UserError: The task is not binary, or the threshold is not between 0 and 1.
        """
        if threshold is None:
            return self.task
        if not isinstance(self.task, Classification) or self.task.positive is None:
            raise UserError(f"--threshold is for two labels, but this run's task is {self.task.described()}.")
        require(
            isinstance(threshold, Real) and 0 <= float(threshold) <= 1,
            f"--threshold is a probability: give a number from 0 to 1, not {threshold!r}.",
        )
        return replace(self.task, threshold=float(threshold))

    def ranking_label(self, label: str | None) -> str | None:
        """Return the label by whose probability to rank, as `rank` describes it, or None if the task has none."""
        if not isinstance(self.task, Classification):
            return None
        entailment = dict(zip(standard_names(self.task.labels), self.task.labels, strict=True)).get("entailment", "")
        label = (self.task.positive or entailment) if label in (None, "") else str(label)
        require(
            label in self.task.labels,
            f"Say which label to rank by: --label, or label= one of {', '.join(self.task.labels)}.",
        )
        return label

    def probabilities(
        self,
        pairs: Sequence[tuple[str, str]],
        batch_size: int | None = None,
        symmetric: bool | None = None,
        parses: dict[str, bytes] | None = None,
    ) -> tuple[Probabilities, np.ndarray]:
        """Return the probabilities [pairs, outputs], and an array that says whether each pair was truncated.

        Unlike `predict`, this does not check or normalise the texts. They must already have passed through `clean`.
        `parses` keeps the parse of each text from one call to the next, so that none is parsed twice.
        """
        require_count("batch_size", batch_size)
        if not pairs:
            return self._no_probabilities(), np.zeros(0, dtype=bool)
        orders = 2 if (self.symmetric if symmetric is None else symmetric) else 1
        if orders == 2:  # sort each pair, so that (a, b) and (b, a) give identical batches
            pairs = [(min(pair), max(pair)) for pair in pairs] + [(max(pair), min(pair)) for pair in pairs]
        dataset = self._parsed(pairs, self.matcher.reads_syntax, parses)
        count = len(pairs) // orders
        return self._scored(dataset, batch_size).reshape(orders, count, -1).mean(0), dataset.is_cut[:count]

    def of_parses(self, packed: Sequence[tuple[bytes, bytes]], batch_size: int | None = None) -> Probabilities:
        """Return the probabilities for pairs of packed parses, each in its given order."""
        return self._scored(self._packed(packed), batch_size)

    def _parsed(
        self, pairs: Sequence[tuple[str, str]], with_syntax: bool, parses: dict[str, bytes] | None = None
    ) -> PackedPairs:
        parses = {} if parses is None else parses
        self._add_parses(pairs, with_syntax, parses)
        return self._packed([(parses[a], parses[b]) for a, b in pairs])

    def _add_parses(self, pairs: Sequence[tuple[str, str]], with_syntax: bool, parses: dict[str, bytes]) -> None:
        if texts := list(dict.fromkeys(text for pair in pairs for text in pair if text not in parses)):
            with silenced():
                parses.update(zip(texts, (self.parser.parse if with_syntax else self._words)(texts), strict=True))
            if with_syntax and self.parser.fingerprint.startswith("conllu-") and self.matcher.needs_trees:
                require_trees({text: parses[text] for text in texts}, "--parses")

    def _packed(self, packed: Sequence[tuple[bytes, bytes]]) -> PackedPairs:
        with self._tokenizer_lock:
            return PackedPairs(packed, self.matcher.featurizer, self.matcher.schema.max_words)

    def _words(self, texts: Sequence[str]) -> list[bytes]:
        return getattr(self.parser, "words_only", self.parser.parse)(texts)

    def _encoded(self, encode: Any, parses: Sequence[bytes], batch_size: int | None) -> np.ndarray:
        texts = [" ".join(Parse.packed_words(parse)[: self.matcher.schema.max_words]) for parse in parses]
        with self._tokenizer_lock:
            return np.asarray(encode(texts, batch_size or _TEXTS_PER_BATCH))

    # The methods below run torch, which is imported late because `ExportedPredictor` replaces them.

    def _scored(self, pairs: PackedPairs, batch_size: int | None) -> Probabilities:
        from .scoring import score

        batches = (self._batch(pairs, rows) for rows in scoring_batches(pairs.lengths, batch_size=batch_size))
        return score(self.matcher, batches).probabilities

    def _batch(self, pairs: PackedPairs, rows: list[int]) -> "PairBatch":
        from ..data.batch import PairBatch

        with self._tokenizer_lock:
            return PairBatch.of_rows(pairs, rows)

    def _compared(self, u: np.ndarray, v: np.ndarray) -> Probabilities:
        import torch

        with torch.inference_mode():
            vectors = (torch.from_numpy(x).to(self.matcher.device) for x in (u, v))
            return self.matcher.compare(*vectors).probabilities.cpu()  # type: ignore[operator]

    def _no_probabilities(self) -> Probabilities:
        import torch

        return torch.zeros(0, self.task.outputs)


def _texts(pair: Any) -> tuple[str, str] | UserError:
    """Return the two cleaned texts of a pair, or a `UserError` that says why this pair cannot be scored.

    A bad text affects only its own row, so its error is returned. An item that is not a pair at all means that the call
    is wrong, so that error is raised.
    """
    if isinstance(pair, UserError):
        return pair
    if isinstance(pair, Mapping) and {"a", "b"} <= pair.keys():
        pair = pair["a"], pair["b"]
    if not is_list(pair) or isinstance(pair, set | frozenset) or not hasattr(pair, "__len__") or len(pair) != 2:
        raise UserError(f"{pair!r:.60} is not a pair. {_GIVE_PAIRS}")
    texts = []
    for side, text in zip(("first", "second"), pair, strict=True):
        if not isinstance(text, str):
            return UserError(f"the {side} text is {text!r:.40}, not a string")
        try:
            texts.append(clean(text))
        except UserError as error:
            return error
        if not texts[-1]:
            return UserError(f"the {side} text is empty")
    return texts[0], texts[1]
