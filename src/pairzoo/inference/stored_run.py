"""This module rebuilds the matcher of a finished run."""

import os
import shlex
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import UserError, require
from ..matcher import Matcher
from ..options import catalog
from ..options.config import typed_options
from ..runs import Run
from ..runs.checkpoint import read_checkpoint
from ..runs.config import options_of, read_config
from ..runs.identity import code_fingerprint
from ..schema import Schema
from .stored import PathLike, Stored, check_finished


@dataclass
class StoredRun(Stored):
    """The stored settings of a finished run, from which its parser and its matcher are rebuilt."""

    run: Run
    encoder: dict[str, Any] | None

    @classmethod
    def of(cls, run: Run, allow_changed: bool) -> "StoredRun":
        check_finished(run)
        run.check_config()
        content, options = run.read(run.schema_file), read_config(run.config_file)
        try:
            options["model.name"], options["data.name"], options["seed"]  # raises KeyError if one is missing
            schema = Schema.from_json(content)
        except (LookupError, TypeError, AttributeError) as error:
            raise run.damaged(run.schema_file if "seed" in options else run.config_file, error) from error
        return cls(run.path, options, schema, content["parser_fingerprint"], allow_changed, run, content["encoder"])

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
