"""This module loads a Hugging Face model and its tokenizer, from the disk or from the Hub."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch

from pairzoo.encoder import WordEncoder
from pairzoo.errors import UserError, python_command, reason
from pairzoo.io.hub import has_classifier, name_and_revision
from pairzoo.machine import environment
from pairzoo.output.console import is_hidden, note, shown_on_any_rank

from .cpu_layers import speed_up

# `_space_words` sets this key in the tokenizer's saved configuration. A run that lacks it was trained without the
# added spaces, and must be loaded without them.
_SPACED_WORDS = "pairzoo_spaced_words"
_TASK_HEAD = re.compile(r"For\w*(Classification|MultipleChoice|QuestionAnswering)")


class PretrainedEncoder(WordEncoder):
    """The base class of the encoders that hold a Hugging Face `model` and its `tokenizer`. See `load_pretrained`."""

    def __init__(self, name: str, pretrained: bool, raw_text: bool = False, with_head: bool = False) -> None:
        super().__init__()
        self.name = name
        self.tokenizer, self.model, self.caveats = load_pretrained(name, pretrained, raw_text, with_head)
        if getattr(self.model, "pooler", None) is not None and not with_head:
            self.model.pooler = None  # unused parameters break DDP
        speed_up(self.model)
        if self.model.config.model_type == "deberta-v2":
            from .near_positions import score_near_positions_only

            score_near_positions_only(self.model)
        self.model.train()  # from_pretrained sets eval mode, which Lightning would keep, disabling dropout
        self.width = self.pair_width = self.model.config.hidden_size

    @property
    def capacity(self) -> int:
        """The number of pieces that the model reads at most.

        RoBERTa and similar models number their positions from after the padding index, so they cannot use all of them.
        """
        table = getattr(getattr(self.model.base_model, "embeddings", None), "position_embeddings", None)
        padding = getattr(table, "padding_idx", None)
        positions = getattr(self.model.config, "max_position_embeddings", 512) - (0 if padding is None else padding + 1)
        return min(self.tokenizer.model_max_length, positions)

    def freeze_word_pieces(self) -> None:
        self.model.get_input_embeddings().requires_grad_(False)

    def save(self, folder: Path) -> dict[str, str | None]:
        """Write the model's configuration and tokenizer to `folder`. The weights are in the run's checkpoint."""
        self.model.config.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        return super().save(folder)


def load_pretrained(
    name: str, pretrained: bool, raw_text: bool = False, with_head: bool = False
) -> tuple[Any, Any, tuple[str, ...]]:
    """Return the tokenizer, the model and any caveats about its weights.

    Local files are tried first, so that a prepared run needs no network.

    Args:
        name: The model's name on the Hub, which may end in `@REVISION`, or its folder.
        pretrained: Whether to load the pretrained weights. If false, the model is built from its configuration for a
            run's checkpoint to fill, and nothing is downloaded.
        raw_text: Whether the tokenizer will get whole texts, and not the parser's words.
        with_head: Whether to load the model for sequence classification.

    Raises:
        UserError: `pretrained` is true, and the model can be neither read nor downloaded.
    """
    from safetensors import SafetensorError

    unreadable = (OSError, ValueError, RuntimeError, EOFError, UnpicklingError, SafetensorError)
    try:
        with _quiet_transformers(download_bars=False):
            return _read(name, pretrained, raw_text, with_head, is_local=True)
    except unreadable:
        if not pretrained:
            raise
    try:
        with shown_on_any_rank(), _quiet_transformers(download_bars=not is_hidden()):
            if not Path(name).is_dir():
                note(f"Downloading the encoder {name}")
            return _read(name, pretrained, raw_text, with_head)
    except unreadable as error:
        prepare = ["pairzoo", "prepare", "--model", "isg", "--data", "probe", "--model.encoder", name]
        raise UserError(
            f"Cannot load the encoder {name!r}: {reason(error)}\n"
            "Check the name on huggingface.co, or give a model's folder with --model.encoder. "
            "For an offline run, fetch it first, with a network:\n"
            f"  {python_command(*prepare)}"
        ) from error


def _read(
    given: str, pretrained: bool, raw_text: bool, with_head: bool, is_local: bool = False
) -> tuple[Any, Any, tuple[str, ...]]:
    from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

    name, revision = name_and_revision(given)
    where: dict[str, Any] = {"revision": revision, "local_files_only": is_local}
    kind = AutoModelForSequenceClassification if with_head else AutoModel
    # A configuration may name an attention kernel on the Hub. None leaves the choice to transformers.
    safely: dict[str, Any] = {"dtype": torch.float32, "trust_remote_code": False, "attn_implementation": None}
    with environment(USE_HUB_KERNELS="NO"):  # some models download GPU kernels as they are built
        if pretrained:
            model, loaded = kind.from_pretrained(name, output_loading_info=True, use_kernels=False, **safely, **where)
        else:  # the weights will come from a run's checkpoint
            model = kind.from_config(AutoConfig.from_pretrained(name, **safely, **where), **safely)
    # RoBERTa needs a space before each pre-split word. A "[SEP]" in a user's text must not become a special token.
    options = {"split_special_tokens": True, "trust_remote_code": False} | (
        {} if raw_text else {"add_prefix_space": True}
    )
    tokenizer = AutoTokenizer.from_pretrained(name, **options, **where)
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # transformers builds an empty one if the files are missing
        raise OSError("it has no tokenizer files")
    if tokenizer.pad_token is None:  # as in many decoders
        tokenizer.pad_token = tokenizer.eos_token
    if with_head and getattr(model.config, "pad_token_id", None) is None:  # a decoder's head finds the end by it
        model.config.pad_token_id = tokenizer.pad_token_id
    if (pretrained and not raw_text) or tokenizer.init_kwargs.get(_SPACED_WORDS):
        _space_words(tokenizer)
    return tokenizer, model, tuple(_caveats(name, model, loaded["missing_keys"])) if pretrained else ()


def _caveats(name: str, model: Any, missing: Iterable[str]) -> Iterator[str]:
    """Yield a sentence for each way in which the loaded model differs from the published one.

    A language-modelling head and the pooler serve only pretraining, so they are not mentioned.
    """
    for architecture in filter(_TASK_HEAD.search, set(model.config.architectures or []) - {type(model).__name__}):
        yield (
            f"The encoder {name} has a trained head ({architecture}), which is left out. The matcher's own head starts "
            f"from random weights, so these are not the scores of the published model. To keep it, use hf:{name}."
        )
    body = "" if model.base_model is model else f"{model.base_model_prefix}."
    if not (body and has_classifier(model.config.to_dict())):  # only a trained head needs its weights and the pooler's
        missing = [key for key in missing if key.startswith(body) and not key.startswith(f"{body}pooler.")]
    if random := sorted(missing):
        yield f"The encoder {name} has no weights for {len(random)} tensors, such as {random[0]}. They start random."


def _space_words(tokenizer: Any) -> None:
    """Make a byte-level tokenizer read a space before each word, since many ignore the option `add_prefix_space`."""
    from tokenizers.pre_tokenizers import ByteLevel, Metaspace
    from tokenizers.pre_tokenizers import Sequence as Steps

    def steps_of(step: Any) -> list[Any]:
        parts: Any = step  # a Sequence can be iterated, though its stub does not say so
        return [inner for part in parts for inner in steps_of(part)] if isinstance(step, Steps) else [step]

    backend = getattr(tokenizer, "backend_tokenizer", None)
    if backend is None:
        return
    steps = steps_of(backend.pre_tokenizer)
    if not any(isinstance(step, ByteLevel) and not step.add_prefix_space for step in steps):
        return
    if isinstance(steps[0], ByteLevel):
        steps[0].add_prefix_space = True
    elif not isinstance(steps[0], Metaspace):
        # After a step that splits, ByteLevel would put a space before every part of a word, as in "2 0 2 4".
        backend.pre_tokenizer = Steps([Metaspace(" ", prepend_scheme="always", split=False), *steps])
    tokenizer.init_kwargs[_SPACED_WORDS] = True


@contextmanager
def _quiet_transformers(download_bars: bool) -> Iterator[None]:
    """Hide transformers' warnings and its progress bar for loading weights, and then restore the caller's settings."""
    from huggingface_hub import utils as hub
    from transformers.utils import logging

    def set_bars(loading: bool, downloading: bool) -> None:
        if loading != logging.is_progress_bar_enabled():  # each of these switches the hub's bars too
            (logging.enable_progress_bar if loading else logging.disable_progress_bar)()
        if downloading == hub.are_progress_bars_disabled():
            (hub.enable_progress_bars if downloading else hub.disable_progress_bars)()

    level = logging.get_verbosity()
    loading, downloading = logging.is_progress_bar_enabled(), not hub.are_progress_bars_disabled()
    logging.set_verbosity_error()
    set_bars(False, downloading and download_bars)
    try:
        yield
    finally:
        logging.set_verbosity(level)
        set_bars(loading, downloading)
