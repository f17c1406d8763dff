"""KNeighborsRegressor and KNeighborsClassifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvdist.kernels.learners.neighbours import PASS, fill_votes
from cvdist.kernels.learners.vectors import WIDTH, zeros
from cvdist.learners.compiled.arguments import NotCompiled, read_arguments
from cvdist.learners.compiled.base import Twin
from cvdist.learners.compiled.sets import Sets
from cvdist.learners.expressions import Estimator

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

    @property
    def gives_probabilities(self) -> bool:
        return True

    def outputs(self, rows: Sets) -> np.ndarray:
        sets = self.sets
        _, n, width = sets.data.shape
        out = np.empty((sets.size, len(self.sizes), max(len(self.classes), 1), rows.rows.shape[1]))
        if n > _MOST_ROWS:
            return np.full_like(out, np.nan)
        sharing = min(_SHARING, sets.size) if self._can_share_distances(rows) else 1
        memory = (
            zeros(1, 7, max(n + PASS, width)),
            zeros(1, 1, (n + PASS) * width // WIDTH),
            np.empty((sharing, n)),
            np.empty(n + WIDTH, np.int64),
        )
        asked = (rows.data, rows.owners, rows.rows)
        options = (sets.p, self.learner.scaled, self.learner.by_distance, sharing)
        fill_votes(sets.data, self.classes, sets.owners, sets.rows, asked, options, self.sizes, memory, out)
        return out

    def only(self, which: np.ndarray) -> "Votes":
        return self._replace(sets=self.sets.only(which))

    def _can_share_distances(self, rows: Sets) -> bool:
        """Tell whether all fits are asked about the same rows, and have much of one replication each."""
        sets = self.sets
        are_large = 3 * sets.rows.shape[1] > sets.data.shape[1]
        return rows.size == 1 and are_large and not self.learner.scaled and not np.ptp(sets.owners)


def read_neighbours(estimator: Estimator, scaled: bool) -> Twin:
    fixed: dict[str, list[object]] = {
        "weights": ["uniform", "distance", None],
        "metric": ["minkowski", "euclidean"],
        "p": [2],
        "metric_params": [None],
    }
    arguments = read_arguments(estimator, "n_neighbors algorithm leaf_size n_jobs", fixed)
    count = arguments["n_neighbors"]
    if not count or count > _MOST_ROWS:
        raise NotCompiled(f"the kernel takes 1 to {_MOST_ROWS:,} neighbours")
    return Twin(Neighbours(scaled, arguments["weights"] == "distance"), int(count))
