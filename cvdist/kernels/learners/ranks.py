"""The count behind an AUC."""

import numpy as np

from cvdist.kernels.jit import kernel


@kernel
def fill_wins(low: np.ndarray, high: np.ndarray, out: np.ndarray) -> None:
    """out[f] is the pairs in which high[f, i] exceeds low[f, j], with ties counting ½. Both are sorted."""
    for f in range(len(out)):
        twice = 0
        for strict in (True, False):
            i = j = 0
            while i < high.shape[1] and j < low.shape[1]:  # without branches, which would be guessed wrongly
                passed = (low[f, j] < high[f, i]) | ((low[f, j] == high[f, i]) & (not strict))
                twice = twice + passed * (high.shape[1] - i)
                i = i + 1 - passed
                j = j + passed
        out[f] = twice / 2
