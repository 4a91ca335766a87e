"""This module holds `Explanation`, which collects what a matcher computed for one pair and exports it."""

import json
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from scipy.optimize import linear_sum_assignment
from torch import Tensor

from ..errors import checked_suffix
from ..matcher import MatcherOutput
from ..output.markup import html_page
from ..parsing import Parse
from ..schema import Schema
from ..system.folders import replacing
from ..tasks import Classification
from .leaving_out import Scorer, word_effects
from .records import ExplanationRecord, Matrix, Sentence

_FORMATS = (".html", ".png", ".svg", ".pdf", ".json")


class Explanation(ExplanationRecord):
    """The alignment or the words behind one prediction, which can be drawn, saved, or shown in a notebook.

    `Predictor.explain` returns one. `ExplanationRecord` describes its fields.
    """

    @classmethod
    def of(
        cls,
        title: str,
        schema: Schema,
        parses: tuple[Parse, Parse],
        output: MatcherOutput,
        is_cut: bool,
        scorer: Scorer | None = None,
    ) -> "Explanation":
        """Build the explanation from a matcher's output for a batch of one pair.

        If the output has no alignment, `scorer` is required, and scores the pair without each of its words.
        """
        task = schema.task
        a, b = (Sentence.of(parse, schema.inventory) for parse in parses)
        prediction = task.decode(output.probabilities)[0] | ({"cut": True} if is_cut else {})
        branches = {name: task.decode(logits.softmax(-1))[0] for name, logits in output.logits.items()}
        maps = {name: _first(matrix) for name, matrix in output.maps.items()}
        it = cls(title, a, b, prediction, branches, [], maps, [], None, [])
        if isinstance(task, Classification) and task.positive is not None:
            it.threshold, it.positive = task.threshold, task.positive
        if output.alignment is None:
            assert scorer is not None
            return replace(it, effects=word_effects(task, parses, prediction, scorer))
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
        broken = output.broken_arcs and (_mostly_broken(output.broken_arcs[0]), _mostly_broken(output.broken_arcs[1]))
        return replace(
            it,
            alignment=alignment,
            links=links,
            arc_alignment=arc_alignment,
            matched_arcs=matched_arcs,
            broken_arcs=broken,
        )

    def to_json(self) -> dict[str, Any]:
        """Return all fields as a dict of plain JSON values."""
        return json.loads(json.dumps(asdict(self)))

    def figure(self) -> Any:
        """Return a Matplotlib figure of the prediction, with the parses and main heat maps, or the words' effects."""
        from .figures import overview

        return overview(self)

    def html(self, whole_page: bool = True) -> str:
        """Return HTML that shows the prediction, with the parses and all heat maps, or the words' effects.

        Args:
            whole_page: Whether to return a complete document. If false, return a fragment to embed, as in a notebook.
        """
        from ..output.drawing import svg
        from .figures import heat_maps, trees

        panels = [] if self.effects else [svg(panel) for panel in heat_maps(self)]
        return html_page("explanation.html", it=self, texts=svg(trees(self)), panels=panels, whole_page=whole_page)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the explanation to a file.

        Args:
            path: The file. Its suffix selects the format, and is `.html`, `.png`, `.svg`, `.pdf` or `.json`.

        Raises:
            UserError: The suffix is none of these, or the file cannot be written.
        """
        from ..output.drawing import write

        file = Path(path).expanduser()
        suffix = checked_suffix(file, _FORMATS)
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
