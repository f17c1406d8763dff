"""KNeighborsRegressor and KNeighborsClassifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvdist.kernels.learners.neighbours import PASS, fill_votes
from cvdist.kernels.learners.vectors import WIDTH, zeros
from cvdist.models.learners.learner import is_usual
from cvdist.models.learners.sets import Sets

_MOST_ROWS = 4096  # past it, scikit-learn's trees can beat a search of every row
_SHARING = 64


@dataclass(frozen=True)
class Neighbours:
    """A setting is the number of neighbours."""

    scaled: bool
    by_distance: bool

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[int]) -> "Votes":
        return Votes(self, sets, classes, np.array(settings, np.int64))


class Votes(NamedTuple):
    """One output is a prediction. More are the classes' probabilities."""

    learner: Neighbours
    sets: Sets
    classes: np.ndarray
    sizes: np.ndarray

    def outputs(self, rows: Sets) -> np.ndarray:
        learner, sets, (_, n, width) = self.learner, self.sets, self.sets.data.shape
        out = np.empty((sets.size, len(self.sizes), max(len(self.classes), 1), rows.rows.shape[1]))
        if n > _MOST_ROWS:
            return np.full_like(out, np.nan)
        alike = (
            rows.size == 1 and not learner.scaled and 3 * sets.rows.shape[1] > n and not np.ptp(sets.owners)
        )
        sharing = min(_SHARING, sets.size) if alike else 1
        memory = (
            zeros(1, 7, max(n + PASS, width)),
            zeros(1, 1, (n + PASS) * width // WIDTH),
            np.empty((sharing, n)),
            np.empty(n + WIDTH, np.int64),
        )
        asked, options = (
            (rows.data, rows.owners, rows.rows),
            (sets.p, learner.scaled, learner.by_distance, sharing),
        )
        fill_votes(sets.data, self.classes, sets.owners, sets.rows, asked, options, self.sizes, memory, out)
        return out

    def only(self, which: np.ndarray) -> "Votes":
        return self._replace(sets=self.sets.only(which))


def neighbours(estimator: Any, scaled: bool) -> tuple[Neighbours, int] | None:
    usual = is_usual(estimator, "n_neighbors weights algorithm leaf_size metric n_jobs")
    if not usual or estimator.metric not in ("minkowski", "euclidean") or callable(estimator.weights):
        return None
    size = estimator.n_neighbors
    return (
        (Neighbours(scaled, estimator.weights == "distance"), int(size))
        if size and size <= _MOST_ROWS
        else None
    )
