"""This package holds the word encoders: static vectors, and pretrained transformers that read both texts together."""

from pathlib import Path

from pairzoo.encoder import WordEncoder
from pairzoo.errors import require
from pairzoo.text.schema import Schema
from pairzoo.text.vectors import (
    TORCHTEXT_NAME,
    SpacyVectors,
    file_vectors,
    is_static,
    is_vector_file,
    torchtext_vectors,
)
from pairzoo.text.words import finds_only_words

from .static import StaticEncoder
from .transformer import TransformerEncoder

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def word_encoder(name: str, schema: Schema) -> WordEncoder:
    """Build the word encoder that `name` describes.

    Args:
        name: `spacy` for the vectors of the parser's own pipeline, the path of a vector file, a torchtext name such as
            `glove.840B.300d`, or the name or folder of a Hugging Face model.
        schema: The matcher's schema. While a run is being loaded, its `saved_encoder` replaces `name`.

    Returns:
        A module that maps a `PairBatch` to a vector of size `width` for each word, and a vector of size `pair_width`
        for each pair.

    Raises:
        UserError: The vectors or the model cannot be loaded.
    """
    name = schema.saved_encoder or name
    path = Path(name).expanduser()
    if name == "spacy":
        require(
            not finds_only_words(schema.parser),
            f"--data.parser {schema.parser} has no word vectors. Name a file or a model with --model.encoder.",
        )
        return StaticEncoder(SpacyVectors(schema.parser))
    if is_vector_file(path):
        return StaticEncoder(file_vectors(path))
    if TORCHTEXT_NAME.fullmatch(name):
        return StaticEncoder(torchtext_vectors(name))
    return TransformerEncoder(transformer_name(name, schema), schema)


def transformer_name(name: str, schema: Schema) -> str:
    """Return the name or the folder from which to load a Hugging Face model.

    Raises:
        UserError: `name` describes static vectors.
    """
    name = schema.saved_encoder or name
    path = Path(name).expanduser()
    require(
        not is_static(name),
        f"This matcher needs a Hugging Face model, but {name} holds static vectors. Change --model.encoder.",
    )
    return str(path) if path.is_dir() else name
