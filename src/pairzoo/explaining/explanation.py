"""This module holds `Explanation`, which collects what a matcher computed for one pair and exports it."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from scipy.optimize import linear_sum_assignment
from torch import Tensor

from ..errors import require
from ..matcher import MatcherOutput
from ..output.markup import html_page
from ..parsing import Parse
from ..schema import Schema
from ..system.folders import replacing
from .records import ExplanationRecord, Matrix, Sentence

_FORMATS = (".html", ".png", ".svg", ".pdf", ".json")


class Explanation(ExplanationRecord):
    """The alignment behind one prediction, which can be drawn, saved, or shown in a notebook.

    `Predictor.explain` returns one. `ExplanationRecord` describes its fields.
    """

    @classmethod
    def of(
        cls, title: str, schema: Schema, parses: tuple[Parse, Parse], output: MatcherOutput, is_cut: bool
    ) -> "Explanation":
        """Build the explanation from a matcher's output for a batch of one pair. The output must have an alignment."""
        assert output.alignment is not None
        a, b = (Sentence.of(parse, schema.inventory) for parse in parses)
        alignment = _first(output.alignment)
        links = list(zip(*(side.tolist() for side in linear_sum_assignment(alignment, maximize=True)), strict=True))
        arc_alignment = None if output.arc_alignment is None else _first(output.arc_alignment)
        partner = dict(links)
        matched_arcs = [
            (m, n)
            for m, x in enumerate(a.arcs)
            for n, y in enumerate(b.arcs)
            if arc_alignment and arc_alignment[m][n] > 0
            if {partner.get(x.head), partner.get(x.dependent)} == {y.head, y.dependent}
        ]
        prediction = schema.task.decode(output.probabilities)[0] | ({"cut": True} if is_cut else {})
        branches = {name: schema.task.decode(logits.softmax(-1))[0] for name, logits in output.logits.items()}
        maps = {name: _first(matrix) for name, matrix in output.maps.items()}
        broken = output.broken_arcs and (_mostly_broken(output.broken_arcs[0]), _mostly_broken(output.broken_arcs[1]))
        return cls(title, a, b, prediction, branches, alignment, maps, links, arc_alignment, matched_arcs, broken)

    def to_json(self) -> dict[str, Any]:
        """Return all fields as a dict of plain JSON values."""
        return json.loads(json.dumps(asdict(self)))

    def figure(self) -> Any:
        """Return a Matplotlib figure with the prediction, the two parses and the main heat maps."""
        from .figures import overview

        return overview(self)

    def html(self, whole_page: bool = True) -> str:
        """Return HTML that shows the prediction, the two parses and all heat maps.

        Args:
            whole_page: Whether to return a complete document. If false, return a fragment to embed, as in a notebook.
        """
        from ..output.drawing import svg
        from .figures import heat_maps, trees

        panels = [svg(panel) for panel in heat_maps(self)]
        return html_page("explanation.html", it=self, trees=svg(trees(self)), panels=panels, whole_page=whole_page)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the explanation to a file.

        Args:
            path: The file. Its suffix selects the format, and is `.html`, `.png`, `.svg`, `.pdf` or `.json`.

        Raises:
            UserError: The suffix is none of these, or the file cannot be written.
        """
        from ..output.drawing import write

        file = Path(path).expanduser()
        suffix = file.suffix.lower()
        require(suffix in _FORMATS, f"Cannot tell the format of {file}. End its name with {', '.join(_FORMATS)}.")
        with replacing(file) as draft:
            if suffix in (".html", ".json"):
                draft.write_text(self.html() if suffix == ".html" else json.dumps(self.to_json()), encoding="utf-8")
            else:
                write(self.figure(), draft, suffix[1:])

    def _repr_html_(self) -> str:
        return self.html(whole_page=False)

    def __repr__(self) -> str:
        return f"<{self.summary}>"


def _mostly_broken(arcs: Tensor) -> list[int]:
    return (arcs[0] > 0.5).nonzero()[:, 0].tolist()


def _first(batched: Tensor) -> Matrix:
    return batched[0].float().tolist()
