"""The batched layers of the baselines equal loops that follow their equations, one word at a time."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from pairzoo.data.batch import PairBatch
from pairzoo.models import dgem, sembert
from pairzoo.models.bimpm import MultiPerspective
from pairzoo.models.csran import co_stack_affinity
from pairzoo.models.diin import DenseBlock
from pairzoo.models.layers.binary_tree_lstm import BinaryTreeLSTM, binarised
from pairzoo.models.layers.factorised_alignment import FactorisationMachine
from pairzoo.models.layers.initial_weights import initialise_lstms_as_tensorflow
from pairzoo.models.mwan import MultiwayScores
from pairzoo.testing import batch_of, random_pairs
from pairzoo.text.featurizer import Featurizer, spelling_arrays
from pairzoo.text.parse import Inventory, Parse

from support import tiny

PAIRS = random_pairs([(1, 1), (2, 9), (11, 4), (7, 7)])
ENGLISH = Inventory(
    tags=("", "NN", "VB", "X"),
    entities=("", "DATE", "GPE"),
    relations=("", "aux", "ccomp", "det", "dobj", "npadvmod", "nsubj", "pobj", "prep"),
)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_same(fast, slow, module):
    torch.testing.assert_close(fast, slow)
    mixture, weights = torch.randn_like(fast), list(module.parameters())
    gradients = [torch.autograd.grad((x * mixture).sum(), weights, retain_graph=True) for x in (fast, slow)]
    torch.testing.assert_close(*gradients)


def random(*shape):
    return torch.randn(*shape, dtype=torch.float64)


def collated(pairs):
    return PairBatch.collate(*zip(*pairs, strict=True), Featurizer())


def english(text):
    """Each word is written as word/tag/head/relation/entity."""
    words, tags, heads, relations, entities = zip(*((x + "////").split("/")[:5] for x in text.split()), strict=True)
    arcs = [(int(head), n, ENGLISH.relations.index(relations[n])) for n, head in enumerate(heads) if head]
    ids = [np.array([names.index(x) for x in xs]) for names, xs in [(ENGLISH.tags, tags), (ENGLISH.entities, entities)]]
    return Parse(list(words), *ids, np.array(arcs, np.int64).reshape(-1, 3))


def test_spellings_are_cut_bytes_and_matches_ignore_case():
    arrays = spelling_arrays([Parse.of_words(["Zoë", "x" * 20])], [Parse.of_words(["zoË"])])
    assert arrays["characters_a"].tolist() == [[[90, 111, 195, 171] + [0] * 12, [120] * 16]]
    assert (arrays["is_shared_a"].tolist(), arrays["is_shared_b"].tolist()) == ([[True, False]], [[True]])


def test_a_factorisation_machine_sums_over_all_pairs_of_features():
    machine, x = FactorisationMachine(5, 3).double(), random(5)
    torch.nn.init.normal_(machine.linear.weight)
    slow = sum(machine.v[i] @ machine.v[j] * x[i] * x[j] for i, j in itertools.combinations(range(5), 2))
    assert_same(machine(x)[0], machine.linear(x) + slow, machine)


def test_bimpms_four_ways_of_matching():
    layer, mask = MultiPerspective(6, 3).double(), torch.arange(5)[None] < 3
    a, b = random(1, 5, 6), random(1, 5, 6) * mask[..., None]
    real, slow = b[0, :3], []

    def f(u, v, way):
        return torch.stack([F.cosine_similarity(w * u, w * v, 0) for w in layer.weights[way]])

    for u in a[0]:
        c = F.cosine_similarity(u[None], real)
        highest = torch.stack([f(u, v, 1) for v in real]).amax(0)
        mean = c @ real / c.sum()
        slow.append(torch.cat([f(u, real[-1], 0), highest, f(u, mean, 2), f(u, real[c.argmax()], 3)]))
    assert_same(layer(a, b, b[:, 2], mask)[0], torch.stack(slow), layer)


def test_mwans_four_scores():
    layer, a, b = MultiwayScores(4, 3).double(), random(1, 2, 4), random(1, 3, 4)
    joined = torch.cat([layer.concat_a.weight, layer.concat_b.weight], 1)
    slow = [
        layer.v[0] @ (joined @ torch.cat([x, y])).tanh()
        if way == 0
        else x @ layer.bilinear(y)
        if way == 1
        else layer.v[way - 1] @ (layer.dot(x * y) if way == 2 else layer.minus(x - y)).tanh()
        for way in range(4)
        for y in b[0]
        for x in a[0]
    ]
    assert_same(layer(a, b).flatten(), torch.stack(slow), layer)


def test_csrans_affinity_is_the_best_of_all_pairs_of_layers():
    a, b = random(1, 2, 3, 4), random(1, 5, 3, 4)
    slow = [[max(p @ q for p in x for q in y) for y in b[0]] for x in a[0]]
    torch.testing.assert_close(co_stack_affinity(a, b)[0], torch.tensor(slow))


def test_diins_block_on_a_padded_square_equals_one_on_the_texts_own_area():
    block, square, mask = DenseBlock(4, 2, 3).double(), random(1, 4, 8, 8), torch.zeros(1, 1, 8, 8, dtype=bool)
    mask[..., :5, :3], image = True, square[..., :5, :3]
    for layer in block.layers:
        image = torch.cat([image, layer(image).relu()], 1)
    slow = F.max_pool2d(block.transition(image), 2, ceil_mode=True)
    assert_same(block(square, mask)[0], F.pad(slow, (0, 2, 0, 1)), block)


def test_the_binary_tree_lstm_equals_recursion_over_the_binarised_parse():
    layer, trees = BinaryTreeLSTM(3, 4).double(), binarised(collated(PAIRS))
    inputs, length = random(*trees.mask.shape, 3), trees.mask.shape[1] // 2
    slow, roots = {}, []

    def cell(row, place, left, right):
        (wi, wo, wu, wf), below = layer.from_node(inputs[row, place]).chunk(4), torch.cat([left[0], right[0]])
        i, o, u, f_left, f_right = layer.from_children(below).chunk(5)
        c = (
            (wf + f_left).sigmoid() * left[1]
            + (wf + f_right).sigmoid() * right[1]
            + (wi + i).sigmoid() * (wu + u).tanh()
        )
        slow[row, place] = (wo + o).sigmoid() * c.tanh()
        return slow[row, place], c

    def subtree(row, text, head):
        state, dependents = cell(row, head, *random(2, 2, 4) * 0), text.arcs[text.arcs[:, 0] == head, 1].tolist()
        for word in sorted(x for x in dependents if x > head):
            state = cell(row, length + word, state, subtree(row, text, word))
        for word in sorted((x for x in dependents if x < head), reverse=True):
            state = cell(row, length + word, subtree(row, text, word), state)
        return state

    for row, text in enumerate(itertools.chain(*zip(*PAIRS, strict=True))):
        (root,) = set(range(len(text))) - set(text.arcs[:, 1].tolist())
        roots.append(subtree(row, text, root)[0])
    states, fast_roots = layer(inputs, trees)
    assert_same(states[trees.mask], torch.stack([slow[key] for key in sorted(slow)]), layer)
    torch.testing.assert_close(fast_roots, torch.stack(roots))


@pytest.mark.parametrize("tags", [ENGLISH.tags, ("", "NN", "VVFIN", "X")])
def test_dgem_cuts_a_text_into_its_tuple(tags):
    texts = [
        english("Plants/NN/2/nsubj can/VB/2/aux use/VB the/X/4/det light/NN/2/dobj in/X/2/prep leaves/NN/5/pobj"),
        english("light/NN of/X/0/prep day/NN/1/pobj"),
    ]
    graph = dgem.GraphBuilder(replace(ENGLISH, tags=tags))(collated([(text, text) for text in texts]))
    found = []
    for text, members, sources, labels in zip(texts, *graph, strict=True):
        phrases = [" ".join(itertools.compress(text.words, row)) for row in members] * 2
        edges = {(phrases[s], int(x), phrases[t]) for t, (s, x) in enumerate(zip(sources, labels, strict=True)) if x}
        found.append((set(phrases) - {""}, edges))
    assert found[0][0] == {"Plants", "can use", "the light", "in leaves"}
    assert found[0][1] == {
        ("can use", dgem.SUBJECT, "Plants"),
        ("can use", dgem.OBJECT, "the light"),
        ("can use", dgem.PREPOSITION, "in leaves"),
        ("Plants", dgem.SUBJECT_TO_OBJECT, "the light"),
    }
    assert found[1] == ({"light of day"}, set())


def test_sembert_tags_the_roles_of_each_verb_and_repeats_the_fullest_row():
    text = english(
        "Ann/NN/1/nsubj said/VB the/X/3/det dog/NN/4/nsubj slept/VB/1/ccomp in/X/4/prep Rome/NN/5/pobj/GPE "
        "today/NN/1/npadvmod/DATE"
    )
    tags = sembert.RoleTagger(ENGLISH)(collated([(text, english("Rome/NN"))]))
    said, slept, repeated = (" ".join(sembert.TAGS[x] for x in row) for row in tags[0].T)
    assert said == repeated == "B-ARG0 B-V B-ARG1 I-ARG1 I-ARG1 I-ARG1 I-ARG1 B-ARGM-TMP"
    assert slept == "O O B-ARG0 I-ARG0 B-V B-ARGM-LOC I-ARGM-LOC O"
    assert not tags[1].any()


def spelled_out(pairs):
    """With words of one to five pieces."""
    words = ["dog", "xq", "xqz", "xqzkj"]
    return [tuple(replace(x, words=[words[(n + len(x)) % 4] for n in range(len(x))]) for x in two) for two in pairs]


def owners(batch, row):
    """For each piece, its text and its word, or None for a special token."""
    real = batch.features["attention_mask"][row]
    both = zip(*(batch.features[name][row, real].tolist() for name in ("words_a", "words_b")), strict=True)
    return [(0, a) if a >= 0 else (1, b) if b >= 0 else None for a, b in both]


def test_semberts_windows_are_those_of_each_word_padded_to_three_pieces(tiny_bert):
    batch = batch_of(tiny.matcher("sembert", encoder=tiny_bert), spelled_out(PAIRS))
    pieces = random(*batch.features["input_ids"].shape, 2)
    windows, is_window = sembert.word_windows(pieces, batch)
    for row in range(len(batch)):
        slow = []
        for _, group in itertools.groupby(enumerate(owners(batch, row)), lambda item: item[1] or item):
            word = pieces[row, [place for place, _ in group]]
            word = F.pad(word, (0, 0, 0, max(3 - len(word), 0)))
            slow += [word[start : start + 3].flatten() for start in range(len(word) - 2)]
        torch.testing.assert_close(windows[row, is_window[row]], torch.stack(slow))


def mask_name(pair, i, j, farthest):
    if i is None or j is None:
        return None
    if i[0] != j[0] or i == j:
        return "between"
    heads = {dependent: head for head, dependent, _ in pair[i[0]].arcs.tolist()}
    up_i, up_j = [i[1]], [j[1]]
    for path in (up_i, up_j):
        while path[-1] in heads:
            path.append(heads[path[-1]])
    distance = len(set(up_i) ^ set(up_j))
    name = ("up", distance) if j[1] in up_i else ("down", distance) if i[1] in up_j else ("aside", distance - 1)
    return name if name[1] <= farthest else None


def test_syntax_berts_attention_equals_one_attention_for_each_mask(tiny_bert):
    model, pairs = tiny.matcher("syntax-bert", encoder=tiny_bert, distance=2).double(), spelled_out(PAIRS)
    layer, bert, batch = (
        model.encoder.attentions[0],
        model.encoder.model.encoder.layer[0].attention.self,
        batch_of(model, pairs),
    )
    torch.nn.init.normal_(layer.query)
    is_real, slow = batch.features["attention_mask"], []
    x = random(*is_real.shape, 32)
    for row, pair in enumerate(pairs):
        words = owners(batch, row)
        q, k, v = (project(x[row, : len(words)]).view(-1, 2, 16) for project in (bert.query, bert.key, bert.value))
        for i, word in enumerate(words):
            masks = {"full": list(range(len(words)))}
            for j, other in enumerate(words):
                if name := "between" if i == j else mask_name(pair, word, other, 2):
                    masks.setdefault(name, []).append(j)
            outputs = torch.stack(
                [torch.cat([(k[js, h] @ q[i, h] / 4).softmax(0) @ v[js, h] for h in (0, 1)]) for js in masks.values()]
            )
            slow.append((layer.key(outputs) @ layer.query).softmax(0) @ layer.value(outputs))
    fast = layer(x, bert, batch.structures["masks"], is_real)[is_real]
    assert_same(fast, torch.stack(slow), torch.nn.ModuleList([layer, bert]))


@pytest.mark.parametrize(("trained", "change"), [(2, 1), (1, -1)], ids=["critic", "encoder"])
def test_wd_matchs_critic_widens_the_distance_and_its_encoder_narrows_it(tiny_bert, trained, change):
    model = tiny.matcher("wd-match", encoder=tiny_bert, weight=0.05).train()
    model.encoder.disable_dropout()
    batch, optimizer = batch_of(model, PAIRS), torch.optim.AdamW([model.parameter_groups()[trained]], fused=True)
    (before := model(batch).losses["wasserstein"]).backward()
    optimizer.step()
    assert (model(batch).losses["wasserstein"] - before).sign() == change


@pytest.mark.parametrize("name", ["cafe", "csran"])
def test_the_alignment_starts_from_xavier_weights_and_the_machines_from_zero(name, tiny_vectors):
    matcher = tiny.matcher(name, encoder=str(tiny_vectors))
    block = matcher.align if name == "cafe" else matcher.blocks[0]
    for layer in (matcher.words.highway.transform, block.to_other[0], block.to_own[0]):
        assert layer.weight.std().item() == pytest.approx((2 / sum(layer.weight.shape)) ** 0.5, rel=0.1)
    assert not any(machine.linear.weight.any() for machine in block.machines)


def test_a_cell_that_starts_as_in_tensorflow_keeps_most_of_its_memory_when_it_reads_zeros():
    lstm = torch.nn.LSTM(30, 20)
    initialise_lstms_as_tensorflow(lstm)
    _, (_, memory) = lstm(torch.zeros(1, 30), (torch.zeros(1, 20), torch.ones(1, 20)))
    torch.testing.assert_close(memory, torch.ones(1, 20).sigmoid())
    kernel = torch.cat([lstm.weight_ih_l0, lstm.weight_hh_l0], 1)
    assert kernel.std().item() == pytest.approx((2 / sum(kernel.shape)) ** 0.5, rel=0.05)
