"""A model whose values and labels are as awkward as a user's can be."""

import numpy as np

MARKUP = "<img src=x onerror='document.title=1'></script>$$x^$$ {a}"


class Wild:
    """The mean of a sample. By `kind`, one sample in 300 loses 1e6, NaN or 1e100 at a large γ."""

    candidates = (MARKUP, "mean")
    true_candidate = MARKUP

    def __init__(self, kind=MARKUP):
        self.odd = {"outlier": 1e6, "nan": np.nan, "huge": 1e100}.get(kind)

    def sample(self, rng, n):
        return np.full((n, 1), rng.random() < 1 / 300), rng.standard_normal(n)

    def fit(self, X, y, candidate, rng):
        return y.mean() if candidate == "mean" else 0.0

    def loss(self, fitted, X, y):
        return np.full(len(y), self.odd) if self.odd and X[0, 0] and len(y) > 6 else (y - fitted) ** 2

    def risk(self, fitted):
        return 1 + fitted**2

    def best_risk(self, candidate):
        return 1.0


class Recording(Wild):
    def record(self, fitted):
        return {"size": abs(fitted)}
