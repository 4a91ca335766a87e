"""The recipes give the sizes and the schedules that they claim, and older runs keep their own."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import yaml

import pairzoo
from pairzoo import catalog, recipes
from pairzoo.optimization import Optimization
from pairzoo.runs.config import flattened
from pairzoo.text.pipeline import DEFAULT_PARSER
from pairzoo.text.spacy_parser import SpacyParser

from support import ROOT, tiny, written

# In millions, by arithmetic on the layers of the authors' code. DIIN has 4.37 with their 47 tags, and spaCy has 51.
AUTHORS_SIZES = {"bimpm": 0.68, "diin": 4.37, "mwan": 3.7, "cafe": 1.5, "csran": 14.5, "him": 7.7, "dgem": 0.11}


def millions(model):
    return sum(weights.numel() for weights in model.parameters()) / 1e6


@pytest.mark.parametrize("name", AUTHORS_SIZES)
def test_a_baseline_has_its_authors_size_and_the_listed_sizes(name, tmp_path):
    options = {
        "encoder": tiny.vectors(tmp_path / "vectors.txt", 300),
        "inventory": SpacyParser(DEFAULT_PARSER).inventory,
        "max_words": recipes.options(name, "", "paper").get("data.max_words", 100),
    }
    paper, small = (millions(tiny.matcher(name, preset=preset, **options)) for preset in ("paper", "small"))
    assert paper == pytest.approx(AUTHORS_SIZES[name], rel=0.03)
    assert recipes.listed(name)["parameters"] == f"{paper:.1f} M / {small:.1f} M"


@pytest.mark.parametrize(("name", "added"), [("sembert", 2.4), ("syntax-bert", 14.2)])
def test_what_a_matcher_adds_to_bert_base(name, added, tiny_bert, tmp_path):
    from transformers import AutoTokenizer, BertConfig

    BertConfig().save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(tiny_bert).save_pretrained(tmp_path)
    schema = replace(tiny.matcher("overlap").schema, saved_encoder=str(tmp_path))
    with torch.device("meta"):
        model = catalog.matcher_class(name)(schema)
    assert millions(model) - millions(model.encoder.model) == pytest.approx(added, rel=0.03)


def test_list_puts_every_matcher_in_a_family_with_the_sizes_of_the_matchers_page(cli):
    printed, page = cli("list").out, (ROOT / "docs/matchers.md").read_text()
    lines = {line.split()[0]: line for line in printed.splitlines() if line}
    assert "matcher: alignment and syntax" in printed
    assert lines.keys() >= catalog.matchers().keys()
    for name in filter(recipes.listed, tiny.MATCHERS):
        facts = recipes.listed(name)
        assert facts["reads"] in lines[name] and facts["parameters"] in lines[name]
        assert facts["parameters"].replace("/", "|") in page.partition(f"| `{name}` |")[2].splitlines()[0]


def rates(name, data, counts, scores=None):
    """The rate after each of these numbers of steps of the `paper` recipe's scheduler."""
    recipe = recipes.options(name, data, "paper").items()
    settings = Optimization(**{k.removeprefix("optimizer."): x for k, x in recipe if k.startswith("optimizer.")})
    trainer = SimpleNamespace(gradient_clip_val=None, precision="32-true")
    made = settings.configure([{"params": [torch.zeros(1, requires_grad=True)]}], trainer)
    made["optimizer"].step()
    found = []
    for count in range(max(counts) + 1):
        found.append(made["optimizer"].param_groups[0]["lr"])
        made["lr_scheduler"]["scheduler"].step(*(scores[count : count + 1] if scores else ()))
    return made["lr_scheduler"].get("interval", "epoch"), pytest.approx([found[count] for count in counts])


def test_the_authors_schedules():
    assert rates("re2", "snli", [1999, 4499, 4500, 30_000]) == ("step", [1e-3, 2e-3, 2e-3 * 0.94, 1e-4])
    assert rates("sse", "snli", [1, 2, 5]) == ("epoch", [2e-4, 1e-4, 5e-5])
    assert rates("mwan", "snli", [9, 10]) == ("epoch", [1, 0.5])
    assert rates("infersent", "snli", [2, 3], scores=[0.5, 0.6, 0.55, 0.7]) == ("epoch", [0.1, 0.02])
    assert rates("mpwim", "sick", [2, 3], scores=[0.5, 0.4, 0.4, 0.4]) == ("epoch", [5e-4, 1.5e-4])


@pytest.mark.parametrize(
    ("name", "data", "preset", "earlier"),
    [
        ("re2", "scitail", "paper", {"model.project": True}),
        ("re2", "quora", "paper", {"model.prediction": "full", "optimizer.decay_steps": None, "optimizer.min_lr": 0}),
        (
            "infersent",
            "snli",
            "paper",
            {"model.linear_classifier": False, "optimizer.decay": 0.3, "optimizer.decay_epochs": 2},
        ),
        ("decatt", "snli", "paper", {"model.weight_spread": None}),
        ("decatt", "scitail", "small", {"model.xavier_attention": False}),
        ("pwim", "wikiqa", "paper", {"optimizer.momentum": 0.05}),
    ],
)
def test_a_config_from_before_an_option_existed_keeps_its_meaning(cli, name, data, preset, earlier):
    config = yaml.safe_load(cli("train", "--model", name, "--data", data, "--preset", preset, "--print_config").out)
    for key, value in earlier.items():
        group, option = key.split(".")
        assert config[group].pop(option) != value
    again = cli("train", "--config", written("old.yaml", yaml.safe_dump(config)), "--print_config").out
    assert earlier.items() <= flattened(yaml.safe_load(again)).items()


def test_a_run_says_what_stands_in_for_its_papers_input(trained):
    assert any("binarised dependency trees" in caveat for caveat in trained("him").record.caveats)


def test_a_matcher_that_reads_trees_refuses_a_cycle_when_it_predicts(pair_files, tiny_vectors):
    pairs = tiny.pairs_in(pair_files["classification"])
    parses = tiny.conllu(Path("parses.conllu"), [text for pair in pairs for text in pair])
    options = {"data.parses": parses, "model.encoder": tiny_vectors, "trainer.max_epochs": 1}
    run = pairzoo.train("dgem", pair_files["classification"], options=options)
    heads = [("a", 2), ("b", 1), ("c", 0)]
    lines = [f"{n}\t{word}\t_\tX\t_\t_\t{head}\tdep\t_\t_\n" for n, (word, head) in enumerate(heads, 1)]
    cycle = written("cycle.conllu", "".join(["# text = a b c\n", *lines, "\n"]))
    with pytest.raises(pairzoo.UserError, match="tree|cycle"):
        pairzoo.load(run, parses=cycle).predict([("a b c", "a b c")])
