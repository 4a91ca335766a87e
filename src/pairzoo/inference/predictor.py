"""This module holds `Predictor`, which applies a trained matcher to raw text."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import UserError, require, require_count
from ..io.cleaning import clean
from ..io.columns import ColumnChoice
from ..io.inputs import frame_pairs, is_list
from ..output.console import silenced
from ..records import Options, Prediction
from ..runs import Run, RunRecord
from ..runs.export import only_predicts
from ..runs.outputs import files_named_in
from ..tasks import Task
from ..tasks.thresholds import Threshold
from ..text.packed import PackedPairs, with_texts
from ..text.parse import Parser
from ..text.schema import Schema
from .backend import Backend
from .shortlists import unit_length

if TYPE_CHECKING:
    from ..matcher import Matcher
    from .explanation import Explanation

_PAIRS_PER_PARSER_CALL = 128
_BLOCK = 2000  # the number of pairs that are held in memory at once and sorted into batches of similar length
_GIVE_PAIRS = (
    'Give a list of pairs, as in predict([("A man plays.", "Someone plays.")]). '
    "For two lists or two columns, call predict(zip(firsts, seconds))."
)


@dataclass(frozen=True)
class Origin:
    """What is known of where a matcher came from. It is read once, when the matcher is loaded."""

    title: str
    """A few words that name the model, such as "isg trained on sick"."""
    encoder: str | None = None
    """The name of the pretrained model or the vectors that the matcher was built on."""
    record: RunRecord | None = None
    options: Options = field(default_factory=dict)
    """The options that it was trained with. A model from the Hub has none, and no record."""
    run: Run | None = None
    export: Path | None = None
    allows_changes: bool = False
    """Whether the parser or the vectors may differ from those of training."""
    folds: Sequence[Run] = ()
    """If it was loaded from the folder of a cross-validation, the runs of all folds. `run` is the first."""

    @property
    def columns(self) -> Any:
        """The `--data.columns` of training, with the text columns that were detected then."""
        given, detected = self.options.get("data.columns"), self.record and self.record.text_columns
        return {**ColumnChoice.of(given).given, **detected} if detected else given


class Predictor:
    """A trained matcher that takes raw text. `pairzoo.load` returns one.

    It prints nothing, several threads can share it, and it can be pickled.

    Attributes:
        backend: The engine that scores parsed pairs, with torch or with ONNX Runtime.
        parser: The parser that is applied to the texts.
        origin: Where the matcher came from.
        symmetric: Whether predictions average over both orders of the two texts by default.
        task: The run's task, with its labels and its threshold.
    """

    def __init__(self, backend: Backend, parser: Parser, origin: Origin, symmetric: bool = False) -> None:
        self.backend, self.parser, self.origin, self.symmetric = backend, parser, origin, symmetric
        self.task = backend.schema.task
        self._chosen: dict[tuple[str, bool], float | None] = {}  # the thresholds for targets, by target and symmetry

    @property
    def matcher(self) -> "Matcher | None":
        """The torch module, or None for an export."""
        return self.backend.matcher

    @property
    def schema(self) -> Schema:
        """The matcher's schema, with this predictor's `task`."""
        return replace(self.backend.schema, task=self.task)

    @property
    def run(self) -> Run | None:
        """The run that it was loaded from, or None for an export or a model from the Hub."""
        return self.origin.run

    @property
    def record(self) -> RunRecord | None:
        """The scores of the trained matcher and how they were obtained, or None for a model from the Hub."""
        return self.origin.record

    def predict(
        self,
        pairs: Iterable[Any],
        batch_size: int | None = None,
        *,
        threshold: Threshold | None = None,
        symmetric: bool | None = None,
        columns: str | Sequence[str] | Mapping[str, str] | None = None,
    ) -> list[Prediction]:
        """Return a prediction for each pair, in order.

        Args:
            pairs: Tuples of two texts, dicts with the keys `a` and `b`, or a pandas DataFrame.
            batch_size: The number of pairs in a batch. By default it depends on the length of the texts.
            threshold: A decision threshold for a binary task, to use instead of the run's. It may be a target such as
                `precision=0.9` or `recall=0.95`, for which a threshold is chosen on the run's validation pairs.
            symmetric: Whether to average over both orders of the two texts. None uses the predictor's setting.
            columns: The names of a DataFrame's two text columns, if they are neither usual nor those of training.

        Returns:
            A dict for each pair, with `label` and `probabilities` in classification, and with `score` otherwise. It
            also has `cut` if a text was truncated. A pair that cannot be scored, such as one with a text that is
            empty or mostly unknown to the encoder, gives a dict with only the key `error`.

        Raises:
            UserError: `pairs` is not one list of pairs, or `batch_size` or `threshold` is invalid.
        """
        return list(self.stream(pairs, batch_size, threshold=threshold, symmetric=symmetric, columns=columns))

    def stream(
        self,
        pairs: Iterable[Any],
        batch_size: int | None = None,
        *,
        threshold: Threshold | None = None,
        symmetric: bool | None = None,
        columns: str | Sequence[str] | Mapping[str, str] | None = None,
    ) -> Iterator[Prediction]:
        """Yield a prediction for each pair, in order. The arguments and the dicts are those of `predict`.

        It reads `pairs` in blocks, so its memory use is bounded however many pairs there are.
        """
        if hasattr(pairs, "itertuples"):
            pairs = frame_pairs(pairs, columns, self.origin.columns)
        else:
            require(columns is None, "columns= is for a DataFrame. Leave it out.")
        require(is_list(pairs) and not isinstance(batch_size, Iterable), _GIVE_PAIRS)
        require_count("batch_size", batch_size)
        task, remaining = self.task_at(threshold, symmetric), iter(pairs)
        while block := [self._readable(pair) for pair in itertools.islice(remaining, _BLOCK)]:
            usable = [texts for texts in block if not isinstance(texts, UserError)]
            answers = iter(decoded(task, *self.probabilities(usable, batch_size, symmetric)))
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
        texts, label = list(candidates), self.task.ranking_label(label)
        predictions = self.predict((question, text) for text in texts)
        return best_first(self.task, label, zip(itertools.count(), texts, predictions))

    def explain(self, a: str, b: str) -> "Explanation":
        """Return the prediction and the word alignment for `(a, b)`, in that order. This ignores `symmetric`.

        If the matcher aligns no words, the explanation has the effect of leaving out each word instead.

        Raises:
            UserError: A text cannot be scored.
        """
        self.require_matcher("explain a prediction")

        from .explanation import Explanation
        from .torch_backend import TorchBackend

        assert isinstance(self.backend, TorchBackend)
        texts = self._readable((a, b))
        if isinstance(texts, UserError):
            raise texts
        pair = self._parsed([texts], {}, with_syntax=True)  # the figure shows trees even if the matcher reads none
        output, is_cut = self.backend.output(pair), bool(pair.is_cut[0])
        result = Explanation.of(self.origin.title, self.backend.schema, pair.parses(0), output, is_cut, self.of_parses)
        result.inputs = list(files_named_in({"model.encoder": self.origin.encoder} | self.origin.options))
        return result

    def encode(self, texts: Iterable[str], batch_size: int | None = None) -> np.ndarray:
        """Return a unit-length embedding for each text, as an array [texts, width]. Their dot product is the cosine.

        A text is truncated as it is in `predict`.

        Raises:
            UserError: The matcher is no bi-encoder, or a text is empty, no string, or mostly unknown to the encoder.
        """
        require(
            self.backend.embeds,
            f"{self.origin.title} reads both texts together, so it has no embeddings. A bi-encoder has.",
        )
        require(is_list(texts), 'Give a list of texts, as in encode(["A man plays."]).')
        require_count("batch_size", batch_size)
        cleaned = []
        for index, text in enumerate(texts):
            cleaned.append(clean(text) if isinstance(text, str) else "")
            require(bool(cleaned[-1]), f"Text {index} is {text!r:.40}, which cannot be embedded. Give a text.")
            if error := self.backend.unreadable(cleaned[-1], f"text {index}"):
                raise error
        distinct = list(dict.fromkeys(cleaned))
        embeddings = unit_length(self.vectors(distinct, batch_size, {})[0])
        places = {text: place for place, text in enumerate(distinct)}
        return embeddings[[places[text] for text in cleaned]]

    def require_matcher(self, job: str) -> "Matcher":
        """Return the torch module, or raise a `UserError` that says that an export cannot do this job."""
        if self.matcher is None:
            raise only_predicts(self.origin.export, job)
        return self.matcher

    def task_at(self, threshold: Threshold | None, symmetric: bool | None = None) -> Task:
        """Return the run's task with another decision threshold or target, or unchanged if `threshold` is None."""
        if isinstance(threshold, str):
            from .thresholds import threshold_for

            key = threshold, self.symmetric if symmetric is None else symmetric
            if key not in self._chosen:
                with silenced():
                    self._chosen[key] = threshold_for(self, threshold, symmetric=symmetric)
            threshold = self._chosen[key]
        return self.task if threshold is None else self.task.with_threshold(threshold)

    def probabilities(
        self,
        pairs: Sequence[tuple[str, str]],
        batch_size: int | None = None,
        symmetric: bool | None = None,
        parses: dict[str, bytes] | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the probabilities [pairs, outputs], and an array that says whether each pair was truncated.

        Unlike `predict`, this does not check or normalise the texts. They must already have passed through `clean`.
        `parses` keeps the parse of each text from one call to the next, so that none is parsed twice.
        """
        require_count("batch_size", batch_size)
        if not pairs:
            return np.zeros((0, self.task.outputs), np.float32), np.zeros(0, dtype=bool)
        count, orders = len(pairs), 2 if (self.symmetric if symmetric is None else symmetric) else 1
        if orders == 2:  # sort each pair, so that (a, b) and (b, a) give identical batches
            pairs = [(min(pair), max(pair)) for pair in pairs] + [(max(pair), min(pair)) for pair in pairs]
        probabilities, is_cut = self._scored(pairs, batch_size, {} if parses is None else parses)
        return probabilities.reshape(orders, count, -1).mean(0), is_cut[:count]

    def of_parses(self, packed: Sequence[tuple[bytes, bytes]], batch_size: int | None = None) -> np.ndarray:
        """Return the probabilities for pairs of packed parses, each in its given order."""
        return self.backend.probabilities(self.backend.packed(packed), batch_size)

    def vectors(
        self, texts: Sequence[str], batch_size: int | None, parses: dict[str, bytes]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a bi-encoder's own vectors for cleaned texts, and an array that says whether each was truncated."""
        require_count("batch_size", batch_size)
        is_cut = self._parsed([(text, text) for text in texts], parses).is_cut if texts else np.zeros(0, dtype=bool)
        return self.backend.embed([self.backend.text_of(parses[text]) for text in texts], batch_size), is_cut

    def compared(self, u: np.ndarray, v: np.ndarray, symmetric: bool | None = None) -> np.ndarray:
        """Return the probabilities for pairs of `vectors`."""
        onward = self.backend.compare(u, v)
        both_ways = self.symmetric if symmetric is None else symmetric
        return (onward + self.backend.compare(v, u)) / 2 if both_ways else onward

    def _readable(self, pair: Any) -> tuple[str, str] | UserError:
        if isinstance(texts := _texts(pair), UserError):
            return texts
        unreadable = self.backend.unreadable
        return unreadable(texts[0], "the first text") or unreadable(texts[1], "the second text") or texts

    def _scored(
        self, pairs: Sequence[tuple[str, str]], batch_size: int | None, parses: dict[str, bytes]
    ) -> tuple[np.ndarray, np.ndarray]:
        size = max(_PAIRS_PER_PARSER_CALL, batch_size or 0)
        if not (self.backend.runs_beside_parser and self.backend.reads_syntax) or len(pairs) <= size:
            packed = self._parsed(pairs, parses)
            return self.backend.probabilities(packed, batch_size), packed.is_cut
        order = np.argsort([len(a) + len(b) for a, b in pairs], kind="stable")
        scorer, scored, is_cut = ThreadPoolExecutor(1), [], []
        try:
            for rows in np.split(order, range(size, len(order), size)):
                packed = self._parsed([pairs[row] for row in rows], parses)
                scored.append(scorer.submit(self.backend.probabilities, packed, batch_size))
                is_cut.append(packed.is_cut)
            probabilities = np.concatenate([future.result() for future in scored])
        finally:
            scorer.shutdown(cancel_futures=True)
        return probabilities[order.argsort()], np.concatenate(is_cut)[order.argsort()]

    def _parsed(
        self, pairs: Sequence[tuple[str, str]], parses: dict[str, bytes], with_syntax: bool = False
    ) -> PackedPairs:
        """Parse the texts that `parses` lacks, add them to it, and return the pairs for the backend."""
        if texts := list(dict.fromkeys(text for pair in pairs for text in pair if text not in parses)):
            parse = self.parser.parse if with_syntax or self.backend.reads_syntax else self.parser.words_only
            with silenced():
                new = dict(zip(texts, parse(texts), strict=True))
            if self.backend.needs_trees:
                self.parser.require_trees(new)
            parses |= with_texts(new, self.backend.featurizer, self.backend.schema)
        return self.backend.packed([(parses[a], parses[b]) for a, b in pairs])


def decoded(task: Task, probabilities: np.ndarray, is_cut: np.ndarray) -> list[Prediction]:
    """Return a prediction for each pair, with the key `cut` for those that were truncated."""
    return [row | {"cut": True} if cut else row for row, cut in zip(task.decode(probabilities), is_cut, strict=True)]


def best_first(task: Task, label: str | None, candidates: Iterable[tuple[int, Any, Prediction]]) -> list[Prediction]:
    """Sort candidates, each given as its index, text and prediction, by their score. One with an error comes last."""
    rows = [
        {"index": index, "text": text, "score": None if "error" in row else task.score_of(row, label), **row}
        for index, text, row in candidates
    ]
    return sorted(rows, key=lambda row: (np.inf if row["score"] is None else -row["score"], row["index"]))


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
