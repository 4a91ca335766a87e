"""This module applies a matcher to lists of texts: it ranks candidates for queries, and finds duplicates."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from ..errors import UserError, require, require_count
from ..files import PathLike
from ..io.inputs import TextList, read_list
from ..output.console import note, progress
from ..records import Prediction
from ..tasks.thresholds import Threshold
from .clusters import clusters_around
from .loading import load
from .predictor import Predictor, best_first, decoded
from .shortlists import closest_pairs, nearest, unit_length

EMBEDDER = "hf:sentence-transformers/all-MiniLM-L6-v2"

_PAIRS_PER_TEXT = 3  # the size of the shortlist for duplicates, chosen on Quora's validation split
_CANDIDATES = 50  # the size of each query's shortlist
_SCORED_WHOLE = 5000  # a job of up to this many pairs needs no shortlist
_BLOCK = 2000  # the number of pairs that are scored at once
_MEASURED_THRESHOLDS = {EMBEDDER: 0.9}  # models put unrelated texts at very different cosines
_TEXTS_PER_BLOCK = 2000


def rank(
    run: PathLike | Predictor,
    queries: Any,
    candidates: Any,
    top_k: int = 10,
    *,
    label: str | None = None,
    shortlist: int | None = None,
    embedder: PathLike | Predictor | None = None,
    batch_size: int | None = None,
    query_column: str | None = None,
    candidate_column: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> list[dict[str, Any]]:
    """Return the best candidates for each query.

    Args:
        run: A run's folder, a `Run`, `hf:NAME` or a `Predictor`.
        queries: A list of texts, a DataFrame, or the path of a table or of a file with one text a line.
        candidates: The texts to choose from, in any of the same forms.
        top_k: The number of results for each query.
        label: The label by whose probability a classifier ranks, as in `Predictor.rank`.
        shortlist: How many of a query's nearest candidates the matcher scores. By default it scores all of them if
            there are at most 5,000 pairs, and otherwise 50, or `top_k` if that is more.
        embedder: The bi-encoder that makes the shortlist. By default it is `run` if that is one, and else MiniLM.
        batch_size: The number of pairs in a batch. By default it depends on the length of the texts.
        query_column: The queries' column, by name or number, if they are in a table. `+` joins several.
        candidate_column: The candidates' column, by name or number, if they are in a table. `+` joins several.
        sheet: The sheet to read from a workbook.
        encoding: The encoding of a text file, which by default is detected.

    Returns:
        A dict for each query, in order, with its `query` and its `results`, best first. A result has the candidate's
        `index` from 0, its `text`, its `score`, and the keys from `Predictor.predict`. A query that cannot be scored
        has no results, and an `error`. An empty candidate is left out, and one that the encoder cannot read comes last,
        with an `error`. Both are counted in a note. Queries and results also have the `id` that their table gives.
    """
    require_count("top_k", top_k, optional=False)
    require_count("shortlist", shortlist)
    asked = read_list(queries, "The queries", query_column, "--query_column", sheet, encoding)
    offered = read_list(candidates, "The candidates", candidate_column, "--candidate_column", sheet, encoding)
    predictor = _opened(run)
    label = predictor.task.ranking_label(label)
    rows = {text: row for row, text in enumerate(offered.indices | asked.indices)}  # the candidates come first
    scorer, query_rows = ListScorer(predictor, list(rows), batch_size), np.array([rows[x] for x in asked.indices])
    count = len(offered.indices)
    size = shortlist or (count if count * len(query_rows) <= _SCORED_WHOLE else max(_CANDIDATES, top_k))
    if size < count:
        embeddings = _embeddings(scorer, embedder, f"{size:,} of {count:,} candidates for each query", count)
        _, chosen = nearest(embeddings[query_rows], embeddings[:count], size)
    else:
        chosen = np.broadcast_to(np.arange(count), (len(query_rows), count))

    pairs = ((query, row) for query, own in zip(query_rows.tolist(), chosen, strict=True) for row in own.tolist())
    blocks = iter(lambda: list(itertools.islice(pairs, _BLOCK)), [])
    predictions = itertools.chain.from_iterable(scorer.predictions(np.array(block)) for block in blocks)
    answers: dict[int, Any] = {index: {"results": [], "error": error} for index, error in asked.errors.items()}
    places = [indices[:top_k] for indices in offered.indices.values()]  # further copies could never be among the best
    shortlists = progress(chosen, desc="Ranking", unit=" queries")
    for query, own, indices in zip(query_rows, shortlists, asked.indices.values(), strict=True):
        scored = zip(own.tolist(), itertools.islice(predictions, len(own)), strict=True)
        copies = ((index, offered.given[index], prediction) for row, prediction in scored for index in places[row])
        best = best_first(predictor.task, label, copies)[:top_k]
        results = [_id_of(offered, row["index"]) | row for row in best]
        error = scorer.errors[query]
        answers |= dict.fromkeys(indices, {"results": [], "error": str(error)} if error else {"results": results})
    if unreadable := sum(map(bool, scorer.errors[:count])):
        note(f"The encoder cannot read {unreadable:,} of the {count:,} candidates. They come last, with an error.")
    note(f"Scored {scorer.scored:,} pairs, {scorer.cut:,} of them cut. Kept up to {top_k:,} for each query (--top_k).")
    return [{**_id_of(asked, index), "query": query, **answers[index]} for index, query in enumerate(asked.given)]


def _id_of(texts: TextList, index: int) -> dict[str, Any]:
    return {} if texts.ids is None else {"id": texts.ids[index]}


def dedupe(
    run: PathLike | Predictor,
    texts: Any,
    threshold: Threshold | None = None,
    *,
    label: str | None = None,
    shortlist: int | None = None,
    embedder: PathLike | Predictor | None = None,
    batch_size: int | None = None,
    column: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> list[dict[str, Any]]:
    """Return the clusters of duplicates in a list of texts.

    Two texts are duplicates if they are equal, or if their score, averaged over both orders, reaches the threshold.
    A score does not count if the pair was cut, or if the texts differ in what the encoder does not know, such as an
    emoji. Every member of a cluster is a duplicate of its representative. The arguments that are not listed here
    are those of `rank`.

    Args:
        texts: A list of texts, a DataFrame, or the path of a table or of a file with one text a line.
        threshold: The lowest score of a duplicate. By default it is a binary run's own threshold, four fifths of the
            way up a run's similarity scale, or 0.9 for MiniLM's cosine. Other models have no default. For a
            binary run it may be a target, as in `Predictor.predict`.
        shortlist: How many pairs the matcher scores for each text, on average. By default it scores all pairs if there
            are at most 5,000, and otherwise 3 for each text.
        column: The texts' column, by name or number, if they are in a table. `+` joins several.

    Returns:
        A dict for each cluster of two or more texts, with their `indices` from 0 and their `texts`, in the order of
        the list, and with any `ids`. It also has the index of its `representative`. A text that cannot be scored is
        left out, and counted in a note.
    """
    require_count("shortlist", shortlist)
    listed, predictor = read_list(texts, "The texts", column, "--column", sheet, encoding), _opened(run)
    label, threshold = _duplicate_rule(predictor, label, threshold)
    distinct = sorted(listed.indices)  # so that the order of the list decides nothing
    scorer, count = ListScorer(predictor, distinct, batch_size, symmetric=True), len(distinct)
    size = shortlist or (count if count * (count - 1) // 2 <= _SCORED_WHOLE else _PAIRS_PER_TEXT)
    if 2 * size < count - 1:
        pairs = closest_pairs(_embeddings(scorer, embedder, f"about {size:,} pairs for each text", count), size)
    else:
        pairs = np.transpose(np.triu_indices(count, 1))

    unknown = [sorted(predictor.backend.unknown_parts(text)) for text in distinct]
    unjudged = 0

    def are_duplicates(pairs: np.ndarray) -> list[bool]:
        nonlocal unjudged
        found = []
        for block in np.split(pairs, range(_BLOCK, len(pairs), _BLOCK)):
            for (a, b), row in zip(block.tolist(), scorer.predictions(block), strict=True):
                reaches = "error" not in row and predictor.task.score_of(row, label) >= threshold
                found.append(reaches and "cut" not in row and unknown[a] == unknown[b])
                unjudged += "error" in row or reaches != found[-1]
            bar.update(len(block))
        return found

    with progress(total=len(pairs), desc="Scoring", unit=" pairs") as bar:
        groups = list(clusters_around(pairs, are_duplicates))
    groups += [[row] for row in set(range(count)).difference(*groups)]
    places = ([listed.indices[distinct[row]] for row in rows] for rows in groups)
    found = sorted((sorted(itertools.chain(*copies)), copies[0][0]) for copies in places)
    clusters = [
        {"indices": indices, "texts": [listed.given[index] for index in indices], "representative": first}
        | ({} if listed.ids is None else {"ids": [listed.ids[index] for index in indices]})
        for indices, first in found
        if len(indices) > 1
    ]
    sizes = [len(indices) for indices, _ in found if len(indices) > 1]
    note(
        f"Scored {scorer.scored:,} pairs, {scorer.cut:,} of them cut. At the threshold {threshold:.4g} for the "
        f"{f'probability of {label}' if label else 'score'}, {sum(sizes):,} texts form "
        f"{len(sizes):,} cluster(s), and the largest has {max(sizes, default=0):,}."
    )
    if unjudged:
        note(f"{unjudged:,} pairs were kept apart, because they were cut or differ in what the encoder does not know.")
    return clusters


class ListScorer:
    """A `ListScorer` scores pairs of cleaned texts, given by their rows. It parses and embeds each text only once.

    If the matcher has `embed` and `compare`, as a bi-encoder does, a pair is scored from its two embeddings.
    """

    def __init__(
        self, predictor: Predictor, texts: Sequence[str], batch_size: int | None = None, symmetric: bool | None = None
    ) -> None:
        self.predictor, self.texts, self.batch_size, self.symmetric = predictor, texts, batch_size, symmetric
        self.scored = self.cut = 0
        self._parses: dict[str, bytes] = {}

    @cached_property
    def embeddings(self) -> np.ndarray:
        """The unit-length embedding of each text, [texts, width]."""
        vectors, is_cut = self._embedded
        if is_cut.any():
            note(f"{is_cut.sum():,} of {len(is_cut):,} texts were cut for embedding.")
        return unit_length(vectors)

    def predictions(self, pairs: np.ndarray) -> list[Prediction]:
        """Return what `Predictor.predict` does for each of these pairs of rows, [pairs, 2]."""
        if self.predictor.backend.embeds and len(pairs):
            vectors, cut_texts = self._embedded
            probabilities = self.predictor.compared(vectors[pairs[:, 0]], vectors[pairs[:, 1]], self.symmetric)
            is_cut = cut_texts[pairs].any(1)
        else:
            texts = [(self.texts[a], self.texts[b]) for a, b in pairs.tolist()]
            probabilities, is_cut = self.predictor.probabilities(texts, self.batch_size, self.symmetric, self._parses)
        self.scored, self.cut = self.scored + len(pairs), self.cut + int(is_cut.sum())
        errors = (self.errors[a] or self.errors[b] for a, b in pairs.tolist())
        rows = zip(errors, decoded(self.predictor.task, probabilities, is_cut), strict=True)
        return [{"error": str(error)} if error else row for error, row in rows]

    @cached_property
    def errors(self) -> list[UserError | None]:
        """For each text, why the encoder cannot read it, or None if it can."""
        return [self.predictor.backend.unreadable(text, "this text") for text in self.texts]

    @cached_property
    def _embedded(self) -> tuple[np.ndarray, np.ndarray]:
        blocks = []
        with progress(total=len(self.texts), desc="Embedding", unit=" texts") as bar:
            for start in range(0, len(self.texts), _TEXTS_PER_BLOCK):
                texts = self.texts[start : start + _TEXTS_PER_BLOCK]
                blocks.append(self.predictor.vectors(texts, self.batch_size, self._parses))
                bar.update(len(texts))
        return np.concatenate([vectors for vectors, _ in blocks]), np.concatenate([is_cut for _, is_cut in blocks])


def _opened(run: PathLike | Predictor, device: Any = "cpu") -> Predictor:
    return run if isinstance(run, Predictor) else load(run, device)


def _embeddings(scorer: ListScorer, embedder: PathLike | Predictor | None, what: str, count: int) -> np.ndarray:
    """Return the embeddings of the scorer's texts from which to make the shortlist."""
    predictor = scorer.predictor
    if embedder is not None or not predictor.backend.embeds:
        try:
            predictor = _opened(embedder or EMBEDDER, predictor.backend.device)
            require(predictor.backend.embeds, f"{predictor.origin.title} is no bi-encoder.")
        except UserError as error:
            raise UserError(
                f"{error}\nA long list needs embeddings. Name a bi-encoder's run or hf:NAME with --embedder, or score "
                f"every pair with --shortlist {count}."
            ) from error
    note(f"Shortlisting {what} with {predictor.origin.title}. --shortlist and --embedder change that.")
    return (scorer if predictor is scorer.predictor else ListScorer(predictor, scorer.texts)).embeddings


def _duplicate_rule(predictor: Predictor, label: str | None, threshold: Threshold | None) -> tuple[str | None, float]:
    """Return the label whose probability is the score, or None if the task has plain scores, and the threshold.

    Raises:
        UserError: The threshold is outside the range of the scores, or it is None and the task suggests none.
    """
    task = predictor.task
    (label, default), (low, high) = task.duplicate_rule(label), task.score_range
    if predictor.record is None:  # a model from the Hub has no validation split that would choose one
        default = _MEASURED_THRESHOLDS.get(f"hf:{predictor.origin.encoder}")
    if isinstance(threshold, str):
        from .thresholds import threshold_for

        threshold = threshold_for(predictor, threshold, label, symmetric=True)
    threshold = default if threshold is None else threshold
    if threshold is None:
        raise UserError(
            f"{predictor.origin.title} ({task.described()}) has no threshold that says when two texts are the "
            f"same. Give --threshold T for its {f'probability of {label}' if label else 'score'}, or use a model that "
            "was trained on paraphrases or similarity."
        )
    require(
        isinstance(threshold, Real) and low <= float(threshold) <= high,
        f"--threshold must lie within this model's scores, from {low:g} to {high:g}, and {threshold!r} does not.",
    )
    return label, float(threshold)
