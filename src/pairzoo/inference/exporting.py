"""Holds `pairzoo.export`, which writes an export with its model card, checks it, and only then puts it in place."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

from ..errors import UserError, reason, require
from ..files import PathLike, filling, write_text
from ..output.console import note, silenced
from ..output.markup import markdown_text
from ..runs.export import Export
from ..runs.model_card import model_card
from ..runs.outputs import output_folder
from ..runs.paths import file_names_only
from ..tasks.thresholds import Threshold
from .evaluation import evaluate
from .export_onnx import largest_difference, write_onnx
from .export_transformers import usage, write_transformers
from .loading import load
from .predictor import Predictor
from .rewriting import quantise
from .standalone import standalone_usage
from .thresholds import threshold_for

_TOLERANCE = 1e-4
_FORMATS = ("onnx", "transformers", "embeddings")


@dataclass(frozen=True)
class Exported:
    """An export's folder, and what its checks measured. It can be passed wherever a path is expected."""

    path: Path
    largest_difference: float
    """The largest difference between the float32 export and the run, in any probability of the sample pairs."""
    metric: str | None = None
    """With `int8`, the metric that was measured on the validation split."""
    float32_score: float | None = None
    int8_score: float | None = None
    threshold: float | None = None
    """The decision threshold that the export stores, if it is not the run's."""

    def __fspath__(self) -> str:
        return str(self.path)

    def summary(self) -> str:
        """Return a sentence for each check."""
        text = f"In float32, it agrees with the original on sample pairs to {self.largest_difference:.1e}."
        if self.threshold is not None:
            text += f" It has the threshold {self.threshold:.6g} in place of the run's."
        if self.float32_score is None or self.int8_score is None:
            return text
        before, after = self.float32_score, self.int8_score
        return f"{text} In int8, dev {self.metric} goes from {before:.4f} to {after:.4f} ({after - before:+.4f})."


