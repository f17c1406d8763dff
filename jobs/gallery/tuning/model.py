import numpy as np


class ShrunkenCentroids:
    """Nearest shrunken centroids, with equal priors, on two equal classes of pure noise."""

    candidates = tuple(np.linspace(1, 0.01, 20).round(3).tolist())  # Δ. The first, the larger, wins a tie.

    def __init__(self, sign=1, inputs=6000):
        self.sign, self.inputs = sign, inputs  # m_k² = 1/n_k + sign/n

    def sample(self, rng, n):
        return rng.standard_normal((n, self.inputs), np.float32), rng.permutation(n) % 2

    def fit(self, X, y, candidate, rng):
        n, members = len(y), np.array([y == 0, y == 1], np.float32)
        counts = members.sum(axis=1)
        means = members / counts[:, None] @ X
        centre = counts / n @ means
        s = np.sqrt((np.einsum("ij,ij->j", X, X) - counts @ means**2) / (n - 2))
        scale = s + np.partition(s, len(s) // 2)[len(s) // 2]  # s0 is the median
        centroids, m = (means - centre) / scale, np.sqrt(1 / counts + self.sign / n)
        limit = np.multiply.outer(np.float32(candidate), m)[..., None]  # for one Δ, or for several
        return centre, scale, centroids - centroids.clip(-limit, limit)

    def loss(self, fitted, X, y):
        centre, scale, centroids = fitted
        distances = (centroids**2).sum(axis=-1, keepdims=True) - 2 * (centroids @ ((X - centre) / scale).T)
        return distances.argmin(axis=-2) != y

    def risk(self, fitted):
        return 0.5


class Tuned(ShrunkenCentroids):
    """The whole procedure as one learner: choose Δ by stratified 10-fold, and refit."""

    candidates = ("tuned",)

    def fit(self, X, y, candidate, rng):
        grid, errors, first = ShrunkenCentroids.candidates, 0, y == y[0]
        folds = np.arange(len(y)) % 10  # dealt like cards, as by scikit-learn's StratifiedKFold
        folds[first], folds[~first] = [np.sort(part) for part in np.split(folds, [first.sum()])]
        for test in folds == np.arange(10)[:, None]:
            errors += self.loss(super().fit(X[~test], y[~test], grid, rng), X[test], y[test]).mean(axis=1)
        return super().fit(X, y, grid[errors.round(9).argmin()], rng)
