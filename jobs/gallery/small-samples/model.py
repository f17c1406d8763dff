import numpy as np
from scipy.special import ndtr


def solve(gram, y, c, rows, active):
    """The dual solution of scikit-learn's LinearSVC on `rows`, by Newton's method from `active`."""
    for _ in range(100):
        dual, system = np.zeros(len(y)), gram[active].compress(active, axis=1)
        dual[active] = np.linalg.solve(system + np.eye(len(system)) / (2 * c), y[active])
        if np.array_equal(active, within := rows & (y * (gram @ dual) < 1)):
            return dual
        active = within
    raise RuntimeError("the support vectors did not settle")


class TwoClouds:
    """A linear support vector machine, on normal inputs that are each shifted a little by the class."""

    candidates = (1.0,)  # C

    def __init__(self, inputs=300, shift=1 / 15):
        self.inputs, self.shift = inputs, shift

    def sample(self, rng, n):
        y = rng.choice([-1.0, 1.0], n)
        return self.shift * y[:, None] + rng.standard_normal((n, self.inputs)), y

    def fit(self, X, y, candidate, rng):
        everything = np.ones(len(y), bool)
        dual = solve(X @ X.T + 1, y, candidate, everything, everything)
        return dual @ X, dual.sum()

    def loss(self, fitted, X, y):
        weights, intercept = fitted
        return y * (X @ weights + intercept) <= 0

    def risk(self, fitted):
        weights, intercept = fitted
        margins = self.shift * weights.sum() + np.array([intercept, -intercept])
        return ndtr(-margins / np.linalg.norm(weights)).mean()

    def score_batch(self, batch):
        """Optional, and several times quicker: each split starts from the support of the fit to all rows."""
        scores = np.zeros((3, len(self.candidates), len(batch.splittings), len(batch)))
        splits = [list(batch.splits(s)) for s in range(len(batch.splittings))]
        for r, (X, y) in enumerate(zip(*batch.sample(self), strict=True)):
            gram, everything = X @ X.T + 1, np.ones(len(y), bool)
            for i, c in enumerate(self.candidates):
                full = solve(gram, y, c, everything, everything)
                scores[2, i, :, r] = self.risk((full @ X, full.sum()))
                for s, each in enumerate(splits):
                    for design, test in each:
                        rows = np.bincount(design[r], minlength=len(y)) > 0
                        dual = solve(gram, y, c, rows, rows & (full != 0)) if full[~rows].any() else full
                        fitted = dual @ X, dual.sum()
                        found = self.loss(fitted, X[test[r]], y[test[r]]).mean(), self.risk(fitted)
                        scores[:2, i, s, r] += np.divide(found, len(each))
        return scores[0], scores[1], scores[2, :, 0]
