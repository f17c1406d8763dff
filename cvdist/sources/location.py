"""A normal variable: the paper's first system."""

from typing import Any

import numpy as np

from cvdist.checks import number, positive
from cvdist.sources.base import Drawn, NormalDrawsSource, Wanted
from cvdist.truths.base import Truth
from cvdist.truths.normal import NormalTruth


class Location(NormalDrawsSource):
    """y ~ N(w0, σ²). Candidate "pruned" predicts 0, and "full" predicts the training set's mean.

    Parameters
    ----------
    w0
        The true mean.
    sigma
        The standard deviation.
    """

    def __init__(self, wanted: Wanted, w0: float = 0.0, sigma: float = 1.0) -> None:
        self.w0 = number("w0", w0)
        self.sigma = positive("sigma", sigma)

    def normals_needed(self, n: int) -> int:
        return n

    def from_normals(self, normals: np.ndarray, n: int) -> Drawn:
        return Drawn(np.empty((*normals.shape, 0)), self.w0 + self.sigma * normals)

    def truths(self, risk_rows: int | None) -> list[Truth]:
        return [NormalTruth(np.empty(0), self.w0, self.sigma, np.asarray), *super().truths(risk_rows)]

    def default_candidates(self) -> list[Any]:
        return ["full"]
