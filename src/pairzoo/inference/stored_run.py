"""Rebuilds the matcher of a finished run, or builds the one that runs a model from the Hub, written `hf:NAME`."""

import os
import shlex
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .. import catalog
from ..errors import UserError, require
from ..files import PathLike
from ..io.hub import model_file
from ..matcher import Matcher
from ..options import typed_options
from ..runs import Run, RunRecord
from ..runs.config import options_of, read_config
from ..runs.fingerprint import scoring_fingerprint
from ..runs.run import read_checkpoint
from ..tasks import Classification, Ranking, Task
from ..tasks.labels import matching_label
from ..tasks.scores import RawScore
from ..text.schema import Schema
from ..text.words import AT_SPACES, WordSplitter
from .stored import Stored, check_finished

_EXPLAINED_WORDS = 500  # a transformer reads the text itself, so only `explain` uses the words
_LARGEST_DISTANCE = 1024  # of a dot product or a distance between embeddings
_LARGEST_SCORE = 32  # of a regression head; a wider range would lose digits, as scores pass through a softmax


@dataclass
class StoredRun(Stored):
    """The stored settings of a finished run, from which its parser and its matcher are rebuilt."""

    run: Run
    record: RunRecord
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
        if content["task"].get("threshold") != run.record.task_json.get("threshold"):
            raise run.damaged(run.schema_file, "its threshold differs from that in metrics.json")
        return cls(
            run.path, options, schema, content["parser_fingerprint"], allow_changed, run, run.record, content["encoder"]
        )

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
        if model is not None and self.record.scoring_fingerprint not in (None, scoring_fingerprint(matcher)):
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


def hub_matcher(name: str) -> Matcher:
    """Return a matcher that gives the scores of a sequence-classification model or of a sentence-embedding model.

    Only the model's own limit on length truncates a text.
    """
    kind = catalog.hub_matcher_name(name)
    task = _task_of_embedder(name) if kind == "bi-encoder" else _task_of_head(name)
    cls: Any = catalog.matcher_class(kind)
    matcher = cls(Schema(task, WordSplitter.inventory, _EXPLAINED_WORDS, AT_SPACES), encoder=name)
    require(not matcher.encoder.caveats, " ".join([*matcher.encoder.caveats, "Choose a model that is complete."]))
    return matcher


def _task_of_embedder(name: str) -> Task:
    similarity = (model_file(name, "config_sentence_transformers.json") or {}).get("similarity_fn_name")
    known = (None, "cosine", "dot", "euclidean", "manhattan")
    require(similarity in known, f"{name} compares by {similarity!r}, which pairzoo lacks. Choose another model.")
    return RawScore(-1, 1) if similarity in (None, "cosine") else RawScore(-_LARGEST_DISTANCE, _LARGEST_DISTANCE)


def _task_of_head(name: str) -> Task:
    """Return the task that decodes a head's outputs as transformers' text-classification pipeline does."""
    config = model_file(name, "config.json")
    named = config.get("id2label") or {str(n): f"LABEL_{n}" for n in range(config.get("num_labels", 2))}
    labels, problem = tuple(named[key] for key in sorted(named, key=int)), config.get("problem_type")
    if len(labels) == 1:
        return RawScore(-_LARGEST_SCORE, _LARGEST_SCORE) if problem == "regression" else Ranking()
    require(
        problem in (None, "single_label_classification") and len(set(labels)) == len(labels),
        f"{name} does not choose one of several distinct labels for a pair. Choose a model that does.",
    )
    if len(labels) == 2:  # the positive label must come second, and the matcher reorders the head's outputs
        labels = tuple(sorted(labels, key=matching_label(labels).__eq__))
    return Classification(labels)
