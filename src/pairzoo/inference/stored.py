"""Holds what runs and exports share when they are opened: their settings, from which their parser is rebuilt."""

import shlex
import warnings
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from ..errors import UserError, python_command, require
from ..files import PathLike
from ..records import Options
from ..runs import Run
from ..text.conllu import arcs_in
from ..text.parse import Parser
from ..text.parsers import build_parser
from ..text.pipeline import DEFAULT_PARSER, find_pipeline
from ..text.schema import Schema
from ..text.words import AT_SPACES, finds_only_words


@dataclass
class Stored:
    """The settings that the folder `path` stores."""

    path: Path
    options: Options
    schema: Schema
    parser_fingerprint: str
    allow_changed: bool

    def parser(self, parses: PathLike | None, cached: bool, finds_entities: bool = True) -> Parser:
        """Return the parser that the matcher was trained with, or raise a `UserError` if it is missing or changed."""
        schema, arcs = self.schema, arcs_in(self.parser_fingerprint)
        require(
            arcs is None or parses is not None,
            f"{self.path} was trained on parses from a CoNLL-U file. Parse the new texts with the "
            "same tool, and give its output with --parses.",
        )
        if parses is None and not finds_only_words(schema.parser):
            self._check_pipeline()
        if parses is None and schema.parser != AT_SPACES:
            import_module("spacy")  # while loading, so that the first prediction does not wait for it
        parser = build_parser(
            schema.parser,
            schema.max_words,
            parses=parses,
            arcs=arcs or "tree",
            random_seed=self.options["seed"] if self.options.get("data.random_syntax") else None,
            inventory=schema.inventory,
            cached=cached,
            finds_entities=finds_entities,
        )
        self._check_same("parser", self.parser_fingerprint, parser.fingerprint)
        return parser

    def _check_pipeline(self) -> None:
        name = self.schema.parser
        command = ["pairzoo", "prepare"] if name == DEFAULT_PARSER else ["spacy", "download", Path(name).name]
        require(
            find_pipeline(name) is not None,
            f"{self.path} needs the spaCy pipeline {name}, which is missing. Install it with:\n"
            f"  {python_command(*command)}\nor give its folder with --parser.",
        )

    def _check_same(self, what: str, then: str | None, now: str | None) -> None:
        if then != now:
            problem = f"{self.path} was trained with different {what}: {then} then, {now} now."
            require(self.allow_changed, f"{problem} Give the original, or accept other answers with --allow_changed.")
            warnings.warn(problem, stacklevel=4)


def check_finished(run: Run) -> None:
    if run.is_finished:
        require(
            not run.record.is_outside,
            f"{run.path} holds only another system's predictions, and no model. Use it with `compare` or `errors`.",
        )
        return
    if run.config_file.exists():
        raise UserError(f"{run.path} is unfinished. Go on with: pairzoo train --resume {shlex.quote(str(run.path))}")
    inside = sorted(path.parent for path in run.path.glob("*/metrics.json"))
    hint = f"Did you mean {inside[-1]}?" if inside else "Give a folder such as lightning_logs/isg-sick/version_0."
    raise UserError(f"{run.path} is no run's folder. {hint}")
