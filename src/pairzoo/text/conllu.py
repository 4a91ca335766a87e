"""Read ready-made parses from a CoNLL-U file, such as CoreNLP, Stanza and SuPar write."""

import hashlib
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np

from ..errors import UserError, require
from ..io.cleaning import clean
from ..io.text_file import Line, TextFile
from ..output.console import note
from .parse import NEXT_SENTENCE, Inventory, Parse, Parser

Arcs = Literal["auto", "tree", "graph"]

_ID, _FORM, _UPOS, _XPOS, _HEAD, _RELATION, _DEPS, _MISC = 0, 1, 3, 4, 6, 7, 8, 9
_FINGERPRINT = "conllu-"
_TEXT = re.compile(r"#\s*text\s*=(.*)")
_ENTITY = re.compile(r"(?:^|\|)(?:ner|ne|entity)=(?:[BIESLU]-)?([^|]+)", re.IGNORECASE)
_RESPELLED = re.compile(r"[\s\"'`‘’“”]")  # spaces and quotes, which tokenisers add or rewrite


class _Sentence(NamedTuple):
    text: str | None
    key: str
    packed: bytes
    root: int


class ConlluParser(Parser):
    """This parser looks up each text in a CoNLL-U file.

    A text is matched to a sentence by its `# text` comment. Failing that, it is matched to one sentence or to several
    consecutive ones by its characters, ignoring spaces and quotes.

    Args:
        path: The CoNLL-U file.
        arcs: Which column to read the arcs from. `tree` reads HEAD, `graph` reads DEPS, and `auto` reads DEPS if it is
            filled for any word.
    """

    def __init__(self, path: Path, arcs: Arcs = "auto") -> None:
        self.file = path
        self._text = TextFile(path)
        if arcs == "auto":
            columns = (line.split("\t") for _, line in self._text.lines() if line[:1].isdigit())
            arcs = "graph" if any(fields[_DEPS : _DEPS + 1] not in ([], ["_"]) for fields in columns) else "tree"
            note(f"{path}: reading arcs from {'DEPS' if arcs == 'graph' else 'HEAD'}. --data.arcs overrides that.")
        self._reads_graphs = arcs == "graph"
        self.fingerprint = f"{_FINGERPRINT}{arcs}"
        self._tags, self._entities, self._relations = {"": 0}, {"": 0}, {"": 0, NEXT_SENTENCE: 1}
        self._sentences = [self._sentence(block) for block in self._blocks()]
        require(bool(self._sentences), f"{path} holds no sentence. Give a parser's CoNLL-U output.")
        self.inventory = Inventory(tuple(self._tags), tuple(self._entities), tuple(self._relations))
        with path.open("rb") as file:
            self.identity = f"{self.fingerprint}-{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"

    def parse(self, texts: Sequence[str]) -> list[bytes]:
        """Return the packed parse of each text.

        Raises:
            UserError: If the file lacks any of the texts.
        """
        exact = {sentence.text: sentence.packed for sentence in reversed(self._sentences)}
        starts: dict[str, list[int]] = {}
        for place, sentence in enumerate(self._sentences):
            starts.setdefault(sentence.key, []).append(place)
        found = [exact.get(text) or self._by_letters(_key(text), starts) for text in texts]
        if missing := [text for text, parse in zip(texts, found, strict=True) if parse is None]:
            raise UserError(
                f"{self.file} lacks {len(missing):,} of the {len(texts):,} texts, first:\n  {missing[0]}\n"
                "`pairzoo data D --sentences` prints all that must be parsed, one per line."
            )
        return [parse for parse in found if parse is not None]

    def _by_letters(self, key: str, starts: dict[str, list[int]]) -> bytes | None:
        """Return the joined parse of consecutive sentences whose keys add up to `key`, or None if there are none.

        `starts` maps each key to the positions of the sentences that have it.
        """
        for first in (place for end in range(len(key), -1, -1) for place in starts.get(key[:end], [])):
            covered, last = len(self._sentences[first].key), first + 1
            while covered < len(key) and last < len(self._sentences):
                if not key.startswith(self._sentences[last].key, covered):
                    break
                covered, last = covered + len(self._sentences[last].key), last + 1
            if covered == len(key):
                return _joined(self._sentences[first:last], self._relations[NEXT_SENTENCE])
        return None

    def _blocks(self) -> Iterator[list[Line]]:
        """Yield the lines of each sentence, skipping blocks that hold only comments."""
        for is_filled, lines in itertools.groupby(self._text.lines(), key=lambda line: bool(line[1].strip())):
            block = list(lines)
            if is_filled and not all(line.startswith("#") for _, line in block):
                yield block

    def _sentence(self, block: list[Line]) -> _Sentence:
        text, surface, covered, words = None, [], 0, list[tuple[int, list[str]]]()
        for number, line in block:
            fields = line.rstrip().split("\t")
            if line.startswith("#"):
                text = clean(comment[1]) if (comment := _TEXT.match(line)) else text
            elif len(fields) != 10 or not clean(fields[_FORM]):
                raise self._fault(number, f"expected 10 tab-separated fields with a word, found {len(fields)}")
            elif span := re.fullmatch(r"\d+-(\d+)", fields[_ID]):  # a multiword token, such as "du" for "de le"
                surface.append(fields[_FORM])
                covered = int(span[1])
            elif fields[_ID] == str(len(words) + 1):
                words.append((number, fields))
                surface += [fields[_FORM]] if len(words) > covered else []
            elif "." not in fields[_ID]:  # an id such as 8.1 is an empty node, which has no word and is skipped
                raise self._fault(number, f"expected word {len(words) + 1}, or an empty line before a new sentence")
        if not 0 < len(words) <= 10_000:
            raise self._fault(block[0][0], "expected a sentence of 1 to 10,000 words")
        arcs = [arc for place, word in enumerate(words) for arc in self._arcs(place, *word, len(words))]
        entities = (_ENTITY.search(fields[_MISC]) for _, fields in words)
        parse = Parse(
            words=[clean(fields[_FORM]) for _, fields in words],
            tags=np.array([_id(self._tags, f[_UPOS] if f[_XPOS] == "_" else f[_XPOS]) for _, f in words]),
            entities=np.array(
                [_id(self._entities, found[1] if found and found[1] != "O" else "") for found in entities]
            ),
            arcs=np.array([arc for arc in arcs if arc[0] >= 0], dtype=np.int64).reshape(-1, 3),
        )
        root = next((dependent for head, dependent, _ in arcs if head < 0), 0)
        return _Sentence(text, _key(text or " ".join(surface)), parse.pack(), root)

    def _arcs(self, place: int, number: int, fields: list[str], words: int) -> Iterator[tuple[int, int, int]]:
        """Yield (head, dependent, relation) for each arc into the word at index `place`. A root has the head -1."""
        links = fields[_DEPS].split("|") if self._reads_graphs else [f"{fields[_HEAD]}:{fields[_RELATION]}"]
        for head, _, relation in (link.partition(":") for link in links):
            if self._reads_graphs and (head == "_" or "." in head):
                continue
            if not head.isdecimal() or int(head) > words or int(head) == place + 1:
                raise self._fault(number, f"the head {head!r} is no other word of this sentence")
            yield int(head) - 1, place, _id(self._relations, relation) if head != "0" else 0

    def _fault(self, number: int, problem: str) -> UserError:
        return UserError(f"{self.file}, line {number}: {problem}. Give the parser's output in CoNLL-U format.")


