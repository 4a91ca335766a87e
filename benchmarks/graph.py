"""These benchmarks measure ISG's association graph, and how time and memory grow with the size of a batch."""

from functools import partial
from typing import Any

import torch

from pairzoo import PairBatch, Schema, catalog
from pairzoo.machine import peak_memory_mb
from pairzoo.models.layers.association_graph import association_graph
from pairzoo.tasks import Ranking
from pairzoo.testing import INVENTORY, batch_of, random_pairs

from .measuring import Rows, medians, peak_tensor_bytes, prepared


def _matcher(name: str = "isg", **options: Any) -> Any:
    torch.manual_seed(0)
    return catalog.matcher_class(name)(Schema(Ranking(), INVENTORY, max_words=100), **options)


def _graph_alone(**options: Any) -> Any:
    """Return ISG without an encoder. Its graph has loops, as in the `paper` preset, and no edge is dropped."""
    return _matcher(use_semantics=False, graph_width=16, graph_layers=3, gamma=0.0, **options)


def _batch(matcher: Any, pairs: int, words: int) -> PairBatch:
    return batch_of(matcher, random_pairs([(words, words)] * pairs), [0] * pairs)


def _step(matcher: Any, batch: PairBatch) -> None:
    matcher.zero_grad()
    sum(matcher.losses(matcher(batch), batch).values()).backward()


def against_dense_ngm() -> Rows:
    """Time ISG's sparse graph layers against the dense neural graph matching (NGM) solver of pygmtools.

    Both run three layers of width 16 on the same affinity matrix. NGM receives that matrix ready-made, so ISG is timed
    both without and with building its graph from the word links that the batch already holds.
    """
    import pygmtools

    pairs, words = 8, 40
    isg = _graph_alone()
    batch, affinity = _batch(isg, pairs, words), torch.rand(pairs, words, words)
    batch.structures = {}  # so that the links, which the loader builds, are timed too
    graph = association_graph(batch.a, batch.b, isg.relation_affinity().detach(), 0.0, loops=True)
    diagonal = affinity + graph.diagonal
    dense = torch.diag_embed(diagonal.flatten(1))
    source, target = graph.edges
    dense[source // words**2, target % words**2, source % words**2] = graph.weights
    sizes = torch.full([pairs], words)
    network = pygmtools.utils.get_network(pygmtools.ngm, gnn_channels=(16, 16, 16), pretrain=False, backend="pytorch")

    def layers() -> torch.Tensor:
        nodes = isg.lift(diagonal.reshape(-1, 1))
        for layer in isg.layers:
            nodes = layer(nodes, graph.edges, graph.weights)
        return nodes

    with torch.no_grad():
        ngm = partial(pygmtools.ngm, dense, sizes, sizes, network=network, backend="pytorch")
        theirs, ours, whole = medians(ngm, layers, lambda: isg.solve(affinity, batch))
    yield "pygmtools' NGM", f"{theirs / pairs * 1e3:.1f} ms a pair"
    yield "ISG's layers", f"{ours / pairs * 1e3:.2f} ms a pair, {theirs / ours:.0f}× faster"
    yield "with building the graph", f"{whole / pairs * 1e3:.2f} ms a pair, {theirs / whole:.0f}× faster"


def memory() -> Rows:
    """Measure the peak memory of one forward and backward pass through ISG's graph, on 32 pairs of 70 words."""
    isg = _graph_alone()
    batch, before = _batch(isg, 32, 70), peak_memory_mb() or 0
    _step(isg, batch)
    yield "growth of the process", f"{(peak_memory_mb() or 0) - before} MB"
    yield "32 pairs of 70 words, forward and backward", f"{peak_tensor_bytes(lambda: _step(isg, batch)) / 2**20:.0f} MB"


def time_by_density() -> Rows:
    """Time ISG's graph at several values of γ, the weight below which an edge is dropped.

    This follows the paper's figure 4a, on SciTail's test pairs and with untrained affinities.
    """
    experiment = prepared("isg", "scitail", "paper", data__limit=256)
    isg: Any = experiment.matcher.eval()
    batches = list(experiment.data.scoring_loader("test"))
    with torch.inference_mode():
        (encoder,) = medians(lambda: [isg.encoder(batch) for batch in batches], rounds=1)
        yield "BERT-base", f"{encoder / 256 * 1e3:.1f} ms a pair"
        for isg.gamma in (0.0, 0.3, 0.5, 0.7, 0.9, 2.0):

            def solve() -> list[torch.Tensor]:
                return [isg.solve(batch.cells.float(), batch)[1] for batch in batches]

            density, (time,) = torch.cat(solve()).mean(), medians(solve)
            yield f"γ = {isg.gamma}", f"density {density:.2%}, graph {time / 256 * 1e3:.3f} ms a pair"


def scaling() -> Rows:
    """Measure how the time and memory of a training step grow with ten times the pairs, and ten times the length.

    Ten times the length gives a hundred times the cells, where a cell is a pair of words.
    """
    for name, matcher in [("ISG's graph", _graph_alone(readout="pool")), ("mPWIM", _matcher("mpwim"))]:
        batches = [_batch(matcher, pairs, words) for pairs, words in [(8, 10), (80, 10), (8, 100)]]
        steps = [partial(_step, matcher.train(), batch) for batch in batches]
        times, sizes = medians(*steps, rounds=3), list(map(peak_tensor_bytes, steps))
        for place, what in [(1, "10× the pairs"), (2, "100× the cells")]:
            yield (
                f"{name}, {what}",
                f"{times[place] / times[0]:.1f}× the time, {sizes[place] / sizes[0]:.1f}× the memory",
            )
