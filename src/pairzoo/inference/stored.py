"""This module holds what runs and exports share when they are opened: their settings, and rebuilding their parser."""

import os
import shlex
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import UserError, python_command, require
from ..parsing import DEFAULT_PARSER, Parser
from ..parsing.pipeline import find_pipeline
from ..parsing.random_syntax import RandomSyntax
from ..parsing.relabelled import Relabelled
from ..parsing.words import WordSplitter, finds_only_words
from ..runs import Run
from ..schema import Schema

PathLike = str | os.PathLike[str]


@dataclass
class Stored:
    """The settings that the folder `path` stores, from which its parser is rebuilt."""

    path: Path
    options: dict[str, Any]
    schema: Schema
    parser_fingerprint: str
    allow_changed: bool

    def parser(self, parses: PathLike | None, cached: bool, finds_entities: bool = True) -> Parser:
        from ..parsing.conllu import ConlluParser
        from ..parsing.spacy_parser import SpacyParser

        parser: Parser
        is_random = self.options.get("data.random_syntax")
        if self.parser_fingerprint.startswith("conllu-"):
            require(
                parses is not None,
                f"{self.path} was trained on parses from a CoNLL-U file. Parse the new texts with the "
                "same tool, and give its output with --parses.",
            )
        if parses is not None:
            arcs: Any = self.parser_fingerprint.partition("conllu-")[2] or "tree"
            parser = ConlluParser(Path(parses).expanduser(), arcs)
        elif finds_only_words(self.schema.parser):
            parser = WordSplitter(self.schema.parser, self.schema.max_words)
        else:
            self._check_pipeline()
            # A random tree depends on the length of the whole text.
            parser = SpacyParser(
                self.schema.parser, cached, None if is_random else self.schema.max_words, finds_entities
            )
        self._check_same("parser", self.parser_fingerprint, parser.fingerprint)
        if parser.inventory != self.schema.inventory:
            parser = Relabelled(parser, self.schema.inventory)
        return RandomSyntax(parser, self.options["seed"]) if is_random else parser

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
