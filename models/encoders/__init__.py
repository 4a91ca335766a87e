"""Word encoders: static vectors, or a pretrained transformer that reads the pair jointly."""

from pairzoo.encoder import WordEncoder
from pairzoo.schema import Schema

from .static import StaticEncoder
from .transformer import TransformerEncoder
from .vectors import SpacyVectors

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def word_encoder(name: str, schema: Schema) -> WordEncoder:
    """`spacy` for the parser's own vectors; otherwise a Hugging Face model's name or folder."""
    if name == "spacy":
        return StaticEncoder(SpacyVectors(schema.parser))
    return TransformerEncoder(name, schema.max_words)
