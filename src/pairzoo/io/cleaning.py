"""Normalise a text before it reaches the parser and the encoder."""

import re
import unicodedata

from ..errors import UserError

_BRACKETS = dict(zip(["lrb", "rrb", "lsb", "rsb", "lcb", "rcb"], "()[]{}", strict=True))
_BRACKET = re.compile(r"-([lr][rsc]b)-", re.IGNORECASE)
_QUOTATION = re.compile(r"(?<!`)``([^`]+?)''")
_QUOTE = re.compile(r"(?<!\S)(``|'')(?!\S)")
_SINGLE_QUOTE = re.compile(r"(?<!\S)`(?= [^`]* '(?!\S))")  # only where a lone apostrophe closes it
_SURROGATE = re.compile("[\ud800-\udfff]")


def clean(text: str) -> str:
    """Return a text with single spaces, composed accents (NFC), and Penn Treebank escapes undone.

    For example, `-LRB-` becomes `(`, and the Treebank's doubled backticks and apostrophes become `"`.

    Raises:
        UserError: If the text holds half of a Unicode surrogate pair.
    """
    if not text.isascii() and _SURROGATE.search(text):
        raise UserError("a text holds half of a Unicode surrogate pair. Remove it, or export it again.")
    text = " ".join((text if text.isascii() else unicodedata.normalize("NFC", text).replace("\ufeff", "")).split())
    if "-" in text:
        text = _BRACKET.sub(lambda escape: _BRACKETS[escape[1].lower()], text)
    if "`" in text or "''" in text:
        text = _SINGLE_QUOTE.sub("'", _QUOTE.sub('"', _QUOTATION.sub(r'"\1"', text)))
    return text
