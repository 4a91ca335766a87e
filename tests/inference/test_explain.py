"""What is drawn is what the model used."""

import itertools
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import torch

import pairzoo
from pairzoo import UserError
from pairzoo.models import isg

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
    run, texts = trained(name, kind), ["<script>alert(1)</script> costs $\\frac{$5 & 😀", "</svg><img/src=x>"]
    for suffix in ("html", "png", "json"):
        cli("explain", run.path, *texts, "--out", f"it.{suffix}")
    assert Path("it.png").read_bytes().startswith(b"\x89PNG")
    assert "".join(json.loads(Path("it.json").read_text())["b"]["words"]) == texts[1]
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(Path("it.html").read_text())
    assert "svg" in tags
    assert not tags & {"script", "img", "link"}
    assert "<svg" in pairzoo.load(run).explain("dog", "cat")._repr_html_()


def test_a_matcher_without_an_alignment_says_so(trained):
    with pytest.raises(UserError, match="aligns no words"):
        pairzoo.load(trained("overlap")).explain(A, B)
