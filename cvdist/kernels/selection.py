"""Selection among candidates, for the plain loop and every fast path alike."""

import numpy as np

from cvdist.kernels.jit import kernel

TIE = 1e-12


@kernel
def select(
    estimate: np.ndarray, risk: np.ndarray, refit: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The selected candidate's estimate, risk, refit risk and index, by (splitting, replication).

    The lowest estimate wins, and within TIE (relative) of it the first listed. A non-finite score of any
    candidate gives NaN and the index −1.
    """
    candidates, splittings, replications = estimate.shape
    out = np.empty((3, splittings, replications))
    selected = np.empty((splittings, replications), np.int16)
    limit = np.empty(replications)
    for s in range(splittings):
        limit[:] = np.inf
        for c in range(candidates):
            e = estimate[c, s]
            g = risk[c, s]
            f = refit[c]
            for r in range(replications):
                poison = e[r] * 0.0 + g[r] * 0.0 + f[r] * 0.0  # NaN unless all three are finite
                bound = e[r] + TIE * abs(e[r]) + poison
                limit[r] = bound if bound < limit[r] or bound != bound else limit[r]
        best_e = out[0, s]
        best_g = out[1, s]
        best_f = out[2, s]
        index = selected[s]
        best_e[:] = np.nan
        best_g[:] = np.nan
        best_f[:] = np.nan
        index[:] = -1
        for c in range(candidates - 1, -1, -1):
            e = estimate[c, s]
            g = risk[c, s]
            f = refit[c]
            for r in range(replications):
                if e[r] <= limit[r]:
                    best_e[r] = e[r]
                    best_g[r] = g[r]
                    best_f[r] = f[r]
                    index[r] = c
    return out[0], out[1], out[2], selected