def export(
    run: PathLike | Predictor,
    out: PathLike,
    *,
    threshold: Threshold | None = None,
    int8: bool = False,
    format: str = "onnx",
    max_loss: float = 0.005,
    data: Any = None,
    options: Mapping[str, Any] | None = None,
) -> Exported:
    """Write a trained matcher as a folder that predicts without torch, as the command `pairzoo export` does.

    Args:
        run: A run's folder, a `Run`, `hf:NAME`, or a `Predictor` from `pairzoo.load`, which has further options.
        out: The folder to write. It must be new or empty.
        threshold: A threshold or a target, as in `Predictor.predict`. The export stores it in place of the run's.
        int8: Whether to compute with 8-bit weights, which makes a transformer faster and changes its scores a little.
        format: `onnx` for a folder that `pairzoo.load` opens, `transformers` for one that transformers and
            sentence-transformers open, or `embeddings` for such a folder with only the encoder of a bi-encoder.
        max_loss: The largest fall in the main metric on the validation split that `int8` may cause.
        data: The data on whose validation split that fall is measured. The default is the run's own data.
        options: The options of `data`, as in `pairzoo.evaluate`.

    Raises:
        UserError: The matcher cannot be exported, or the export fails a check. Nothing is written then.
    """
    folder = output_folder(out)
    require(format in _FORMATS, f"--format must be one of {', '.join(_FORMATS)}, not {format!r}.")
    require(not int8 or format == "onnx", "--int8 is for the format onnx. Leave it out.")
    require(threshold is None or format != "embeddings", "Embeddings have no --threshold. Leave it out.")
    require(int8 or (data is None and not options), "--data is for measuring what --int8 loses. Leave it out.")
    require(isinstance(max_loss, Real) and max_loss >= 0, f"--max_loss must be 0 or more, not {max_loss!r}.")
    predictor = run if isinstance(run, Predictor) else load(run, cache_parses=True)
    matcher = predictor.require_matcher("export again")
    require(matcher.device.type == "cpu", "An export is made on the CPU. Leave --device out.")
    before = _dev_score(predictor, data, options) if int8 else None  # first, because the data may be missing
    own_task = predictor.task  # int8's loss is measured at its threshold, since scores are erratic at an extreme one
    with silenced() if int8 else nullcontext():  # int8 moves the scores, so it chooses again
        predictor = _deciding_at(predictor, threshold)

    with filling(folder, last=Export(folder).manifest_file.name) as draft:
        with _refusing(predictor):
            if format != "onnx":
                difference = write_transformers(predictor, draft, only_embeddings=format == "embeddings")
                example: str | None = usage(predictor)
            else:
                manifest = write_onnx(predictor, Export(draft), folder)
                difference = largest_difference(predictor, _opened(draft, predictor))
                example = standalone_usage(Export(draft), manifest, predictor.schema)
            require(
                difference <= _TOLERANCE,
                f"its export differs from it by {difference:.1e} on sample pairs, and {_TOLERANCE:g} is the limit",
            )
        result = Exported(folder, difference)
        if before:
            if not hasattr(matcher.word_encoder, "tokenizer"):
                note("This matcher has no transformer, so int8 will probably be slower than float32.")
            can_batch = quantise(Export(draft).model_file)
            manifest |= {"int8": True, "batches_equal_lengths": can_batch}
            Export(draft).write(manifest)
            quantised = _opened(draft, predictor)
            quantised.task = own_task
            quantised.origin = predictor.origin  # only the run knows its training pairs, which neither score counts
            with silenced():
                metric, after = _dev_score(quantised, data, options)
            predictor = _deciding_at(predictor, threshold_for(quantised, threshold))
            Export(draft).write(manifest | {"task": predictor.task.to_json()})
            example = standalone_usage(Export(draft), manifest, predictor.schema)
            result = replace(result, metric=metric, float32_score=before[1], int8_score=after)
            require(
                before[1] - after <= max_loss,
                f"In int8, dev {metric} falls from {before[1]:.4f} to {after:.4f}, by more than {max_loss:g}, so "
                "nothing was written. Leave --int8 out, or accept the loss with a higher --max_loss.",
            )
        result = result if threshold is None else replace(result, threshold=predictor.task.decision_threshold)
        write_text(draft / "README.md", export_card(predictor, example, result.summary()))
    return result


def _deciding_at(predictor: Predictor, threshold: Threshold | None) -> Predictor:
    """Return a predictor that shares the model, but has this threshold as its own."""
    other = copy(predictor)
    other.task = predictor.task_at(threshold_for(predictor, threshold))
    return other


def _opened(draft: Path, original: Predictor) -> Predictor:
    return load(draft, symmetric=original.symmetric, parses=original.parser.file)


def _dev_score(predictor: Predictor, data: Any, options: Mapping[str, Any] | None) -> tuple[str, float]:
    try:
        return evaluate(predictor, data, split="dev", options=options).main_score
    except UserError as error:
        raise UserError(f"{error}\n--int8 needs labelled pairs to measure its loss on, which --data names.") from error


@contextmanager
def _refusing(predictor: Predictor) -> Iterator[None]:
    """Report any failure to trace or to run a matcher as a refusal that names the matcher."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:  # the exporter and the runtime raise errors of many classes
        cause = error if isinstance(error, UserError) else reason(error)
        raise UserError(
            f"Cannot export {predictor.origin.title}: {cause}. Nothing was written. "
            "`pairzoo.load` still opens the original."
        ) from error


def export_card(predictor: Predictor, example: str | None, checks: str) -> str:
    """Return the run's model card with a section on the export, or that section alone for a model from the Hub."""
    section = ["## This export", checks]
    if record := predictor.record:
        card = model_card(record, predictor.schema, example)
        return "\n\n".join([card.rstrip(), *section, "The scores above are those of the run.\n"])
    title = markdown_text(file_names_only(predictor.origin.title))
    parts = [f"# {title}", "A copy of that model. Its terms of use apply.", example, *section]
    return "\n\n".join(filter(None, parts)) + "\n"
