"""Builds the comparison of ISG and mPWIM over the same inputs, from the recorded searches and finals of `make study`.

`trials.csv` has the validation score and the setting of each trial. The finals are ordinary recorded runs.
"""

import json
from collections.abc import Iterable
from dataclasses import replace
from statistics import mean
from typing import NamedTuple

from pairzoo import recipes
from pairzoo.analysis.statistics import estimate
from pairzoo.files import write_text
from pairzoo.models.encoders import MINILM
from pairzoo.output.markup import csv_table, markdown_table
from pairzoo.runs.search import Search

from .recorded import METRICS, Recorded, RecordedGroup, with_interval

INPUTS = {MINILM: "MiniLM", "spacy": "GloVe"}
SEARCHED_ON = {  # for each benchmark, the one whose search gives its settings
    **dict.fromkeys(["sick", "sts2014", "pit2015", "twitter", "quora", "snli"], "sick"),
    **dict.fromkeys(["wikiqa", "trecqa"], "wikiqa"),
}
CONTROL = "cross-encoder"
SYSTEMS = [("isg", MINILM), ("mpwim", MINILM), (CONTROL, MINILM), ("isg", "spacy"), ("mpwim", "spacy")]
_FILE = "trials.csv"


class Trial(NamedTuple):
    """One setting of a search. `setting` is a JSON object of the options that the search varied."""

    model: str
    encoder: str
    data: str
    dev: str
    setting: str


def record_trials(recorded: Recorded, searches: Iterable[Search]) -> None:
    """Record the finished trials of the study's searches, in place of the same search's earlier ones."""
    by_search = _trials(recorded)
    for search in searches:
        trials = []
        for setting in search.settings:
            if not (scores := search.dev_scores(setting)):
                continue
            run = search.run(setting.runs[0]).record
            if search.name.split()[0] == f"{run.model}-search" and run.encoder in INPUTS and run.preset == "small":
                dev = f"{mean(scores):.6f}"
                trials.append(Trial(run.model, str(run.encoder), run.data, dev, json.dumps(setting.values)))
        if trials:
            by_search[trials[0][:3]] = trials
    rows = (trial for key in sorted(by_search) for trial in by_search[key])
    write_text(recorded.folder / _FILE, csv_table(Trial._fields, rows))


def finals(recorded: Recorded, data: str) -> dict[tuple[str, str], RecordedGroup]:
    """Return the runs on one benchmark that have the best setting of a search, by matcher and encoder."""
    systems, found = recorded.systems(data).values(), {}
    for (model, encoder, searched_on), trials in _trials(recorded).items():
        if searched_on == SEARCHED_ON.get(data):
            own = [x for x in systems if (x.rows[0]["model"], x.rows[0]["encoder"]) == (model, encoder)]
            if matching := [x for x in own if _has_setting(x, _best(trials))]:
                final = min(matching, key=lambda x: len(x.changes))  # and not an ablation of it
                found[model, encoder] = replace(final, name=f"{model} over {INPUTS[encoder]}, searched")
    return found


def headline_table(recorded: Recorded) -> str:
    """Return the test scores of the study's finals, and those of `auto` beside them."""
    lines = []
    for data in SEARCHED_ON:
        if found := finals(recorded, data):
            metric = METRICS[data][0]
            auto = next((x for name, x in recorded.systems(data).items() if recipes.start(name)), None)
            scores = [x.score_cell(metric) if x else "" for x in (*map(found.get, SYSTEMS), auto)]
            lines.append([data + next(iter(found.values())).partial_mark, metric, *scores])
    columns = [f"{model}, {INPUTS[encoder]}" for model, encoder in SYSTEMS]
    return markdown_table(["data", "metric", *columns, recipes.AUTO], lines)


def study_table(recorded: Recorded) -> str:
    """Return ISG's paired lead over mPWIM and over its control, for each benchmark and input that has both matchers."""
    lines, by_data = [], {data: finals(recorded, data) for data in SEARCHED_ON}
    for encoder, inputs in INPUTS.items():
        for data, found in by_data.items():
            isg, mpwim, control = (found.get((model, encoder)) for model in ("isg", "mpwim", CONTROL))
            if isg and mpwim:
                leads = [with_interval(estimate(isg.resampled, x.resampled)) if x else "" for x in (mpwim, control)]
                seeds = ", ".join(str(len(x.commands)) for x in (isg, mpwim, control) if x)
                lines.append([inputs, data, *leads, seeds])
    return markdown_table(["inputs", "data", "isg minus mpwim", f"isg minus {CONTROL}", "seeds"], lines)


def search_table(recorded: Recorded) -> str:
    """Return the range of each search's validation scores, and its best setting."""
    lines = []
    for (model, encoder, data), trials in _trials(recorded).items():
        scores, best = [float(x.dev) for x in trials], json.loads(_best(trials).setting)
        used = {key: x for key, x in best.items() if encoder == MINILM or key != "optimizer.encoder_lr"}
        setting = ", ".join(f"{key.split('.')[1]}={value}" for key, value in used.items())
        lines.append([INPUTS[encoder], data, model, len(trials), f"{min(scores):.3f} to {max(scores):.3f}", setting])
    return markdown_table(["inputs", "data", "matcher", "trials", "dev", "best setting"], sorted(lines))


def _trials(recorded: Recorded) -> dict[tuple[str, str, str], list[Trial]]:
    """Return the recorded trials by matcher, encoder and data set."""
    by_search: dict[tuple[str, str, str], list[Trial]] = {}
    for trial in (Trial(**row) for row in recorded.read(_FILE)):
        by_search.setdefault(trial[:3], []).append(trial)
    return by_search


def _best(trials: list[Trial]) -> Trial:
    return max(trials, key=lambda trial: float(trial.dev))


def _has_setting(system: RecordedGroup, trial: Trial) -> bool:
    # No two trials draw the same rate. The other options are not listed as changes where the recipe has their value.
    setting = {key: str(value) for key, value in json.loads(trial.setting).items()}
    return "optimizer.lr" in system.changes and all(system.changes.get(key, x) == x for key, x in setting.items())
