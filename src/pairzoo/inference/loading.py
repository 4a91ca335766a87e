"""This module opens a finished run for prediction.

Loading a run needs no network and no writable disk. It never executes code or unpickles arbitrary objects from the
run's folder.
"""

import os
import shlex
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from ..errors import UserError, python_command, require
from ..fetching import hub
from ..matcher import Matcher
from ..options import catalog
from ..options.config import typed_options
from ..output.console import silenced
from ..parsing import DEFAULT_PARSER, Parser
from ..parsing.conllu import ConlluParser
from ..parsing.pipeline import find_pipeline
from ..parsing.random_syntax import RandomSyntax
from ..parsing.relabelled import Relabelled
from ..parsing.spacy_parser import SpacyParser
from ..parsing.words import AT_SPACES, WordSplitter, finds_only_words
from ..runs import Run
from ..runs.checkpoint import read_checkpoint
from ..runs.config import options_of, read_config
from ..runs.identity import code_fingerprint
from ..schema import Schema
from .hub import hub_matcher
from .predictor import Predictor

PathLike = str | os.PathLike[str]


def load(
    run: PathLike,
    device: str | torch.device = "cpu",
    *,
    symmetric: bool = False,
    model: PathLike | type[Matcher] | None = None,
    parser: PathLike | None = None,
    parses: PathLike | None = None,
    vectors: PathLike | None = None,
    allow_changed: bool = False,
    cache_parses: bool = False,
    trust_code: bool = False,
) -> Predictor:
    """Open a finished run, and return a `Predictor` that scores raw text with it.

    Args:
        run: The run's folder or a `Run`, or `hf:NAME` for a Hugging Face model that classifies or embeds sentences.
        device: A torch device, such as `cpu`, `cuda` or `cuda:1`.
        symmetric: Whether predictions average over both orders of the two texts, unless a call says otherwise.
        model: The matcher's class, or the `.py` file that defines it. It is required for a matcher of your own.
        parser: The spaCy pipeline's current location, if it has moved since training.
        parses: A CoNLL-U file with parses of the texts that you will score. It is required if the run was trained on
            parses from such a file.
        vectors: The vector file's current location, if it has moved since training.
        allow_changed: Whether to warn, instead of raising an error, if the parser or the vectors differ from those that
            the run was trained with.
        cache_parses: Whether to use the parse cache.
        trust_code: Whether the matcher's stored options may name code to import, such as a class of your own.

    Raises:
        UserError: The run is unfinished or damaged, something that it needs is missing or has changed, or the device
            cannot be used.
    """
    name, opened = os.fspath(run), None
    with silenced(), torch.random.fork_rng(devices=[]):
        if name.startswith(hub.PREFIX):
            given = [model, parser, parses, vectors]
            require(given == [None] * 4, f"{name} needs no --model, --parser, --parses or --vectors. Leave them out.")
            text_parser: Parser = WordSplitter(AT_SPACES)
            matcher = hub_matcher(name.removeprefix(hub.PREFIX))
        else:
            stored = StoredRun.of(opened := Run(Path(run).expanduser()), allow_changed)
            if parser is not None:
                stored.schema = replace(stored.schema, parser=os.fspath(parser))
            text_parser = stored.parser(parses, cache_parses)
            matcher = stored.matcher(model, vectors, trust_code)
    try:
        matcher.to(torch.device(device))
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"Cannot use the device {device}: {str(error).splitlines()[0]}. Try cpu.") from error
    return Predictor(opened, matcher.eval().requires_grad_(False), text_parser, symmetric)


