"""Trees that have been grown, and their predictions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cvdist.kernels.learners.vectors import WIDTH, zeros
from cvdist.kernels.trees.prediction import BLOCK, Asked, Block, Ensembles, fill_sums
from cvdist.kernels.trees.records import Trees
from cvdist.learners.compiled.sets import Sets, indices


class Grown(NamedTuple):
    """An ensemble for each set. A candidate is its first so many stages."""

    trees: Trees
    starts: np.ndarray  # by set: its first tree
    baselines: np.ndarray  # (set, output). NaN leaves a fit to scikit-learn.
    stages: Sequence[int]  # by candidate
    is_boosted: bool  # then each output has its own trees, which are added up. Otherwise trees are averaged.
    precision: type = np.float32  # that inputs are rounded to
    zero_is_positive: bool = False  # whether even odds predict the second class

    @property
    def gives_probabilities(self) -> bool:
        return not self.is_boosted

    def outputs(self, rows: Sets) -> np.ndarray:
        fits, outputs = self.baselines.shape
        stages = np.array(sorted(set(self.stages)), np.int64)
        ensembles = Ensembles(self.starts, self.baselines, stages, outputs if self.is_boosted else 1)
        are_finite = np.ones(rows.size, bool)
        asked = Asked(rows.data, indices(rows.owners), indices(rows.rows), rows.p, are_finite)
        block = Block(
            zeros(rows.p, BLOCK // WIDTH).view(self.precision),
            np.empty(BLOCK, np.int32),
            zeros(outputs, BLOCK // WIDTH),
        )
        sums = np.empty((fits, len(stages), outputs, rows.rows.shape[1]))
        fill_sums(self.trees, ensembles, asked, block, sums)
        if not are_finite.all():
            sums[np.broadcast_to(~are_finite, fits)] = np.nan
        if not self.is_boosted and stages[-1] > 1:
            sums /= stages[:, None, None]
        if self.zero_is_positive:
            sums[sums == 0] = np.finfo(float).tiny
        return sums if list(self.stages) == stages.tolist() else sums[:, np.searchsorted(stages, self.stages)]

    def only(self, which: np.ndarray) -> "Grown":
        return self._replace(starts=self.starts[which], baselines=self.baselines[which])


def values_held(trees: int, leaves: int, width: int) -> int:
    """Count the memory of some trees, in float64. A split takes that of three."""
    return trees * leaves * (3 + width)
