"""Running centred moments of each splitting's outcomes, in 32 groups (replication mod 32).

Raw power sums would cancel at w0 = 10⁶. The groups also fill the SIMD lanes.
"""

import numpy as np

from cvdist.kernels.jit import kernel

GROUPS = 32

# With e the estimate, g the risk, f the refit's risk and G* the best risk, the features are:
ESTIMATE, RISK, RISK_REFIT = 0, 1, 2  # e, g, f
ERROR, NOISE, EXCESS, CROSS = 3, 4, 5, 6  # (e − G*)², (e − g)², (g − G*)², 2(e − g)(g − G*)
REFIT_ERROR = 7  # (e − f)²
FEATURES = 8

# The rows of a table of sums. `statistics.sums` names them for the store.
COUNT = 0
FAILED = 1
M3, M4, LOWEST, HIGHEST = 2, 3, 4, 5  # of the estimate: sums of centred powers, and extremes
MEAN, M2, LARGEST = 6, 6 + FEATURES, 6 + 2 * FEATURES  # a row a feature; LARGEST is of absolute values
SELECTED = 6 + 3 * FEATURES  # a row a candidate: how often it was selected


@kernel
def accumulate(
    sums: np.ndarray,
    estimate: np.ndarray,
    risk: np.ndarray,
    refit: np.ndarray,
    selected: np.ndarray,
    first: int,
    best_risk: float,
) -> None:
    """Add outcomes of shape (splitting, replication), from replication `first` on, to `sums`."""
    splittings, replications = estimate.shape
    lanes = np.zeros(4 * GROUPS)  # for one replication of each group: weight, e, g, f
    for s in range(splittings):
        table = sums[s].reshape(-1)
        for start in range(-(first % GROUPS), replications, GROUPS):
            lanes[:] = 0.0
            for r in range(max(start, 0), min(start + GROUPS, replications)):
                at = np.uint64(r)
                group = np.uint64(r - start)
                choice = selected[s, at]
                if choice < 0:
                    sums[s, FAILED, group] += 1.0
                    continue
                sums[s, np.uint64(SELECTED + choice), group] += 1.0
                lanes[group] = 1.0
                lanes[group + np.uint64(GROUPS)] = estimate[s, at]
                lanes[group + np.uint64(2 * GROUPS)] = risk[s, at]
                lanes[group + np.uint64(3 * GROUPS)] = refit[s, at]
            _add_lanes(table, lanes, best_risk)


@kernel
def accumulate_term(sums: np.ndarray, row: int, values: np.ndarray, first: int) -> None:
    """Add values of shape (splitting, replication) to a count, mean, M2 and largest. NaN is no value."""
    for s in range(values.shape[0]):
        count = sums[s, row]
        mean = sums[s, row + 1]
        m2 = sums[s, row + 2]
        largest = sums[s, row + 3]
        for r in range(values.shape[1]):
            value = values[s, r]
            i = np.uint64((first + r) % GROUPS)
            if not np.isnan(value):
                count[i] += 1.0
                step = value - mean[i]
                mean[i] += step / count[i]
                m2[i] += step * (value - mean[i])
                largest[i] = max(largest[i], abs(value))


@kernel
def _add_lanes(table: np.ndarray, lanes: np.ndarray, best_risk: float) -> None:
    """Welford's update, and Terriberry's for the higher moments. A lane of weight 0 changes nothing."""
    for i in range(GROUPS):
        weight = lanes[i]
        e = lanes[GROUPS + i]
        g = lanes[2 * GROUPS + i]
        f = lanes[3 * GROUPS + i]
        before = table[COUNT * GROUPS + i]
        count = before + weight
        share = weight / max(count, 1.0)
        step = (e - table[MEAN * GROUPS + i]) * share
        added = step * step * count * before
        m2 = table[M2 * GROUPS + i]
        m3 = table[M3 * GROUPS + i]
        table[M4 * GROUPS + i] += step * (step * (added * (count * (count - 3) + 3) + 6 * m2) - 4 * m3)
        table[M3 * GROUPS + i] = m3 + step * (added * (count - 2) - 3 * m2)
        table[LOWEST * GROUPS + i] = min(table[LOWEST * GROUPS + i], e if weight else np.inf)
        table[HIGHEST * GROUPS + i] = max(table[HIGHEST * GROUPS + i], e if weight else -np.inf)
        table[COUNT * GROUPS + i] = count
        best = best_risk * weight
        _add(table, ESTIMATE, i, e, weight, share)
        _add(table, RISK, i, g, weight, share)
        _add(table, RISK_REFIT, i, f, weight, share)
        _add(table, ERROR, i, (e - best) * (e - best), weight, share)
        _add(table, NOISE, i, (e - g) * (e - g), weight, share)
        _add(table, EXCESS, i, (g - best) * (g - best), weight, share)
        _add(table, CROSS, i, 2 * (e - g) * (g - best), weight, share)
        _add(table, REFIT_ERROR, i, (e - f) * (e - f), weight, share)


@kernel(inline="always")
def _add(table: np.ndarray, feature: int, i: int, value: float, weight: float, share: float) -> None:
    mean = table[(MEAN + feature) * GROUPS + i]
    moved = mean + (value - mean) * share
    table[(MEAN + feature) * GROUPS + i] = moved
    table[(M2 + feature) * GROUPS + i] += weight * (value - mean) * (value - moved)
    table[(LARGEST + feature) * GROUPS + i] = max(table[(LARGEST + feature) * GROUPS + i], abs(value))
