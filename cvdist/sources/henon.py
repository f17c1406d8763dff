"""The noisy Hénon map: the paper's third system."""

import math

import numpy as np

from cvdist import streams
from cvdist.checks import positive
from cvdist.kernels.network.henon import observe
from cvdist.sources.base import Drawn, NormalDrawsSource, Wanted

_VARIANCE = 0.52  # of the map without noise


class Henon(NormalDrawsSource):
    """y = x + ε, where x(k) = 1 − 1.4 x(k−1)² + 0.3 x(k−2) and Var ε = noise · Var x.

    A candidate is the number of past values from which a network of `hidden` tanh units predicts y.
    Column j of X is y, j + 1 steps earlier.

    Parameters
    ----------
    noise
        Var ε as a share of Var x.
    """

    def __init__(self, wanted: Wanted, noise: float = 0.1) -> None:
        self.sigma = math.sqrt(positive("noise", noise, or_zero=True) * _VARIANCE)
        self.lags = wanted.lags or 2

    def normals_needed(self, n: int) -> int:
        return 1 + n + self.lags

    def rows(self, key: np.uint64, n: int) -> np.ndarray:
        """Draw one stream's sample as rows of y and then its lags."""
        return observe(streams.normals(np.array([key]), self.normals_needed(n))[0], self.sigma, n)

    def from_normals(self, normals: np.ndarray, n: int) -> Drawn:
        rows = np.stack([observe(each, self.sigma, n) for each in normals])
        return Drawn(rows[..., 1:], rows[..., 0])
