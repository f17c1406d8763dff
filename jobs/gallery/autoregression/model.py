import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

import cvdist


class RandomSeries:
    """A stationary AR(3) with new coefficients in each replication. The points after it give the "truth"."""

    candidates = (3,)  # the order that is fitted
    estimated = ("risk",)

    def __init__(self, future=60):
        self.future = future

    def sample(self, rng, n):
        poles, rows = rng.uniform(-0.9, 0.9, 3), n + self.future
        series = lfilter([1], np.poly(poles), rng.standard_normal(200 + rows))  # 200 to forget the start
        windows = sliding_window_view(series, 4)[-rows:]
        X, y = windows[:, 2::-1], windows[:, 3]
        return cvdist.Sample(X[:n], y[:n], context=(X[n:], y[n:]))

    def fit(self, X, y, candidate, rng):
        return np.linalg.lstsq(X[:, :candidate], y)[0]

    def loss(self, fitted, X, y):
        return (y - X[:, : len(fitted)] @ fitted) ** 2

    def risk(self, fitted, future):
        return self.loss(fitted, *future).mean()
