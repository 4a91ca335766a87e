"""The recorded results, and the tables made from them."""

from dataclasses import replace

import pytest

import pairzoo
from pairzoo import UserError, catalog, recipes
from pairzoo.analysis.comparison import Comparison
from pairzoo.analysis.groups import groups_of
from pairzoo.analysis.statistics import estimate
from pairzoo.experiments import results_page, study_results
from pairzoo.experiments.recorded import METRICS, Recorded
from pairzoo.runs.search import searches_beside

from support import ROOT
from support.sweeping import run_jobs_in_this_process

DATA = sorted({row["data"] for row in Recorded().rows()})


def overlap_run(seed, **options):
    return pairzoo.train("overlap", "probe", seed=seed, options={"data.limit": 64, "trainer.max_epochs": 1} | options)


def test_runs_recorded_one_by_one_are_tested_as_compare_tests_them(tmp_path):
    runs = [overlap_run(seed, **{"optimizer.lr": rate}) for rate in (0, 0.5) for seed in range(2)]
    recorded = Recorded(tmp_path / "recorded")
    for run in [*runs, runs[0]]:
        recorded.add([run])
    still, moved = recorded.systems("probe").values()
    assert (len(still.commands), len(moved.commands)) == (2, 2)
    (expected,) = Comparison(groups_of(runs)).differences
    assert expected.estimate.low < expected.estimate.high
    assert estimate(still.resampled, moved.resampled) == pytest.approx(expected.estimate, abs=2e-3)


def test_a_run_on_other_test_pairs_is_refused_and_nothing_is_written(tmp_path):
    recorded = Recorded(tmp_path / "recorded")
    recorded.add([overlap_run(0)])
    before = recorded.rows()
    with pytest.raises(UserError, match="differ in their test pairs"):
        recorded.add([overlap_run(0, **{"data.limit": 32})])
    assert recorded.rows() == before


def test_a_recipe_that_changes_outdates_its_rows_and_adopts_the_trial_that_equals_it(tmp_path, monkeypatch):
    plain, trial = overlap_run(0), overlap_run(0, **{"optimizer.lr": 0.5})
    recorded = Recorded(tmp_path / "recorded")
    recorded.add([plain])
    assert recorded.outdated() == []

    tuned = recipes.options("overlap", "probe", "small") | {"optimizer.lr": 0.5}
    monkeypatch.setattr(recipes, "options", lambda *_: tuned)
    assert recorded.outdated() == [plain.metrics["command"]]
    recorded.add([plain, trial])
    assert recorded.outdated() == []
    systems = recorded.systems("probe").values()
    assert {system.changes.get("optimizer.lr"): system.values("accuracy") for system in systems} == {
        "0.05": [pytest.approx(plain.metrics["test"]["accuracy"], abs=1e-6)],
        None: [pytest.approx(trial.metrics["test"]["accuracy"], abs=1e-6)],
    }


def test_a_run_on_a_shared_machine_is_scored_but_not_timed(tmp_path):
    recorded, block = Recorded(tmp_path / "recorded"), "<!-- results: probe -->\n<!-- end -->"
    alone = overlap_run(0)
    recorded.add([alone])
    recorded.add([overlap_run(1)], shared=True)
    row = results_page.updated(block, recorded).splitlines()[-2]
    cells = [cell.strip() for cell in row.strip("|").split("|")]
    assert cells[-3:] == ["2", "64 (partial)", f"{alone.metrics['seconds'] / 60:.1f}"]


def test_seeds_that_were_trained_with_different_code_are_not_averaged(tmp_path):
    recorded, first, second = Recorded(tmp_path / "recorded"), overlap_run(0), overlap_run(1)
    recorded.add([first])
    second.finish(replace(second.record, scoring_fingerprint="other"))
    with pytest.raises(UserError, match="different code"):
        recorded.add([second])
    assert {row["seed"] for row in recorded.rows()} == {"0"}


def test_the_study_table_has_the_finals_of_each_searchs_best_trial(tmp_path, tiny_vectors, monkeypatch):
    run_jobs_in_this_process(monkeypatch)
    monkeypatch.setattr(study_results, "INPUTS", {tiny_vectors: "tiny"})
    monkeypatch.setattr(study_results, "SEARCHED_ON", {"probe": "probe"})
    monkeypatch.setattr(study_results, "SYSTEMS", [("isg", tiny_vectors), ("mpwim", tiny_vectors)])
    options = {"data.limit": 32, "trainer.max_epochs": 1, "model.encoder": tiny_vectors, "model.hidden": 8}
    study = pairzoo.sweep(["isg-search", "mpwim-search"], data="probe", count=2, final_seeds=[1], options=options)
    recorded, searches = Recorded(tmp_path / "recorded"), searches_beside(study.finals)
    losers = [search.run(search.best_first()[-1].runs[0]) for search in searches]
    ablation = pairzoo.train(config=study.finals[0].config_file, seed=2, options={"data.random_syntax": True})
    recorded.add([*study.finals, *losers, ablation])
    for _ in range(2):
        study_results.record_trials(recorded, searches)

    assert len(recorded.read("trials.csv")) == 4
    assert len(recorded.systems("probe")) == 5
    finals = study_results.finals(recorded, "probe")
    assert {model: x.rows[0]["seed"] for (model, _), x in finals.items()} == {"isg": "1", "mpwim": "1"}
    isg, mpwim = (run.metrics["test"]["accuracy"] for run in study.finals)
    cells = study_results.study_table(recorded).splitlines()[-1].replace("|", " ").split()
    assert float(cells[2]) == pytest.approx(isg - mpwim, abs=1e-3)
    headline = study_results.headline_table(recorded).splitlines()[-1]
    assert [float(x) for x in headline.split("|")[3:5]] == pytest.approx([isg, mpwim], abs=1e-3)


def test_every_recorded_command_has_the_recipe_that_it_ran_with():
    assert Recorded().outdated() == [], "run these again and record them, or remove their rows"


@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_the_tables_are_those_of_the_record(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    assert "<!-- results" in text
    assert results_page.updated(text, Recorded()) == text, "run make results"


def test_the_report_of_significance_tests_is_that_of_the_record():
    text = (ROOT / "experiments/significance.md").read_text(encoding="utf-8")
    assert results_page.significance_report(Recorded()) == text, "run make results"
    for section in text.split("\n## ")[1:]:
        assert any(f"\n| {data} " in section for data in DATA), "no recorded runs answer this question"


@pytest.mark.parametrize("data", DATA)
def test_every_result_is_shown_and_its_resamples_are_of_that_run(data):
    assert f"<!-- results: {data} -->" in (ROOT / "docs/results.md").read_text(encoding="utf-8")
    for system in Recorded().systems(data).values():
        scores = system.values(METRICS[data][0])
        assert system.resampled[:, 0] == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("data", METRICS)
def test_a_table_leads_with_the_metric_that_dev_selects_on(data):
    assert METRICS[data][0] == catalog.data_module(data, {}).task.main_metric
