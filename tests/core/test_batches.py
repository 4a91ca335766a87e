import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

from pairzoo import catalog
from pairzoo.data.sampler import TrainingBatches, scoring_batches

from support import tiny

LENGTHS = np.random.default_rng(0).integers(1, 60, (1001, 2))


def batches(epoch=0, seed=0, **options):
    sampler = TrainingBatches(LENGTHS, 16, seed, **options)
    sampler.set_epoch(epoch)
    return list(sampler)


def test_an_epoch_holds_each_pair_once_in_batches_of_like_length():
    assert sorted(row for batch in batches() for row in batch) == list(range(1001))
    padded = sum(len(batch) * LENGTHS[batch, 0].max() for batch in batches())
    assert padded < 1.03 * LENGTHS[:, 0].sum()


def test_batches_depend_on_seed_and_epoch_alone_and_can_start_anywhere():
    assert batches(3) == batches(3) != batches(4)
    assert batches(seed=1) != batches(seed=2)
    sampler = TrainingBatches(LENGTHS, 16, seed=0)
    sampler.start_at(3, 10)
    sampler.set_epoch(3)
    assert list(sampler) == batches(3)[10:]


@pytest.mark.parametrize("ranks", [2, 3, 16])
def test_ranks_divide_each_batch_and_take_the_same_steps(ranks):
    shares = [batches(rank=rank, ranks=ranks) for rank in range(ranks)]
    for whole, *parts in zip(batches(), *shares, strict=True):
        assert all(parts)
        assert {row for part in parts for row in part} == set(whole)
    scoring = [scoring_batches(LENGTHS, rank, ranks) for rank in range(ranks)]
    assert len(set(map(len, scoring))) == 1
    assert {row for share in scoring for batch in share for row in batch} == set(range(1001))


def test_spawned_workers_build_the_same_batches(tiny_bert, tiny_vectors):
    """As on macOS, where a worker gets its data set by pickling."""
    data, sets = catalog.data_module("probe", {"limit": 4}), []
    for encoder in (tiny_bert, tiny_vectors):
        data.parse(tiny.matcher("isg", encoder=encoder).featurizer)
        sets.append(data.datasets["dev"])
    both = torch.utils.data.StackDataset(*sets)
    (spawned,) = DataLoader(both, sampler=[[0, 2]], batch_size=None, num_workers=1, multiprocessing_context="spawn")
    for theirs, ours in zip(spawned, both[[0, 2]], strict=True):
        torch.testing.assert_close(theirs.features, ours.features)


@pytest.mark.parametrize(("lengths", "pairs"), [((100, 110), 16), ((200, 210), 4), ((210, 200), 4), ((900, 910), 1)])
def test_a_scoring_batch_of_long_texts_is_bounded_in_cells(lengths, pairs):
    assert set(map(len, scoring_batches(np.array([lengths] * 32)))) == {pairs}
