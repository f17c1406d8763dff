import numpy as np


class Screening:
    """One nearest neighbour, on those of many noise inputs that correlate best with the label."""

    candidates = ("1-NN",)

    def __init__(self, screen="inside", ranking="signed", inputs=5000, kept=100):
        self.before = {"before": True, "inside": False}[screen]
        self.rank = {"signed": np.positive, "absolute": np.abs}[ranking]
        self.inputs, self.kept = inputs, kept

    def best(self, X, y):
        correlation = (y - y.mean()) @ X / X.std(axis=0)
        return np.argsort(self.rank(correlation))[-self.kept :]

    def sample(self, rng, n):
        X, y = rng.standard_normal((n, self.inputs)), rng.permutation(n) % 2
        return X[:, self.best(X, y)] if self.before else X, y  # the wrong way sees every row's label

    def fit(self, X, y, candidate, rng):
        columns = self.best(X, y)  # after screening before, these are all that are left
        return columns, X[:, columns], y

    def loss(self, fitted, X, y):
        columns, known, labels = fitted
        distances = (known**2).sum(axis=1) - 2 * X[:, columns] @ known.T
        return labels[distances.argmin(axis=1)] != y

    def risk(self, fitted):
        return 0.5
