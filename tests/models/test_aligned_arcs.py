"""Aligned arcs against its equations, written for one pair and one word at a time."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional as F

import pairzoo
from pairzoo.testing import INVENTORY, batch_of, check_matcher, random_pairs
from pairzoo.text.parse import Parse

from support import tiny

WITH_CONJUNCTS = replace(INVENTORY, relations=(*INVENTORY.relations[:2], "conj", *INVENTORY.relations[3:]))
CONJ = WITH_CONJUNCTS.relations.index("conj")


def neighbours_and_words(model, parse, vectors):
    """For each view, each word's list of neighbours."""
    places, arcs = range(len(parse)), {dependent: (head, kind) for head, dependent, kind in parse.arcs.tolist()}

    def first(i):
        return first(arcs[i][0]) if i in arcs and arcs[i][1] == CONJ else i

    head = {i: arcs[first(i)][0] for i in places if first(i) in arcs}
    tests = [
        lambda i, k: head.get(i) == k,
        lambda i, k: head.get(head.get(i)) == k,
        lambda i, k: head.get(k) == i,
        lambda i, k: i != k and i in head and head[i] == head.get(k),
        lambda i, k: head.get(head.get(k)) == i,
        lambda i, k: i != k and first(i) == first(k),
        *(lambda i, k, offset=offset: k - i == offset for offset in (-2, -1, 1, 2)),
    ]
    table = model.relations.weight
    relations = torch.stack([table[arcs[first(i)][1]] if i in head else 0 * table[0] for i in places])
    words = torch.cat([model.project(vectors), relations, model.tags.weight[parse.tags]], 1)
    return [[[k for k in places if test(i, k)] for i in places] for test in tests], words


def among_neighbours(matrix, ours, theirs):
    return torch.stack([torch.stack([matrix[x][:, y].sum() for y in theirs]) for x in ours])


def pooled(model, views, words, other_views, other_words, m, c):
    states = []
    for i, word in enumerate(words):
        t, changes = m[i] / m[i].sum(), []
        for ours, theirs in zip(views, other_views, strict=True):
            own, sizes = len(ours[i]), torch.tensor([len(x) for x in theirs]).double()
            kept = t @ among_neighbours(m, [ours[i]], theirs)[0]
            cosine = t @ (among_neighbours(c, [ours[i]], theirs)[0] / sizes.clamp(min=1)) / max(own, 1)
            lost, added = (own - kept).clamp(max=3), (t @ sizes - kept).clamp(max=3)
            changes.append(torch.stack([kept / max(own, 1), cosine, lost, added]))
        partner, summary = t @ other_words, torch.stack([t @ c[i], c[i].max(), m[i].sum()])
        states.append(torch.cat([word, partner, (word - partner).abs(), summary, torch.stack(changes).T.flatten()]))
    states = model.compare(torch.stack(states))
    around = [states[x + y].sum(0) / max(len(x + y), 1) for x, y in zip(views[0], views[2], strict=True)]
    states = states + model.mix(torch.cat([states, torch.stack(around)], 1))
    return torch.cat([states.amax(0), states.mean(0)])


def plain_logits(model, x, y):
    u, v, _ = (part[0] for part in model.encoder(batch_of(model, [(x, y)])))
    a, b = neighbours_and_words(model, x, u), neighbours_and_words(model, y, v)
    c = F.normalize(u) @ F.normalize(v).T
    s = start = model.sharpness[0] * c
    for _ in range(3):
        m = s.softmax(0) * s.softmax(1)
        views = zip(model.view_weights, a[0], b[0], strict=True)
        s = start + sum(w * among_neighbours(m, ours, theirs).clamp(max=2) for w, ours, theirs in views)
    return model.classifier(torch.cat([pooled(model, *a, *b, m, c), pooled(model, *b, *a, m.T, c.T)]))


@pytest.mark.parametrize("seed", range(2))
def test_it_equals_the_plain_version(seed, tiny_vectors):
    model = tiny.matcher("aligned-arcs", inventory=WITH_CONJUNCTS, encoder=tiny_vectors, hidden=8).double()
    pairs = random_pairs([(1, 1), (1, 4), (8, 6), (5, 7)], seed)
    pairs[2][0].arcs[2:6, 2] = CONJ
    fast, slow = model(batch_of(model, pairs)).logits["match"], torch.stack([plain_logits(model, *x) for x in pairs])
    torch.testing.assert_close(fast, slow)
    torch.testing.assert_close(*(torch.autograd.grad(x.square().sum(), model.parameters()) for x in (fast, slow)))


@pytest.mark.parametrize("options", [{}, {"tree": False}, {"order": False, "symmetric": True}])
def test_it_passes_check_matcher_over_a_transformer_and_as_its_controls(options, tiny_bert):
    check_matcher("aligned-arcs", encoder=tiny_bert, hidden=16, **options)


def test_a_symmetric_one_scores_both_orders_alike(tiny_vectors):
    model = tiny.matcher("aligned-arcs", encoder=tiny_vectors, symmetric=True)
    ((a, b),) = random_pairs([(5, 7)])
    torch.testing.assert_close(*model(batch_of(model, [(a, b), (b, a)])).logits["match"])


def test_swapped_arguments_break_their_arcs_and_swapped_conjuncts_do_not(tiny_vectors):
    model = tiny.matcher("aligned-arcs", inventory=WITH_CONJUNCTS, encoder=tiny_vectors, order=False)
    model.sharpness.data.fill_(30)  # so that every word keeps its own partner

    def broken(first, second, arcs):
        pair = [replace(Parse.of_words(text.split()), arcs=np.array(arcs)) for text in (first, second)]
        return [side[0].round().tolist() for side in model(batch_of(model, [pair])).broken_arcs]

    assert broken("red dog eats cat", "red cat eats dog", [(1, 0, 1), (2, 1, 6), (2, 3, 5)]) == [[1, 1, 1]] * 2
    assert broken("red dog eats", "old dog eats", [(1, 0, 1), (2, 1, 6)])[0][1] == 0
    assert broken("dog cat eats", "cat dog eats", [(2, 0, 6), (0, 1, CONJ)]) == [[0, 0]] * 2


def test_explain_marks_the_broken_arcs(trained):
    matcher = pairzoo.load(trained("aligned-arcs"))
    same = matcher.explain("The dog eats red bread", "The dog eats red bread")
    moved = matcher.explain("The dog eats red bread", "The red dog eats bread")
    assert same.broken_arcs == ([], [])
    sides = zip((moved.a, moved.b), moved.broken_arcs, strict=True)
    assert [[text.words[text.arcs[n].dependent] for n in arcs] for text, arcs in sides] == [["red"], ["red"]]
    assert "stroke-dasharray" in moved.html() and "stroke-dasharray" not in same.html()