def arcs_in(fingerprint: str) -> Arcs | None:
    """Return which arcs the parser with this fingerprint read from its file, or None if it was no `ConlluParser`."""
    return next((arcs for arcs in get_args(Arcs) if fingerprint == f"{_FINGERPRINT}{arcs}"), None)


def _key(text: str) -> str:
    """Return a text without its spaces and quotes, the form in which texts and sentences are matched."""
    return _RESPELLED.sub("", clean(text))


def _id(ids: dict[str, int], name: str) -> int:
    return 0 if name == "_" else ids.setdefault(name, len(ids))


def _joined(sentences: Sequence[_Sentence], next_sentence: int) -> bytes:
    """Join sentences into one packed parse, attaching the roots of the later ones to the root of the first."""
    parses = [Parse.unpack(sentence.packed) for sentence in sentences]
    offsets = np.cumsum([0, *map(len, parses[:-1])])
    arcs = [parse.arcs + [offset, offset, 0] for parse, offset in zip(parses, offsets, strict=True)]
    roots = offsets + [sentence.root for sentence in sentences]
    return Parse(
        words=[word for parse in parses for word in parse.words],
        tags=np.concatenate([parse.tags for parse in parses]),
        entities=np.concatenate([parse.entities for parse in parses]),
        arcs=np.concatenate([*arcs, *([[roots[0], root, next_sentence]] for root in roots[1:])]),
    ).pack()
