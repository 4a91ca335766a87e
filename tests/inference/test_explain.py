"""What is drawn is what the model used."""

import html
import itertools
import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import torch

import pairzoo
from pairzoo.inference import figures
from pairzoo.inference.explanation import without
from pairzoo.models import isg
from pairzoo.output.drawing import svg
from pairzoo.text.parse import Parse

from support import tiny

A, B = "Mary likes flour food", "Mary loves noodles"


def recorded(module):
    inputs = []
    module.register_forward_pre_hook(lambda _, arguments: inputs.append(arguments[0]))
    return inputs


def test_isgs_maps_are_what_its_graph_was_given(trained, monkeypatch):
    matcher, graphs = pairzoo.load(trained("isg")), []
    build = isg.association_graph
    monkeypatch.setattr(isg, "association_graph", lambda *x: graphs.append(build(*x)) or graphs[-1])
    lifted, read = recorded(matcher.matcher.lift), recorded(matcher.matcher.readout)
    it = matcher.explain(A, B)
    affinity = 0.8 * np.array(it.maps["word similarity"]) + 0.2 * np.array(it.maps["tag affinity"])
    np.testing.assert_allclose(lifted[0].view(4, 3), affinity, atol=1e-6)
    weights = dict(zip(map(tuple, graphs[0].edges.T.tolist()), graphs[0].weights.tolist(), strict=True))
    for (m, x), (n, y) in itertools.product(enumerate(it.a.arcs), enumerate(it.b.arcs)):
        edge = 3 * x.head + y.head, 3 * x.dependent + y.dependent
        assert it.arc_alignment[m][n] == pytest.approx(weights.get(edge, 0), abs=1e-6)
    lift = matcher.matcher.lift
    scalars = torch.linalg.lstsq(lift.weight, (read[0][0] - lift.bias).flatten(0, 1).T).solution
    np.testing.assert_allclose(it.alignment, scalars.view(4, 3), atol=1e-4)
    assert it.prediction == matcher.predict([(A, B)])[0]


def test_links_are_the_best_one_to_one_and_matched_arcs_follow_them(trained):
    it = pairzoo.load(trained("isg")).explain(A, B)
    scores = np.array(it.alignment)
    best = max(scores[list(rows), range(3)].sum() for rows in itertools.permutations(range(4), 3))
    assert sum(scores[link] for link in it.links) == pytest.approx(best)
    for m, n in it.matched_arcs:
        x, y = it.a.arcs[m], it.b.arcs[n]
        assert {dict(it.links)[end] for end in x[:2]} == set(y[:2])


def test_mpwims_maps_are_the_cube_that_its_cnn_read(trained):
    matcher = pairzoo.load(trained("mpwim", "similarity"))
    cubes = recorded(matcher.matcher.cnn)
    it = matcher.explain(A, B)
    assert sorted([it.alignment, *it.maps.values()]) == sorted(cubes[0][0, :12].tolist())
    assert it.prediction["score"] == pytest.approx(
        (it.branches["sequence"]["score"] + it.branches["tree"]["score"]) / 2
    )


def test_the_figure_holds_those_numbers(trained):
    it = pairzoo.load(trained("isg")).explain(A, B)
    drawn = {image.get_label(): image.get_array().tolist() for ax in it.figure().axes for image in ax.images}
    assert drawn == it.maps | {"relation affinity": it.arc_alignment, "alignment": it.alignment}


@pytest.mark.parametrize(("name", "kind"), [("isg", "classification"), ("mpwim", "similarity"), ("esim", "ranking")])
def test_every_format_keeps_markup_as_text(name, kind, cli, trained):
    run, texts = trained(name, kind), ["<script>$\\frac{$5 & 😀", "</svg><img/src=x>"]
    for suffix in ("html", "json"):
        cli("explain", run.path, *texts, "--out", f"it.{suffix}")
    assert "".join(json.loads(Path("it.json").read_text())["b"]["words"]) == texts[1]
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(Path("it.html").read_text())
    assert "svg" in tags
    assert not tags & {"script", "img", "link"}


