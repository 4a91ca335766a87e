"""Checks that a run which is resumed, or taken for finished, was made from the same inputs as the present command."""

from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer

from ..data.module import PairDataModule
from ..errors import UserError, require
from ..matcher import Matcher
from ..runs import Run
from ..runs.checkpoint import read_checkpoint
from .checkpoints import BestCheckpoint


class EncoderFingerprint(Callback):
    """Stores the fingerprint of the word vectors in the checkpoint from which a run resumes."""

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        assert isinstance(pl_module, Matcher)
        checkpoint["encoder_fingerprint"] = encoder_fingerprint(pl_module)


def encoder_fingerprint(matcher: Matcher) -> str | None:
    return matcher.word_encoder.fingerprint if matcher.word_encoder else None


def check_resumable(run: Run, matcher: Matcher, data: PairDataModule) -> int:
    """Check that the run can go on to the result of an unbroken one, and return the number of steps that it has taken.

    Raises:
        UserError: If the data, the parser, the word vectors or the matcher's layers have changed, or if a checkpoint is
            missing or damaged.
    """
    if not run.last_checkpoint.exists():
        return 0
    last, vectors = read_checkpoint(run.last_checkpoint), encoder_fingerprint(matcher)
    anew = f"Put it back, or delete {run.last_checkpoint} to train from the start."
    try:
        data.load_state_dict(last[type(data).__qualname__])  # raises if the pairs or the parser have changed
        has_best = last["callbacks"][BestCheckpoint.__qualname__]["best"] > -float("inf")
        matcher.load_state_dict(last["state_dict"])
    except (LookupError, TypeError) as error:
        raise run.damaged(run.last_checkpoint, error) from error
    except RuntimeError as error:
        raise UserError(
            f"The matcher's code or config.yaml has changed since {run.path} began. {anew}\n{str(error)[:500]}"
        ) from error
    require(
        last.get("encoder_fingerprint", vectors) == vectors,  # the first release did not store it
        f"The file of word vectors has changed since {run.path} began. {anew}",
    )
    if has_best:
        require(run.best_checkpoint.exists(), f"{run.best_checkpoint} is missing, with the best weights so far. {anew}")
        read_checkpoint(run.best_checkpoint)
    return last["global_step"]


def check_finished(run: Run, inputs: dict[str, str | None]) -> None:
    """Raise a `UserError` unless the finished run was made from `inputs`, which `Experiment.inputs` returns."""
    record, encoder = run.record, run.read(run.schema_file)["encoder"] or {}
    for what, then in {
        "data": record.data_fingerprint,
        "parser": record.parser,
        "file of word vectors": encoder.get("fingerprint"),
        "matcher's code": record.code_fingerprint,
        "extra training data": record.extra_fingerprint,
        "run that it started from": record.parent and record.parent["fingerprint"],
    }.items():
        require(
            then in (None, inputs[what]),  # the first release stored no fingerprint of the code
            f"{run.path} holds a finished run, and the {what} has changed since. Choose another --out.",
        )
