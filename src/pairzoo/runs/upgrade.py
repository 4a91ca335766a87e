"""Brings what earlier versions of pairzoo stored up to date, as it is read. The files themselves are never changed."""

from typing import Any

CONFIG_FORMAT = 2
"""The value of `config_format` in a config that pairzoo writes. Format 1 lacks that key."""

# A config written by a run lists every option, so any that it lacks was added to pairzoo later. Such a run behaved as
# if the option had the value given here, whatever the recipe says now. A hand-written config lists only a few
# options, and takes the rest from the recipe. The keys in `_WRITTEN_BY_A_RUN` tell the two kinds apart.
_ADDED_OPTIONS: dict[str, dict[str, Any]] = {
    "isg": {"model.diagonal": True},
    "decatt": {"model.weight_spread": None, "model.xavier_attention": False},
    "infersent": {"model.linear_classifier": False},
    "re2": {"model.project": True, "model.prediction": "full"},
}
_ADDED_FOR_ALL: dict[str, Any] = {
    "data.split_words": True,
    "optimizer.momentum": 0.05,
    "optimizer.decay": 0.3,
    "optimizer.decay_epochs": 2,
    "optimizer.decay_steps": None,
    "optimizer.warmup_steps": 0,
    "optimizer.min_lr": 0.0,
}
_ADDED_FOR_OWN_FILES: dict[str, Any] = {"data.split_rules": 1}
_WRITTEN_FOR_OWN_FILES = {"data.name", "data.columns", "data.positive", "data.sheet", "data.encoding", "data.max_words"}
_REMOVED_OPTIONS = ("data.legacy_reading",)
_WRITTEN_BY_A_RUN = {"model.name", "preset", "seed", "trainer.checkpoint_minutes", "wandb.upload_text"}
_CAVEAT_STARTS = {"Warning": "warning", "A control": "control", "Partial": "partial"}


def upgraded_options(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the flat options of a config or an export, with what they meant then in today's terms."""
    options = {key: value for key, value in stored.items() if key not in ("config_format", *_REMOVED_OPTIONS)}
    options = added_options(stored) | options
    if "config_format" in stored or not stored.keys() >= _WRITTEN_BY_A_RUN:
        return options
    # Format 1 stored these defaults as if the user had chosen them.
    if options.get("trainer.accelerator") == "cuda":
        options["trainer.accelerator"] = "auto"
        if options.get("trainer.precision") == "bf16-mixed":
            options["trainer.precision"] = None
    if str(options["model.name"]).startswith("isg") and options.get("model.loops") is False:
        options["model.diagonal"] = False  # without loops, both values give the same model
    return options


def added_options(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the options that were added after a run wrote these, with the values that the run behaved as having."""
    added = _ADDED_FOR_OWN_FILES if stored.keys() >= _WRITTEN_FOR_OWN_FILES else {}  # also by an export or `score`
    if stored.keys() >= _WRITTEN_BY_A_RUN:
        added = added | _ADDED_FOR_ALL | _ADDED_OPTIONS.get(str(stored["model.name"]), {})
    return {key: value for key, value in added.items() if key not in stored}


def led_by_f1(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the `metrics.json` of a run on own files with `f1` as its main metric, where it had `max_f1`.

    The two choose the same checkpoint and threshold, but `max_f1` is tuned on the test labels.
    """
    protocol = stored["protocol"]
    return stored | {"protocol": protocol | {"main_metric": "f1", "task": protocol["task"] | {"select_on": "f1"}}}


def upgraded_record(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the dict of a `metrics.json`, with the keys that older ones lack worked out from their sentences."""
    starts = _CAVEAT_STARTS | {f"{stored['data']} is synthetic": "synthetic"}
    kinds = stored.get("caveat_kinds") or [
        next((kind for start, kind in starts.items() if text.startswith(start)), "note") for text in stored["caveats"]
    ]
    protocol = stored["protocol"]
    main_metric = protocol.get("main_metric") or protocol["selected_on"].removeprefix("dev ")
    return stored | {"caveat_kinds": kinds, "protocol": protocol | {"main_metric": main_metric}}
