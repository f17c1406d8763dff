"""Choosing a candidate by its estimated loss."""

import numpy as np

from cvdist.kernels.selection import select


def lowest(estimates: np.ndarray) -> np.ndarray:
    """Select by (splitting, replication), from (candidate, splitting, replication).

    The first listed wins a tie. The choice is −1 where any candidate's estimate is not finite.
    """
    estimates = np.array(estimates, float, order="C")
    return select(estimates, estimates, np.zeros((len(estimates), estimates.shape[2])))[3]