def test_short_texts_are_drawn_in_a_notebook_and_as_an_image(trained):
    predictor = pairzoo.load(trained("isg"))
    predictor.explain("$\\frac{$", "a dog 😀").save("it.png")
    assert Path("it.png").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in predictor.explain("dog", "cat")._repr_html_()


@pytest.mark.parametrize("name", ["cross-encoder", "bi-encoder", "hf"])
def test_an_effect_is_the_fall_of_the_prediction_without_the_word(name, trained, tiny_bert, tmp_path):
    predictor = pairzoo.load(
        f"hf:{tiny.embedder(tmp_path / 'hub', tiny_bert, longest=64)}" if name == "hf" else trained(name)
    )
    it = predictor.explain(A, B)
    shorter_a, shorter_b = ([" ".join(x[:n] + x[n + 1 :]) for n in range(len(x))] for x in (A.split(), B.split()))
    rows = predictor.predict([(A, B), *((a, B) for a in shorter_a), *((A, b) for b in shorter_b)])
    whole, *rest = (row["score"] if name == "hf" else row["probabilities"][rows[0]["label"]] for row in rows)
    assert it.effects.a + it.effects.b == pytest.approx([whole - value for value in rest], abs=1e-6)
    assert np.ptp(rest) > 1e-4
    assert (it.alignment, it.links, it.effects.label) == ([], [], rows[0].get("label"))
    assert ("threshold" in it.summary) == (name != "hf")


def test_effects_are_drawn_as_text_and_an_only_word_has_none(trained):
    predictor = pairzoo.load(trained("cross-encoder"))
    it = predictor.explain("</svg><script>alert(1)</script> costs $\\frac{$5", "dog")
    assert it.to_json()["effects"]["b"] == [None]
    drawn = {text.get_text() for ax in it.figure().axes for text in ax.texts}
    assert {f"{it.a.words[0][:23]}…", *it.a.words[1:], "dog", it.headline} <= drawn  # a long word is shortened
    page = it.html()
    assert "<script" not in page and html.escape(it.a.words[0]) in page
    assert f"threshold of {predictor.task.threshold:.4g} for the label {predictor.task.positive}" in page
    predictor.explain("cat", "dog").save("it.png")
    assert Path("it.png").read_bytes().startswith(b"\x89PNG")


def test_a_pair_of_25_words_fits_the_page(trained):
    text = "The experienced pilot who landed the damaged aircraft on the frozen river yesterday morning received "
    it = pairzoo.load(trained("isg")).explain(
        *[text + "a national award from the government for his great courage"] * 2
    )
    assert len(it.a.words) == 25
    least_inches = float(re.search(r"min-width: ([\d.]+)in", svg(figures.trees(it)))[1])
    assert 96 * least_inches < 1200


def test_the_headline_gives_labels_of_one_meaning_the_same_words(trained):
    it = pairzoo.load(trained("isg")).explain(A, B)

    def said(label, *others):
        return replace(it, prediction={"label": label, "probabilities": dict.fromkeys([label, *others], 0.25)}).headline

    assert said("1", "0") == said("duplicate", "not_duplicate") != said("0", "1") == said("no", "yes")
    assert said("neutral", "entails") == said("not_entailment", "entailment") != said("entails", "neutral")
    assert said("neutral", "entailment", "contradiction") != said("neutral", "entails")
    assert "1" not in said("1", "0") and "0.25" in said("1", "0")
    assert "1" in said("1", "0", "2") and "neutral" in said("neutral", "happy")


def test_a_tree_stays_a_tree_without_any_word():
    parse = Parse(list("abcd"), np.arange(4), np.arange(4), np.array([[2, 1, 5], [1, 0, 6], [2, 3, 7]]))
    assert all(without(parse, place).is_tree() for place in range(4))
    shorter = without(parse, 1)
    assert (shorter.words, shorter.tags.tolist()) == (list("acd"), [0, 2, 3])
    assert shorter.arcs.tolist() == [[1, 0, 6], [1, 2, 7]]
