"""Turns `--model auto` into one of its recipes, by the data's task and language."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from .. import catalog, recipes
from ..errors import require
from ..io.hub import model_path
from ..options import typed_options
from ..output.console import silenced
from ..runs.config import options_of
from .request import Request

_SAMPLED_TEXTS = 2000


def picked(request: Request, in_memory: Any = None) -> Request:
    """Return the request with the recipe that `auto` picks for its data. Any other request is returned as it is."""
    if request.model != recipes.AUTO:
        return request
    stored, given = options_of("data", request.file_options), options_of("data", request.options)
    options = typed_options(catalog.data_class(request.data), "data", given, stored, request.trust_code)
    with silenced():  # the run reads the data again, and then reports on it
        data = catalog.data_module(request.data, options, in_memory)
        texts = sorted(data.texts())  # so that all folds get the same sample
        data.check_trainable()
    english, multilingual = recipes.AUTO_RANKING if data.task.ranks_groups else recipes.AUTO_OTHER
    sample = tuple(texts[:: len(texts) // _SAMPLED_TEXTS + 1])
    names_encoder = "model.encoder" in {*request.file_options, *request.options}  # it then takes the start's place
    is_english = names_encoder or _pieces(english, sample) <= _pieces(multilingual, sample)
    return replace(request, model=english if is_english else multilingual)


@lru_cache(maxsize=8)
def _pieces(recipe: str, texts: Sequence[str]) -> int:
    """Count the word pieces into which a recipe's start splits the texts. Each unknown character counts as one.

    A model splits a language that it has not learned into many short pieces. Jargon and codes are split by all models
    alike, so unlike a count of unknown words, a comparison of two counts does not mistake them for another language.
    """
    from tokenizers import Tokenizer

    start = recipes.options(recipe, "", "small")["model.encoder"]
    file = model_path(start, "tokenizer.json")
    require(file is not None, f"{start} has no tokenizer.json here. Name a matcher with --model.")
    tokenizer = Tokenizer.from_file(str(file))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    unknown = {tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
    return sum(
        end - begin if piece in unknown else 1
        for pieces in tokenizer.encode_batch(list(texts), add_special_tokens=False)
        for piece, (begin, end) in zip(pieces.ids, pieces.offsets, strict=True)
    )
