"""Notice text that the parser or the word encoder does not know, such as text in another language."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import require
from ..text.featurizer import Featurizer
from ..text.parse import Parse
from ..text.pipeline import vector_rows

# The default pipeline lacks at most 2.5% of the words of an English benchmark, and 4.4% of those of 40 tweets. It lacks
# 8% or more of Spanish, and 20% of German.
_MOST_UNKNOWN = 0.07
_SAMPLED_TEXTS = 2000
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def language_warnings(parses: Sequence[bytes], pipeline: Path | None, featurizer: Featurizer) -> list[str]:
    """Return a warning for the parser and one for the encoder, each only if too much of the text is unknown to it.

    Args:
        parses: The packed parses of the texts. Only words with a letter count, as numbers and emoji fit any language.
        pipeline: The folder of the spaCy pipeline, or None if the parses come from a file.
        featurizer: The matcher's featurizer.
    """
    sample = parses[:: len(parses) // _SAMPLED_TEXTS + 1]
    words = [word for packed in sample for word in Parse.packed_words(packed) if any(map(str.isalpha, word))]
    found = []
    if words and pipeline and (share := _share_without_vector(words, pipeline)) > _MOST_UNKNOWN:
        found.append(
            f"Warning: the parser does not know {share:.0%} of the words. If the texts are in another language, name "
            "an encoder for it with --model.encoder, and a spaCy pipeline with --data.parser. A matcher that reads "
            "no syntax needs only the language's code, as in --data.parser blank:de."
        )
    if words and (share := featurizer.unknown_share(words)) > _MOST_UNKNOWN:
        found.append(
            f"Warning: the encoder does not know {share:.0%} of the words or word pieces. "
            "Name one that fits the texts with --model.encoder."
        )
    return found


def require_readable(texts: Sequence[str], featurizer: Featurizer) -> None:
    """Raise a `UserError` if many of the texts are mostly unknown tokens, which all look alike to the encoder."""
    sample = texts[:: len(texts) // _SAMPLED_TEXTS + 1]
    unreadable = [text for text in sample if featurizer.cannot_read(text)]
    require(
        len(unreadable) <= _MOST_UNKNOWN * len(sample),
        f"The encoder cannot read {len(unreadable) / max(len(sample), 1):.0%} of the texts, such as "
        f"{''.join(unreadable[:1])!r:.60}. Name one for their language, as in --model.encoder {_MULTILINGUAL}",
    )


def _share_without_vector(words: Sequence[str], pipeline: Path) -> float:
    """Return the share of the words that the pipeline has no vector for, or 0 if it has no vectors to judge by."""
    from spacy.strings import get_string_id

    rows = vector_rows(pipeline)
    unknown = (get_string_id(word) not in rows and get_string_id(word.lower()) not in rows for word in words)
    return sum(unknown) / len(words) if rows else 0.0
