"""The paper's neural network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvdist import streams
from cvdist.kernels.network.fit import MAX_STEPS
from cvdist.kernels.network.many import predict_networks, train_networks
from cvdist.learners.compiled.sets import Sets

START_SCALE = 0.5  # the standard deviation of the starting weights


def weight_count(inputs: int, hidden: int) -> int:
    return hidden * (inputs + 2) + 1


@dataclass(frozen=True)
class NetworkKernel:
    """A setting is how many of the first inputs the network reads."""

    hidden: int
    decay: float

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[int]) -> "Networks":
        inputs = np.array(settings, np.int64)
        starts = START_SCALE * streams.normals(sets.keys, weight_count(max(settings), self.hidden))
        training = (sets.data, sets.p, sets.owners, sets.rows)
        weights = train_networks(*training, inputs, self.hidden, starts, self.decay, MAX_STEPS)
        return Networks(weights, inputs, self.hidden)


class Networks(NamedTuple):
    weights: np.ndarray  # (set, candidate, weight). A smaller network uses only the first.
    inputs: np.ndarray
    hidden: int

    @property
    def gives_probabilities(self) -> bool:
        return False

    def outputs(self, rows: Sets) -> np.ndarray:
        asked = (rows.data, rows.p, rows.owners, rows.rows)
        return predict_networks(*asked, self.inputs, self.hidden, self.weights)[:, :, None]

    def only(self, which: np.ndarray) -> "Networks":
        return self._replace(weights=self.weights[which])
