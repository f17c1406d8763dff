"""Friedman's first function, from "Multivariate Adaptive Regression Splines" (1991)."""

import numpy as np
from scipy.special import ndtr

from cvdist import streams
from cvdist.checks import positive, whole
from cvdist.metrics.base import Targets
from cvdist.sources.base import Drawn, NormalDrawsSource, Wanted
from cvdist.sources.inputs import DECAYING, MAX_INPUTS, RandomInputs, by_row, input_names, named_inputs
from cvdist.truths.base import Rows

_SIGNAL_INPUTS = 5


class Friedman(NormalDrawsSource):
    """y = 10 sin(π x₁x₂) + 20 (x₃ − ½)² + 10 x₄ + 5 x₅ + σε, which suits trees.

    Each input is uniform from 0 to 1: it is Φ of a standard normal.

    Parameters
    ----------
    noise_inputs
        Further inputs, on which y does not depend.
    sigma
        The noise's standard deviation.
    correlation
        Of the normals behind neighbouring inputs, or behind all pairs.
    correlation_pattern
        "decaying", for correlation^|i−j|, or "equal".
    """

    def __init__(
        self,
        wanted: Wanted,
        noise_inputs: int = 5,
        *,
        sigma: float = 1.0,
        correlation: float = 0.0,
        correlation_pattern: str = DECAYING,
    ) -> None:
        count = _SIGNAL_INPUTS + whole("noise_inputs", noise_inputs, 0, MAX_INPUTS - _SIGNAL_INPUTS)
        self.random = RandomInputs.checked(count, correlation, correlation_pattern)
        self.inputs = named_inputs(input_names(count))
        self.sigma = positive("sigma", sigma, or_zero=True)

    def input_count(self, n: int) -> int:
        return self.random.count

    def normals_needed(self, n: int) -> int:
        return n * (1 + self.random.count)

    def from_normals(self, normals: np.ndarray, n: int) -> Drawn:
        X = ndtr(self.random.correlated(by_row(normals[:, n:], n)))
        return Drawn(X, _mean(X) + self.sigma * normals[:, :n])

    def fresh_rows(self, key: np.uint64, count: int) -> Rows:
        drawn = self.sample(streams.generator(key), count)
        expected = Targets(_mean(drawn.X)[None], noise=self.sigma)
        return Rows.all_of(drawn.X, drawn=Targets.sure(drawn.y), expected=expected)


def _mean(X: np.ndarray) -> np.ndarray:
    x1, x2, x3, x4, x5 = np.moveaxis(X[..., :_SIGNAL_INPUTS], -1, 0)
    return 10 * np.sin(np.pi * x1 * x2) + 20 * np.square(x3 - 0.5) + 10 * x4 + 5 * x5
