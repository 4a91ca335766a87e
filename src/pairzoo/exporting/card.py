"""This module builds the model card that is saved as an export's README.md."""

from ..inference.predictor import Predictor
from ..output.markup import markdown_text
from ..runs.model_card import model_card
from ..system.paths import file_names_only
from .transformers_folder import usage


def export_card(predictor: Predictor, format: str, checks: str) -> str:
    """Return the run's model card with a section on the export, or that section alone for a model from the Hub."""
    section = ["## This export", checks]
    if record := predictor.record:
        card = model_card(record, predictor.matcher.schema, usage(predictor) if format == "transformers" else None)
        return "\n\n".join([card.rstrip(), *section, "The scores above are those of the run.\n"])
    title = markdown_text(file_names_only(predictor.title))
    return "\n\n".join([f"# {title}", "A copy of that model. Its terms of use apply.", *section]) + "\n"
