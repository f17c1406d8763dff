import numba
import numpy as np

from cvdist.kernels.network.tanh import tanh
from cvdist.kernels.network.vectors import WIDTH, load, store


@numba.njit
def _in_place(blocks):
    for b in range(len(blocks)):
        store(blocks, b, 0, tanh(load(blocks, b, 0)))


def compiled(values):
    blocks = np.resize(values, (len(values) // WIDTH + 1, 1, WIDTH))
    _in_place(blocks)
    return blocks.ravel()[: len(values)]


def test_tanh_is_within_four_ulp():
    rng = np.random.default_rng(0)
    sizes = np.concatenate(
        (rng.uniform(0, 25, 10**5), rng.uniform(0, 1, 10**5), np.logspace(-300, 300, 10**4))
    )
    x = np.concatenate((sizes, -sizes))
    exact = np.tanh(x.astype(np.longdouble))
    assert np.max(np.abs(compiled(x) - exact) / np.spacing(np.abs(np.tanh(x)))) <= 4


def test_tanh_saturates_and_keeps_nan():
    x = np.array([0.0, 20.0, -20.0, 1e308, np.inf, -np.inf, np.nan])
    np.testing.assert_array_equal(compiled(x), [0, 1, -1, 1, 1, -1, np.nan])
