"""Split texts into words without parsing them, for the matchers that read no syntax."""

import importlib.metadata
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from ..errors import UserError
from .parse import Inventory, Parse, Parser

AT_SPACES = "none"
"""The value of `--data.parser` that splits at white space, and does not load spaCy."""
ENGLISH_WORDS = "blank:en"
"""The value of `--data.parser` that finds the same words as the default pipeline, from spaCy's rules alone."""
WHOLE_CHARACTERS = 2000
"""A text up to this length, such as any in the benchmarks, is always read whole."""

_BLANK = "blank:"
_CHARACTERS_PER_STEP = 1000
_EVEN_STEPS_UNTIL = 10_000  # later steps double, so that a text with few spaces takes linear time
_MOST_WORDS, _MOST_CHARACTERS = 10_000, 500_000  # a packed parse and spaCy hold somewhat more
_CONTEXT_WORDS = 50  # read beyond `max_words`, so that the last sentence that a run reads is seldom broken off
_LOCK = threading.Lock()  # a tokeniser is shared within a process, and is not thread-safe


def finds_only_words(parser: str) -> bool:
    """Return whether this value of `--data.parser` selects a `WordSplitter`, and not a spaCy pipeline."""
    return parser == AT_SPACES or parser.startswith(_BLANK)


class WordSplitter(Parser):
    """This parser finds words, but no tags or arcs. It needs no download and no cache.

    Args:
        name: `none` to split at white space, or `blank:` and the code of a language that spaCy has rules for.
        max_words: How many words of a text the caller reads, or None for all.
    """

    inventory = Inventory(("",), ("",), ("",))
    finds_syntax = False

    def __init__(self, name: str, max_words: int | None = None) -> None:
        self.fingerprint = self.identity = name
        self.language, self.max_words = None if name == AT_SPACES else name.removeprefix(_BLANK), max_words
        if self.language is not None:
            self.identity += f"-spacy{importlib.metadata.version('spacy').rpartition('.')[0]}"

    def parse(self, texts: Sequence[str]) -> list[bytes]:
        if self.language is None:
            most = max((self.max_words or 0) + 1, _MOST_WORDS)
            return [Parse.of_words(text.split()[:most]).pack() for text in texts]
        with _LOCK, (pipeline := _blank(self.language)).memory_zone():
            documents = (beginning(pipeline.make_doc, text, self.max_words) for text in texts)
            return [Parse.of_words([word.text for word in document]).pack() for document in documents]


def beginning(tokenise: Callable[[str], Any], text: str, max_words: int | None) -> Any:
    """Return a text's tokens. Of a long text, return only a beginning that reaches well past `max_words`.

    The beginning grows in steps, because spaCy's tokeniser takes quadratic time on a run of punctuation.
    """
    end = _CHARACTERS_PER_STEP
    while WHOLE_CHARACTERS < len(text) > end:
        if (
            len(document := tokenise(text[:end])) > (max_words or _MOST_WORDS) + _CONTEXT_WORDS
            or end > _MOST_CHARACTERS
        ):
            return document
        end += _CHARACTERS_PER_STEP if end < _EVEN_STEPS_UNTIL else end
    return tokenise(text)


@cache
def _blank(language: str) -> Any:
    import spacy

    try:
        return spacy.blank(language)
    except ImportError as error:
        raise UserError(
            f"spaCy cannot split the language {language!r}: {error}\nCheck its code, or use --data.parser none."
        ) from error
