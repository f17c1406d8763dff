"""The Hénon series."""

import numpy as np

from cvdist.kernels.jit import kernel

_FIRST_TARGET = 250  # steps from the start, whatever the number of lags


@kernel
def observe(normals: np.ndarray, sigma: float, n: int) -> np.ndarray:
    """n rows y(k), y(k−1), …, from 1 + n + lags normals. The map is chaotic: never add fastmath here.

    The first normal places the start, the next n are the targets' noise, and the rest go back in time
    from the first target. So more lags only add columns.
    """
    lags = normals.size - 1 - n
    series = np.empty(lags + n)
    # (x, 0) with |x| < ½ lies in a region that the map sends into itself, so no orbit escapes.
    x = 0.5 * normals[0] / (1.0 + abs(normals[0]))
    previous = 0.0
    for k in range(-_FIRST_TARGET, n):
        x, previous = 1.0 - 1.4 * x * x + 0.3 * previous, x
        if k >= -lags:
            series[lags + k] = x + sigma * normals[1 + k if k >= 0 else n - k]
    rows = np.empty((n, lags + 1))
    for k in range(n):
        for j in range(lags + 1):
            rows[k, j] = series[np.uint64(lags + k - j)]
    return rows
