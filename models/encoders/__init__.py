"""Word encoders: static vectors, or a pretrained transformer that reads the pair jointly."""

from pathlib import Path

from pairzoo.encoder import WordEncoder
from pairzoo.schema import Schema

from .static import StaticEncoder
from .transformer import TransformerEncoder
from .vector_files import TORCHTEXT_NAME, file_vectors, torchtext_vectors
from .vectors import SpacyVectors

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def word_encoder(name: str, schema: Schema) -> WordEncoder:
    """`spacy` for the parser's own vectors, a vector file, a torchtext name, or a Hugging Face name or folder."""
    name = schema.saved_encoder or name
    path = Path(name).expanduser()
    if name == "spacy":
        return StaticEncoder(SpacyVectors(schema.parser))
    if path.is_file() or path.suffix in (".txt", ".vec", ".gz"):
        return StaticEncoder(file_vectors(path))
    if TORCHTEXT_NAME.fullmatch(name):
        return StaticEncoder(torchtext_vectors(name))
    return TransformerEncoder(str(path) if path.is_dir() else name, schema.max_words, not schema.saved_encoder)
