"""The papers' equations, one pair at a time and with no regard to speed. The fast code must equal these."""

import torch
from torch.nn import functional as F


def incidence(parse, loops):
    """I and H [words, arcs], and each column's relation. Symmetric as in section 4.1, or one per direction."""
    eye = torch.eye(len(parse), dtype=torch.float64)
    heads, dependents, relations = torch.from_numpy(parse.arcs).unbind(1)
    if loops:
        both = eye[:, heads] + eye[:, dependents]
        return both, both, relations
    return eye[:, torch.cat([heads, dependents])], eye[:, torch.cat([dependents, heads])], relations.repeat(2)


def affinity_matrix(x, y, node_affinity, relation_table, loops):
    """ISG's equation 3: K = diag(vec P) + (Iˣ ⊗ Iʸ) diag(vec R) (Hˣ ⊗ Hʸ)ᵀ."""
    (ix, hx, relations_x), (iy, hy, relations_y) = incidence(x, loops), incidence(y, loops)
    r = relation_table[relations_x][:, relations_y]
    return node_affinity.flatten().diag() + torch.kron(ix, iy) @ r.flatten().diag() @ torch.kron(hx, hy).T


def isg(model, x, y, words_x, words_y, pair_vector):
    """The logits, and the regulariser of equation 8."""
    tags, relations = (
        torch.sigmoid(part.embedding @ part.metric @ part.embedding.T / len(part.metric) ** 0.5)
        for part in (model.tag_affinity, model.relation_affinity)
    )
    words = F.normalize(words_x, dim=1) @ model.word_affinity.metric @ F.normalize(words_y, dim=1).T
    p = (1 - model.alpha) * tags[x.tags][:, y.tags] + model.alpha * words
    k = affinity_matrix(x, y, p, relations, model.loops)
    w = k - k.diag().diag()
    v = model.lift((k.diag() if model.diagonal else p.flatten())[:, None])
    for layer in model.layers:
        v = ((w >= model.gamma) * w) @ layer.project(v) + v  # equation 4
    v = v.view(len(x), len(y), -1)
    if hasattr(model.readout, "to_scalar"):
        side = len(model.readout.weight)
        square = F.pad(model.readout.to_scalar(v)[..., 0], (0, side - len(y), 0, side - len(x)))
        patterns = square.flatten() @ model.readout.weight.flatten(0, 1)
    else:
        patterns = torch.cat([pool(v.amax(axis), 0) for axis in (1, 0) for pool in (torch.mean, torch.amin)])
    divergence = 0
    for table, a, b in [(tags, x.tags, y.tags), (relations, x.arcs[:, 2], y.arcs[:, 2])]:
        divergence += sum(-torch.log(table[i, j] if i == j else 1 - table[i, j]) for i in a for j in b)
    return model.classifier(torch.cat([pair_vector, model.norm(patterns)])), divergence


def tree_lstm(layer, parse, words):
    """Tai et al.'s equations 2 to 8, by recursion: the root's state."""

    def state(word):
        children = [state(dependent) for head, dependent, _ in parse.arcs if head == word]
        i, o, u, f = layer.from_word(words[word]).chunk(4)
        from_i, from_o, from_u = layer.from_children(sum((h for h, _ in children), torch.zeros_like(f))).chunk(3)
        c = torch.sigmoid(i + from_i) * torch.tanh(u + from_u)
        c = c + sum(torch.sigmoid(f + layer.from_child(h)) * child_c for h, child_c in children)
        return torch.sigmoid(o + from_o) * torch.tanh(c), c

    (root,) = set(range(len(parse))) - set(parse.arcs[:, 1])
    return state(root)[0]


def shortcut_bilstm(stack, words):
    seen = [words]
    for layer in stack.layers:
        inputs = torch.cat(seen, 1)
        seen.append(torch.cat([layer.onward(inputs)[0], layer.backward(inputs.flip(0))[0].flip(0)], 1))
    return seen[-1]


def focus_cube(a, b):
    """He and Lin's algorithms 1 and 2: [13, Ta, Tb]."""

    def views(state):
        onward, backward = state.chunk(2)
        return [state, onward, backward, onward + backward]

    def compare(x, y):
        return [x @ y, x @ y / x.norm() / y.norm(), (x - y).norm()]

    cells = [
        torch.stack([value for x, y in zip(views(one), views(two), strict=True) for value in compare(x, y)])
        for one in a
        for two in b
    ]
    cube = torch.stack(cells).T.reshape(12, len(a), len(b))
    weights = torch.full(cube.shape[1:], 0.1, dtype=cube.dtype)
    for scores in (cube[10], -cube[11]):
        rows, columns = set(), set()
        for cell in scores.flatten().argsort(descending=True).tolist():
            row, column = divmod(cell, len(b))
            if row not in rows and column not in columns:
                rows.add(row)
                columns.add(column)
                weights[row, column] = 1
    return torch.cat([cube * weights, torch.ones_like(weights)[None]])


def cube_cnn(cnn, cube, side=32):
    """On the whole padded square, which five poolings bring to one cell."""
    padding = (0, side - cube.shape[2], 0, side - cube.shape[1])
    images, mask = [F.pad(cube, padding)[None]], F.pad(torch.ones_like(cube[:1]), padding)
    for n, convolution in enumerate(cnn.convolutions):
        skip = cnn.skips[str(n)](images[n - 1]) if str(n) in cnn.skips else 0
        images.append(F.max_pool2d((convolution(images[n]) + skip).relu() * mask, 2))
        mask = F.max_pool2d(mask, 2)
    return cnn.classifier(images[-1].flatten())


def mpwim(model, x, y, words_x, words_y):
    """The logits of the sequence branch and of the tree branch."""
    cube = focus_cube(shortcut_bilstm(model.bilstm, words_x), shortcut_bilstm(model.bilstm, words_y))
    a, b = tree_lstm(model.tree_lstm, x, words_x), tree_lstm(model.tree_lstm, y, words_y)
    return cube_cnn(model.cnn, cube), model.tree_classifier(torch.cat([a * b, (a - b).abs()]))
