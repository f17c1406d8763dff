"""A model says how data arise, how a learner is fitted, and what its errors cost. Change any part."""

import numpy as np


class Model:
    """Ridge regression on normal inputs, of which only the first matters."""

    candidates = (10.0, 1.0)  # what cross-validation selects among, simplest first. One is enough.

    def __init__(self, inputs=5, sigma=1.0):  # the study's params and sweep arrive here
        self.weights, self.sigma = np.eye(inputs)[0], sigma

    def sample(self, rng, n):  # draw only from rng, so that a replication can be repeated
        X = rng.standard_normal((n, len(self.weights)))
        return X, X @ self.weights + self.sigma * rng.standard_normal(n)

    def fit(self, X, y, candidate, rng):  # may return anything
        return np.linalg.solve(X.T @ X + candidate * np.eye(X.shape[1]), X.T @ y)

    def loss(self, fitted, X, y):  # one loss a row
        return (y - X @ fitted) ** 2

    def risk(self, fitted):  # the true error. Remove this, and it is estimated on 10,000 fresh rows.
        return self.sigma**2 + np.sum((fitted - self.weights) ** 2)
