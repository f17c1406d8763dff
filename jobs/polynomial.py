"""A model of your own. Try it with `cvdist check jobs/polynomial.py:Polynomial`."""

import numpy as np
from numpy.polynomial import legendre


class Polynomial:
    """Which degree fits a noisy parabola best?"""

    candidates = (1, 2, 3, 4)  # simplest first, since the first listed wins a tie
    true_candidate = 2  # optional: gives p_correct and p_not_over
    risk_rows = 2000  # there is no risk(fitted) here, so risk is estimated on this many fresh rows

    def __init__(self, sigma=0.5):  # the study's params and sweep arrive here
        self.sigma = sigma

    def sample(self, rng, n):  # draw only from rng, so that a replication can be repeated
        x = rng.uniform(-1, 1, n)
        return x[:, None], x**2 + self.sigma * rng.standard_normal(n)  # X is (n, p), y is (n,)

    def fit(self, X, y, candidate, rng):  # may return anything
        return np.linalg.lstsq(legendre.legvander(X[:, 0], candidate), y)[0]

    def loss(self, fitted, X, y):  # one loss a row
        return (y - legendre.legval(X[:, 0], fitted)) ** 2

    def best_risk(self, candidate):  # optional: gives G*, and so mse. A line misses Var x² = 4/45.
        return self.sigma**2 + (4 / 45 if candidate < 2 else 0)
