"""Parsing with spaCy, through the on-disk cache."""

import hashlib
import importlib.metadata
import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..console import progress
from ..errors import require
from ..folders import cache_folder
from .cache import ParseCache
from .parse import NEXT_SENTENCE, Inventory, Parse
from .pipeline import pipeline_folder

_CACHE_FORMAT = 1  # raise it when `Parse.pack` or `_convert` changes
_CHUNK = 2000  # texts per cache write: about five seconds of work


class SpacyParser:
    """Loads its pipeline only when it meets a text that the cache lacks."""

    def __init__(self, name: str) -> None:
        self.folder = pipeline_folder(name)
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
        # A pipeline that a user trains again keeps its version, but not the scores in its meta.json.
        digest = hashlib.sha256(meta_text).hexdigest()[:8]
        spacy_version = importlib.metadata.version("spacy").rpartition(".")[0]
        self.identity = f"{meta['lang']}_{meta['name']}-{meta['version']}-{digest}-spacy{spacy_version}"

    def parse(self, texts: Sequence[str]) -> list[bytes]:
        cache = ParseCache(cache_folder("parses") / f"{self.identity}-v{_CACHE_FORMAT}.sqlite")
        parses = cache.get(texts)
        missing = [text for text in texts if text not in parses]
        if missing:
            with progress(total=len(missing), desc="Parsing", unit=" texts") as bar:
                for start in range(0, len(missing), _CHUNK):
                    chunk = missing[start : start + _CHUNK]
                    parses.update(cache.get(chunk))  # another process may have got here first
                    fresh = self._parse_afresh([text for text in chunk if text not in parses])
                    cache.put(fresh)
                    parses.update(fresh)
                    bar.update(len(chunk))
        return [parses[text] for text in texts]

    def _parse_afresh(self, texts: Sequence[str]) -> dict[str, bytes]:
        documents = self._pipeline.pipe(texts, batch_size=256)
        return {text: self._convert(document).pack() for text, document in zip(texts, documents, strict=True)}

    @cached_property
    def _pipeline(self) -> Any:
        import spacy

        return spacy.load(self.folder, exclude=["lemmatizer", "attribute_ruler", "senter"])

    @cached_property
    def _ids(self) -> list[dict[str, int]]:
        kinds = self.inventory.tags, self.inventory.entities, self.inventory.relations
        return [{name: index for index, name in enumerate(names)} for names in kinds]

    def _convert(self, document: Any) -> Parse:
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
