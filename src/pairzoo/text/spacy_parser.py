"""Parse texts with spaCy, and cache the results on disk."""

import hashlib
import importlib.metadata
import json
import os
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from ..errors import UserError, require
from ..files import cache_folder
from ..output.console import note, progress, shown_on_any_rank
from .parse import NEXT_SENTENCE, Inventory, Parse, Parser
from .parse_cache import ParseCache
from .pipeline import pipeline_folder
from .words import WHOLE_CHARACTERS, beginning

_CACHE_FORMAT = 2  # increase this when `ParseCache`, `Parse.pack`, `_tokenised` or `_convert` changes what is stored
_WORDS_PER_BATCH = 4000  # spaCy's memory grows with the words in a batch
_CHUNK = 1000  # texts per cache write, which take a few seconds to parse
_TEXTS_PER_WORKER = 5000  # a worker takes seconds to start, which does not pay off for fewer texts
_MAX_WORKERS = 8  # each worker loads its own copy of the pipeline, about 1 GB
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
_KEEP_WORDS = {"tok2vec", "tagger", "morphologizer", "parser", "ner"}  # others may merge or split tokens
_LOCK = threading.Lock()  # a pipeline is shared within a process, and is not thread-safe


class SpacyParser(Parser):
    """This parser runs a spaCy pipeline, which it loads only when a text is missing from the cache.

    Args:
        name: The pipeline's package name or folder.
        cached: Whether to use the parse cache. With False, parsing writes nothing to disk.
        max_words: How many words of a text the caller reads, or None for all. The parse of a long text then ends
            early, but it always has more words than this, so that the caller can tell that the text is truncated.
        finds_entities: Whether the caller reads entity types. Finding them takes about half of the time. Parses for
            the cache always have them.
    """

    _pipeline: Any = None

    def __init__(
        self, name: str, cached: bool = True, max_words: int | None = None, finds_entities: bool = True
    ) -> None:
        self.finds_entities = finds_entities or cached
        self.folder, self.cached, self.max_words = pipeline_folder(name).absolute(), cached, max_words
        meta_text = (self.folder / "meta.json").read_bytes()
        meta = json.loads(meta_text)
        labels = meta.get("labels", {})
        require(
            bool(labels.get("parser")),
            f"The spaCy pipeline {name!r} has no dependency parser. Choose one that has with --data.parser.",
        )
        # Many languages have no tagger, only a morphologizer, whose labels hold the universal tag.
        self._tag_attribute = "tag_" if labels.get("tagger") else "pos_"
        universal_tags = sorted(set(re.findall(r"POS=(\w+)", " ".join(labels.get("morphologizer", [])))))
        self.inventory = Inventory(
            tags=("", *(labels.get("tagger") or universal_tags)),
            entities=("", *labels.get("ner", [])),
            relations=("", *labels["parser"], NEXT_SENTENCE),
        )
        kinds = self.inventory.tags, self.inventory.entities, self.inventory.relations
        self._ids = [{name: index for index, name in enumerate(names)} for names in kinds]
        # Hash meta.json, because retraining a pipeline changes the scores in that file but not the version.
        digest = hashlib.sha256(meta_text).hexdigest()[:8]
        self.fingerprint = f"{meta['lang']}_{meta['name']}-{meta['version']}-{digest}"
        self.identity = f"{self.fingerprint}-spacy{importlib.metadata.version('spacy').rpartition('.')[0]}"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pipeline": None}

    @property
    def cache(self) -> ParseCache:
        return ParseCache(cache_folder("parses") / f"{self.identity}-v{_CACHE_FORMAT}.sqlite")

    def parse(self, texts: Sequence[str]) -> list[bytes]:
        """Return the packed parse of each of the distinct texts, parsing only those that are not in the cache.

        If the cache cannot be read or written, this prints a note and goes on without it.
        """
        parses = self._parse_with_cache(texts) if self.cached else self.parse_afresh(texts)
        return [parses[text] for text in texts]

    def parse_afresh(self, texts: Sequence[str]) -> dict[str, bytes]:
        """Parse the texts in this process, without the cache, and return their packed parses by text."""
        parses = {}
        with self._lent_pipeline() as pipeline:
            from spacy.training.batchers import minibatch_by_words

            skipped = [] if self.finds_entities or not _keeps_words(pipeline) else ["ner"]
            tokenised = ((self._tokenised(pipeline, text), text) for text in texts)
            for batch in minibatch_by_words(tokenised, _WORDS_PER_BATCH, get_length=lambda item: len(item[0])):
                for document, text in pipeline.pipe(batch, as_tuples=True, batch_size=len(batch), disable=skipped):
                    parses[text] = self._convert(document).pack()
        return parses

    def words_only(self, texts: Sequence[str]) -> list[bytes]:
        """Return packed parses with the same words as `parse` finds, but without tags or arcs.

        This runs only the tokeniser, which is many times faster, unless another component may merge or split tokens.
        """
        with self._lent_pipeline() as pipeline:
            if _keeps_words(pipeline):
                return [Parse.of_words([word.text for word in self._tokenised(pipeline, x)]).pack() for x in texts]
        parses = self.parse_afresh(texts)
        return [Parse.of_words(Parse.packed_words(parses[text])).pack() for text in texts]

    @contextmanager
    def _lent_pipeline(self) -> Iterator[Any]:
        """Lend the pipeline to one thread. Its documents must not be used afterwards."""
        with _LOCK:
            if self._pipeline is None:  # keep it, because `_loaded` forgets it when a program uses several others
                self._pipeline = _loaded(self.folder, self.fingerprint)
            with self._pipeline.memory_zone():  # otherwise spaCy's vocabulary grows with every new word
                yield self._pipeline

    def _tokenised(self, pipeline: Any, text: str) -> Any:
        may_end_early = len(text) > WHOLE_CHARACTERS and _keeps_words(pipeline)
        return beginning(pipeline.make_doc, text, self.max_words if may_end_early else None)

    def _cache_key(self, text: str) -> str:
        """Return the text's name in the cache. A cleaned text has no line break, so no two names are the same."""
        return f"{self.max_words}\n{text}" if len(text) > WHOLE_CHARACTERS else text

    def _parse_with_cache(self, texts: Sequence[str]) -> dict[str, bytes]:
        parses: dict[str, bytes] = {}
        faults: list[Exception] = []

        @contextmanager
        def noting_faults() -> Iterator[None]:
            try:
                yield
            except (UserError, OSError) as error:
                faults.append(error)
                note(f"New parses will not be cached. {error}")

        def read_missing() -> list[str]:
            missing = {self._cache_key(text): text for text in texts if text not in parses}
            parses.update((missing.pop(key), parse) for key, parse in self.cache.get(list(missing)).items())
            return list(missing.values())

        with ExitStack() as locks:
            with noting_faults():
                if read_missing():
                    # All processes of a run ask for the same texts. One parses them, and the others read the cache.
                    job = hashlib.sha256("\n".join(texts).encode()).hexdigest()[:2]
                    locks.enter_context(FileLock(cache_folder("locks") / f"parsing-{job}.lock"))
                    read_missing()
            if missing := [text for text in texts if text not in parses]:
                with shown_on_any_rank(), progress(total=len(missing), desc="Parsing", unit=" texts") as bar:
                    for fresh in self._in_chunks(missing):
                        if not faults:
                            with noting_faults():
                                self.cache.put({self._cache_key(text): parse for text, parse in fresh.items()})
                        parses |= fresh
                        bar.update(len(fresh))
        return parses

    def _in_chunks(self, texts: Sequence[str]) -> Iterator[dict[str, bytes]]:
        """Yield the parses one chunk at a time, using several processes if there are enough texts.

        The workers come from loky, because those of Python's `multiprocessing` would run the user's script again.
        """
        import loky

        chunks = [texts[start : start + _CHUNK] for start in range(0, len(texts), _CHUNK)]
        workers = min(len(texts) // _TEXTS_PER_WORKER, _MAX_WORKERS, loky.cpu_count())
        done = 0
        if workers > 1:
            pool = loky.ProcessPoolExecutor(
                workers, timeout=30, env=_ONE_THREAD, initializer=_end_with_parent, initargs=(os.getpid(),)
            )
            try:
                for parses in pool.map(self.parse_afresh, chunks):
                    yield parses
                    done += 1
            except loky.BrokenProcessPool:
                note("A parsing process died, perhaps for want of memory. Going on with one.")
            finally:
                pool.shutdown(kill_workers=True)
        yield from map(self.parse_afresh, chunks[done:])

    def _convert(self, document: Any) -> Parse:
        """Convert a spaCy document to one tree, attaching the roots of later sentences to that of the first."""
        tag_ids, entity_ids, relation_ids = self._ids
        first_root, *later_roots = (word.i for word in document if word.head.i == word.i)
        arcs = [(w.head.i, w.i, relation_ids.get(w.dep_, 0)) for w in document if w.head.i != w.i]
        arcs += [(first_root, root, relation_ids[NEXT_SENTENCE]) for root in later_roots]
        return Parse(
            words=[word.text for word in document],
            tags=np.array([tag_ids.get(getattr(word, self._tag_attribute), 0) for word in document]),
            entities=np.array([entity_ids.get(word.ent_type_, 0) for word in document]),
            arcs=np.array(arcs, dtype=np.int64).reshape(-1, 3),
        )


def _end_with_parent(parent: int) -> None:
    """Make this worker process exit when its parent does.

    Otherwise, the worker of a killed run would wait forever to deliver its parses, while holding 1 GB of memory.
    """

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _keeps_words(pipeline: Any) -> bool:
    return {pipeline.get_pipe_meta(name).factory for name in pipeline.pipe_names} <= _KEEP_WORDS


@lru_cache(maxsize=2)
def _loaded(folder: Path, fingerprint: str) -> Any:
    """Load a pipeline. `fingerprint` only keys the cache, so that a changed pipeline is loaded again."""
    import spacy

    return spacy.load(folder, exclude=["lemmatizer", "attribute_ruler", "senter"])
