"""K-fold cross-validation of a sample mean by other tools.

y is (replication, n), and estimates are (K, replication).
"""

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import KFold, cross_val_score


def sklearn_estimates(y, folds):
    def estimate(row, k):
        scoring = "neg_mean_squared_error"
        return -cross_val_score(DummyRegressor(), row[:, None], row, cv=KFold(k), scoring=scoring).mean()

    return np.array([[estimate(row, k) for row in y] for k in folds])


def numpy_estimates(y, folds):
    """For equal folds, from each fold's sum. y may also be one replication."""
    n, total, square = y.shape[-1], y.sum(axis=-1, keepdims=True), np.vecdot(y, y)
    estimates = []
    for k in folds:
        rows = n // k
        sums = y.reshape(*y.shape[:-1], k, rows) @ np.ones(rows)
        fitted = (total - sums) / (n - rows)
        estimates.append((square + np.vecdot(fitted, rows * fitted - 2 * sums)) / n)
    return np.array(estimates)


def xyzpy_estimates(data, replications, folds):
    """A sweep into a labelled array, with one call a replication. `data(r)` gives replication r's rows."""
    import xyzpy

    runner = xyzpy.Runner(
        lambda replication: numpy_estimates(data(replication), folds),
        var_names="estimate",
        var_dims={"estimate": ["folds"]},
        var_coords={"folds": list(folds)},
    )
    return runner.run_combos({"replication": range(replications)}, verbosity=0)["estimate"].values.T
