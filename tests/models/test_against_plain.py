"""The fast code equals the plain versions, in outputs and in gradients, on random trees and lengths."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from pairzoo.data.batch import Texts
from pairzoo.models.layers.association_graph import association_graph
from pairzoo.models.layers.focus_cube import similarity_cube
from pairzoo.testing import INVENTORY, batch_of, random_pairs
from pairzoo.text.parse import Parse

from support import plain, tiny


def mixed_pairs(seed, longest):
    """With distinct words, so that no two cells tie."""
    lengths = np.random.default_rng(seed).integers(2, longest, (3, 2)).tolist()
    pairs = random_pairs([(1, 1), (1, 4), *lengths], seed)
    return [
        tuple(replace(text, words=[f"{side}{n}{seed}" for n in range(len(text))]) for side, text in enumerate(pair))
        for pair in pairs
    ]


def assert_same(model, fast, slow, tolerance=1e-8):
    torch.testing.assert_close(fast, slow, atol=tolerance, rtol=tolerance)
    mixture, parameters = torch.randn_like(fast), dict(model.named_parameters())
    gradients = [torch.autograd.grad((x * mixture).sum(), parameters, retain_graph=True) for x in (fast, slow)]
    torch.testing.assert_close(*gradients, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("readout", ["flatten", "pool"])
@pytest.mark.parametrize(
    ("loops", "diagonal", "gamma"),
    [(True, True, 0.0), (True, True, 0.7), (True, False, 0.1), (False, True, 0.0), (False, True, 0.5)],
)
def test_isg_equals_the_dense_kronecker_form(tiny_bert, seed, readout, loops, diagonal, gamma):
    form = {"readout": readout, "loops": loops, "diagonal": diagonal, "gamma": gamma}
    model = tiny.matcher("isg", max_words=12, encoder=tiny_bert, **form).double()
    pairs = mixed_pairs(seed, longest=9)
    pairs[2] = tuple(replace(text, arcs=np.r_[text.arcs, text.arcs[:1, [1, 0, 2]]]) for text in pairs[2])  # no tree
    batch = batch_of(model, pairs)
    logits, divergences = [], []
    for x, y in pairs:
        words_x, words_y, pair_vector = (part[0] for part in model.encoder(batch_of(model, [(x, y)])))
        one, divergence = plain.isg(model, x, y, words_x, words_y, pair_vector)
        logits.append(one)
        divergences.append(divergence)
    fast = model(batch).logits["match"] + model.divergence(batch)
    assert_same(model, fast, torch.stack(logits) + sum(divergences) / len(pairs))


@pytest.mark.parametrize(("seed", "residual"), [(0, True), (1, True), (2, False)])
def test_mpwim_equals_loops_recursion_and_the_whole_square(tiny_vectors, seed, residual):
    model = tiny.matcher("mpwim", encoder=tiny_vectors, hidden=6, residual=residual).double()
    pairs = mixed_pairs(seed, longest=14)
    slow = []
    for x, y in pairs:
        encoded = model.encoder(batch_of(model, [(x, y)]))
        slow.append(torch.cat(plain.mpwim(model, x, y, encoded.a[0], encoded.b[0])))
    fast = model(batch_of(model, pairs)).logits
    assert_same(model, torch.cat([fast["sequence"], fast["tree"]], 1), torch.stack(slow), tolerance=1e-5)


def test_short_questions_are_not_padded_to_their_answers_and_score_the_same(tiny_vectors):
    model, widths = tiny.matcher("mpwim-seq", encoder=tiny_vectors, hidden=6).double(), []
    model.bilstm.register_forward_pre_hook(lambda _, inputs: widths.append(inputs[0].shape[1]))
    pairs = random_pairs([(2, 9), (3, 7), (9, 9)])
    apart, together = (model(batch_of(model, some)).logits["sequence"] for some in (pairs[:2], pairs))
    assert widths == [3, 9, 9]
    assert_same(model, apart, together[:2], tolerance=1e-5)


def test_prediction_reads_a_repeated_question_once_and_short_texts_apart_and_scores_the_same(tiny_vectors):
    model, shapes = tiny.matcher("mpwim", encoder=tiny_vectors, hidden=4), []
    (question, _), *others = random_pairs([(3, 1), *((2, n) for n in (90, 5, 80, 4, 6, 3))], seed=0)
    batch = batch_of(model, [(question, answer) for _, answer in others] + [(others[0][0], question)])
    expected = model(batch).probabilities
    model.bilstm.register_forward_pre_hook(lambda _, inputs: shapes.append(tuple(inputs[1].shape)))
    with torch.inference_mode():
        torch.testing.assert_close(model(batch).probabilities, expected)
    assert shapes == [(6, 6), (2, 90)]


def test_distances_stay_exact_near_zero():
    a = torch.randn(1, 4, 512, generator=torch.Generator().manual_seed(0))
    b = a + 1e-4
    expected = (a.double() - b.double()).norm(dim=-1)[0]
    torch.testing.assert_close(similarity_cube(a, b)[0, 2].diag().double(), expected, atol=1e-5, rtol=0)


def test_the_papers_example_has_the_edges_that_it_describes():
    def parse(text, arcs):
        zeros = np.zeros(len(text.split()), dtype=np.int64)
        return Parse(text.split(), zeros, zeros, np.array([(h, d, INVENTORY.relations.index(r)) for h, d, r in arcs]))

    x = parse("Mary likes flour food", [(1, 0, "nsubj"), (1, 3, "dobj"), (3, 2, "compound")])
    y = parse("Mary loves noodles", [(1, 0, "nsubj"), (1, 2, "dobj")])
    same_relation = torch.eye(len(INVENTORY.relations))
    graph = association_graph(Texts.collate([x]), Texts.collate([y]), same_relation, threshold=0.5, loops=False)
    nodes = [f"{a}/{b}" for a in x.words for b in y.words]
    assert graph.edges.shape[1] == 8
    assert {frozenset((nodes[source], nodes[target])) for source, target in graph.edges.T.tolist()} == {
        frozenset(("Mary/Mary", "likes/loves")),  # both arcs are nsubj
        frozenset(("Mary/loves", "likes/Mary")),
        frozenset(("likes/loves", "food/noodles")),  # both are dobj
        frozenset(("likes/noodles", "food/loves")),
    }
    assert graph.density.item() == pytest.approx(8 / 12**2)
