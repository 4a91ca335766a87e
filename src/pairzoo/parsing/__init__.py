"""From text to words, tags, entity types and labelled arcs."""

from .parse import Inventory, Parse, Parser
from .pipeline import DEFAULT_PARSER

__all__ = ["DEFAULT_PARSER", "Inventory", "Parse", "Parser"]
