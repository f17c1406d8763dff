"""Choosing a candidate by its estimated loss. Arrays are (candidate, splitting, replication)."""

import numpy as np

from cvdist.kernels.selection import TIE, select
from cvdist.models.reports import ONE_STANDARD_ERROR


def choose(rule: str, estimates: np.ndarray, errors: np.ndarray | None) -> np.ndarray:
    """Select by (splitting, replication). The choice is −1 where a value that it needs is not finite."""
    best = _lowest(estimates)
    if rule != ONE_STANDARD_ERROR or errors is None:  # there are none where there is no choice, or no fit
        return best
    lowest = np.take_along_axis(estimates, best[None], axis=0)[0]
    limit = lowest + np.take_along_axis(errors, best[None], axis=0)[0] + TIE * np.abs(lowest)
    simplest = np.argmax(estimates <= limit, axis=0)
    return np.where((best >= 0) & np.isfinite(limit), simplest, -1).astype(np.int16)


def _lowest(estimates: np.ndarray) -> np.ndarray:
    """Select the lowest. The first listed wins a tie."""
    estimates = np.array(estimates, float, order="C")
    return select(estimates, estimates, np.zeros((len(estimates), estimates.shape[2])))[3]
