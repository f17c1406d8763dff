import numpy as np
from scipy import stats

from cvdist import streams
from cvdist.kernels.random import permutations


def test_compiled_normals_are_those_of_numpy():
    keys = streams.keys(3, 10, range(10**9, 10**9 + 20), "data")
    expected = [streams.generator(key).standard_normal(5000) for key in keys]
    np.testing.assert_allclose(streams.normals(keys, 5000), expected, rtol=1e-15)


def test_every_part_of_the_key_matters():
    cases = [(0, 5, "data"), (1, 5, "data"), (0, 6, "data"), (0, 5, "splits")]
    keys = np.concatenate([streams.keys(seed, n, range(1000), purpose) for seed, n, purpose in cases])
    assert np.unique(keys).size == 4000


def test_neighbouring_replications_are_independent_normals():
    draws = streams.normals(streams.keys(0, 4, range(100_000), "data"), 2)
    assert stats.kstest(draws[:, 0], "norm").pvalue > 1e-4
    correlations = np.corrcoef([draws[1:, 0], draws[:-1, 0], draws[1:, 1], draws[:-1, 1]]) - np.eye(4)
    assert np.abs(correlations).max() < 4.5 / np.sqrt(len(draws))


def test_permutations_are_uniform():
    orders = permutations(streams.keys(0, 4, range(48_000), "splits"), 7, 4)
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert counts.size == 24
    assert stats.chisquare(counts).pvalue > 1e-4


def test_a_model_may_spawn_generators():
    def children(replication):
        rng = streams.generator(streams.keys(0, 4, range(9), "fit")[replication])
        return [child.random() for child in rng.spawn(1) + rng.spawn(1)]

    assert children(0) == children(0)
    assert len({*children(0), *children(1)}) == 4
