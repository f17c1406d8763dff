"""The location model: the paper's first system."""

from collections.abc import Sequence

import numpy as np

from cvdist.errors import InputError, unknown
from cvdist.kernels.location import score_location
from cvdist.models.checks import number, positive
from cvdist.models.learners.sets import packed_values
from cvdist.models.learners.subsets import SubsetFitter
from cvdist.models.protocol import Batch, Scores
from cvdist.models.ridge import Quadratic

_CANDIDATES = ("pruned", "full")


class Location:
    """y ~ N(w0, σ²). Candidate "pruned" predicts 0, and "full" predicts the design set's mean.

    Parameters
    ----------
    w0
        The true mean.
    sigma
        The standard deviation.
    candidates
        "pruned", "full" or both.
    """

    def __init__(self, w0: float = 0.0, sigma: float = 1.0, candidates: Sequence[str] = ("full",)) -> None:
        self.w0 = number("w0", w0)
        self.sigma = positive("sigma", sigma)
        self.candidates = [str(candidate).strip().lower() for candidate in candidates]
        for candidate in self.candidates:
            if candidate not in _CANDIDATES:
                raise InputError(unknown("candidate", candidate, _CANDIDATES))
        self.true_candidate = "pruned" if self.w0 == 0 else "full"
        self.engines = ["compiled"] * len(self.candidates)

    def sample(self, rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
        return np.empty((n, 0)), self.w0 + self.sigma * rng.standard_normal(n)

    def fit(self, X: np.ndarray, y: np.ndarray, candidate: str, rng: np.random.Generator) -> float:
        return float(y.mean()) if candidate == "full" else 0.0

    def loss(self, fitted: float, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (y - fitted) ** 2

    def risk(self, fitted: float) -> float:
        """G(ŵ) = σ² + (ŵ − w0)²."""
        return self.sigma * self.sigma + (fitted - self.w0) * (fitted - self.w0)

    def best_risk(self, candidate: str) -> float:
        return self.risk(self.w0 if candidate == "full" else 0.0)

    def score_batch(self, batch: Batch) -> Scores:
        noise = batch.shuffled(batch.normals("data", batch.n))
        full = np.array([candidate == "full" for candidate in self.candidates])
        return Scores(*score_location(noise, self.w0, self.sigma, full, batch.table, batch.keys("splits")))

    def compiled_fitter(self, batch: Batch) -> SubsetFitter:
        """The mean is least squares on a column of ones."""
        y = self.w0 + self.sigma * batch.shuffled(batch.normals("data", batch.n))
        ones, one = np.broadcast_to(1.0, (*y.shape, 1)), np.ones((1, 1))
        risk = Quadratic(self.sigma * self.sigma, np.array([self.w0]), one, one)
        subsets = [[0] if candidate == "full" else [] for candidate in self.candidates]
        return SubsetFitter(ones, y, subsets, 0.0, risk, inputs=ones[..., :0])

    def values_a_replication(self, n: int) -> int:
        return packed_values(n, 1)