@dataclass
class StoredRun:
    """The stored settings of a finished run, from which its parser and its matcher are rebuilt."""

    run: Run
    options: dict[str, Any]
    schema: Schema
    parser_fingerprint: str
    encoder: dict[str, Any] | None
    allow_changed: bool

    @classmethod
    def of(cls, run: Run, allow_changed: bool) -> "StoredRun":
        _check_finished(run)
        run.check_config()
        content, options = run.read(run.schema_file), read_config(run.config_file)
        try:
            options["model.name"], options["data.name"], options["seed"]  # raises KeyError if one is missing
            parts = Schema.from_json(content), content["parser_fingerprint"], content["encoder"]
        except (LookupError, TypeError, AttributeError) as error:
            raise run.damaged(run.schema_file if "seed" in options else run.config_file, error) from error
        return cls(run, options, *parts, allow_changed)

    def parser(self, parses: PathLike | None, cached: bool) -> Parser:
        parser: Parser
        is_random = self.options.get("data.random_syntax")
        if self.parser_fingerprint.startswith("conllu-"):
            require(
                parses is not None,
                f"{self.run.path} was trained on parses from a CoNLL-U file. Parse the new texts with the "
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
            parser = SpacyParser(self.schema.parser, cached, None if is_random else self.schema.max_words)
        self._check_same("parser", self.parser_fingerprint, parser.fingerprint)
        if parser.inventory != self.schema.inventory:
            parser = Relabelled(parser, self.schema.inventory)
        return RandomSyntax(parser, self.options["seed"]) if is_random else parser

    def matcher(self, model: PathLike | type[Matcher] | None, vectors: PathLike | None, trust_code: bool) -> Matcher:
        run, name = self.run, str(self.options["model.name"])
        require(
            model is not None or not catalog.is_file(name),
            f"{run.path} was trained with the code in {name}, and a run never runs code by itself. "
            f"If you trust that file, add --model {shlex.quote(name)}, or in Python model=.",
        )
        cls = catalog.matcher_class(catalog.matcher_name(name if model is None else model))
        options = typed_options(cls, "model", {}, options_of("model", self.options), trust_code)
        schema = replace(self.schema, saved_encoder=self._saved_encoder(vectors))
        try:
            matcher = cls(schema, **options)
        except (OSError, ValueError, KeyError) as error:
            raise run.damaged(run.encoder_folder, error) from error
        if self.encoder and matcher.word_encoder:
            self._check_same("word vectors", self.encoder["fingerprint"], matcher.word_encoder.fingerprint)
        try:
            matcher.load_state_dict(read_checkpoint(run.best_checkpoint)["state_dict"])
        except RuntimeError as error:
            raise UserError(
                f"The weights in {run.path} do not fit the matcher {name} as its code and config.yaml now "
                f"stand. Put back what it was trained with.\n{str(error)[:500]}"
            ) from error
        if model is not None and run.record.code_fingerprint not in (None, code_fingerprint(matcher)):
            warnings.warn(
                f"{model}, or code that it builds on, has changed since {run.path} was trained.", stacklevel=3
            )
        return matcher

    def _saved_encoder(self, vectors: PathLike | None) -> str | None:
        """Return the run's `encoder` folder, or the name or path of its vectors, for `Schema.saved_encoder`."""
        if self.encoder is None:
            return None
        if self.encoder["fingerprint"] is None:  # a transformer, whose files are inside the run
            if not (self.run.encoder_folder / "config.json").is_file():
                raise self.run.damaged(self.run.encoder_folder, "its files are missing")
            return str(self.run.encoder_folder)
        name = self.encoder["name"] if vectors is None else os.path.abspath(vectors)  # noqa: PTH100
        if name == "spacy":
            self._check_pipeline()
        require(
            not Path(name).is_absolute() or Path(name).is_file(),
            f"{self.run.path} needs its word vectors, and {name} is missing. Say where they are with --vectors.",
        )
        return name

    def _check_pipeline(self) -> None:
        name = self.schema.parser
        command = ["pairzoo", "prepare"] if name == DEFAULT_PARSER else ["spacy", "download", Path(name).name]
        require(
            find_pipeline(name) is not None,
            f"{self.run.path} needs the spaCy pipeline {name}, which is missing. Install it with:\n"
            f"  {python_command(*command)}\nor give its folder with --parser.",
        )

    def _check_same(self, what: str, then: str | None, now: str | None) -> None:
        if then != now:
            problem = f"{self.run.path} was trained with different {what}: {then} then, {now} now."
            require(self.allow_changed, f"{problem} Give the original, or accept other answers with --allow_changed.")
            warnings.warn(problem, stacklevel=4)


def _check_finished(run: Run) -> None:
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
