"""This module makes BERT's tokenizer break raw text where spaCy does.

BERT already breaks at spaces and punctuation. spaCy also breaks inside some words, as in "do|n't" and "10|km", and a
cross-encoder was trained on those pieces.
"""

import itertools
import re
from collections import defaultdict
from typing import Any

from ..parsing.pipeline import pipeline_folder
from ..parsing.words import finds_only_words


def with_spacy_word_breaks(normalizer: Any, parser: str) -> Any:
    """Return a normaliser that first puts a space where the rules of this parser's language break a word."""
    import spacy
    from spacy.lang.char_classes import UNITS
    from tokenizers import Regex, normalizers

    if finds_only_words(parser):
        language = parser.partition(":")[2]
    else:
        language = spacy.util.load_meta(pipeline_folder(parser) / "meta.json")["lang"]
    starts = defaultdict(list)  # for each end of a special word, the beginnings after which it is broken off
    for word, tokens in sorted(spacy.blank(language).Defaults.tokenizer_exceptions.items()):
        for place in itertools.accumulate(len(token[spacy.attrs.ORTH]) for token in tokens[:-1]):
            if word[place - 1 : place + 1].isalnum():
                starts[word[place:]].append(rf"\b{re.escape(word[:place])}")
    breaks = [rf"(?={re.escape(end)}\b)(?<={'|'.join(beginnings)})" for end, beginnings in starts.items()]
    breaks += [
        rf"(?<=[0-9])(?=(?:{UNITS})\b|\p{{Sc}})",
        r"(?<=\p{Sc})(?=\w)",  # currency signs
        r"(?<=\S)(?=\p{So})|(?<=\p{So})(?=\S)",  # symbols, such as ° and emoji
    ]
    return normalizers.Sequence([normalizers.Replace(Regex("|".join(breaks)), " "), *filter(None, [normalizer])])
