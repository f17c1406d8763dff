"""The location model as a user would write it, without its exact risk."""

import numpy as np


class Mean:
    candidates = ("full",)

    def __init__(self, risk_rows):
        self.risk_rows = risk_rows

    def sample(self, rng, n):
        return np.zeros((n, 1)), rng.standard_normal(n)

    def fit(self, X, y, candidate, rng):
        return y.mean()

    def loss(self, fitted, X, y):
        return (y - fitted) ** 2

    def best_risk(self, candidate):
        return 1.0
