"""The autoregressive series, from its noise. The plain loop and the fast path both draw through here."""

import numpy as np

from cvdist.kernels.jit import kernel


@kernel
def stationary_series(noise: np.ndarray, n: int, predictors: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """A series for each row of `noise`: its past, then the n targets that the first n normals drive.

    `predictors[k]` are the best weights on k neighbours, and `spreads[k]` is the standard deviation of their
    error. A stationary Gaussian series reads the same backwards, so the past is drawn from the latest
    value back, each given those after it. More lags then change nothing that was drawn before.
    """
    replications, length = noise.shape
    past = length - n
    order = spreads.size - 1
    series = np.empty_like(noise)
    for r in range(replications):
        y = series[r]
        normals = noise[r]
        for j in range(past):
            known = min(j, order)
            value = spreads[known] * normals[n + j]
            for i in range(known):
                value += predictors[known, i] * y[past - j + i]
            y[past - 1 - j] = value
        weights = predictors[order]
        for k in range(n):
            value = spreads[order] * normals[k]
            for i in range(order):  # the newest lag last, so that a step need not wait for the one before
                value += weights[np.uint64(order - 1 - i)] * y[np.uint64(past + k - order + i)]
            y[past + k] = value
    return series
