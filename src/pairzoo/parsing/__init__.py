"""Parse texts into words, part-of-speech tags, entity types and labelled dependency arcs."""

from .parse import Inventory, Parse, Parser
from .pipeline import DEFAULT_PARSER

__all__ = ["DEFAULT_PARSER", "Inventory", "Parse", "Parser"]
