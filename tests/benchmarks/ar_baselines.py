"""K-fold cross-validation of ridge regression by other tools, to set beside the `ar` model's fast path.

X is (replication, n, p), y is (replication, n), and `folds` lists the values of K. Scores have the shape
(len(folds), replication).
"""

import numpy as np


def sklearn_estimates(X, y, folds, kappa):
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import KFold, cross_val_score

    def estimate(X, y, k):
        learner = Ridge(kappa, fit_intercept=False)
        return -cross_val_score(learner, X, y, cv=KFold(k), scoring="neg_mean_squared_error").mean()

    return np.array([[estimate(*data, k) for data in zip(X, y, strict=True)] for k in folds])


def cvmatrix_estimates(X, y, folds, kappa):
    from cvmatrix.cvmatrix import CVMatrix

    estimates, penalty = np.zeros((len(folds), len(X))), kappa * np.eye(X.shape[2])
    tests = [np.array_split(np.arange(X.shape[1]), k) for k in folds]
    for r, (rows, targets) in enumerate(zip(X, y, strict=True)):
        matrices = CVMatrix(center_X=False, center_Y=False, scale_X=False, scale_Y=False, copy=False)
        matrices.fit(rows, targets[:, None])
        for f, k in enumerate(folds):
            for test in tests[f]:
                (gram, moments), _ = matrices.training_XTX_XTY(test)
                errors = targets[test] - rows[test] @ np.linalg.solve(gram + penalty, moments[:, 0])
                estimates[f, r] += errors @ errors / (len(test) * k)
    return estimates


def numpy_scores(X, y, folds, kappa, floor, centre, curvature, stack=16):
    """Estimates, risks and the refit's risks, where risk is floor + (w − centre)′curvature(w − centre).

    It works through `stack` replications at once, so that the downdated Gram matrices stay in the cache.
    """

    def risk(weights):
        errors = weights - centre
        return floor + np.einsum("...i,...i", errors @ curvature, errors)

    parts = [
        _stack_scores(X[r : r + stack], y[r : r + stack], folds, kappa, risk) for r in range(0, len(X), stack)
    ]
    return tuple(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))


def _stack_scores(X, y, folds, kappa, risk):
    replications, n, p = X.shape
    gram, moments = X.mT @ X + kappa * np.eye(p), X.mT @ y[..., None]
    estimates, risks = np.zeros((2, len(folds), replications))
    for f, k in enumerate(folds):
        size, longer = divmod(n, k)
        cut = longer * (size + 1)
        for rows, count in ((slice(cut), longer), (slice(cut, n), k - longer)):
            if count:
                test_X = X[:, rows].reshape(replications, count, -1, p)
                test_y = y[:, rows].reshape(replications, count, -1, 1)
                weights = np.linalg.solve(
                    gram[:, None] - test_X.mT @ test_X, moments[:, None] - test_X.mT @ test_y
                )
                estimates[f] += ((test_y - test_X @ weights) ** 2).mean(axis=(2, 3)).sum(axis=1) / k
                risks[f] += risk(weights[..., 0]).sum(axis=1) / k
    return estimates, risks, risk(np.linalg.solve(gram, moments)[..., 0])


def quadratic(model):
    """The floor, centre and curvature of an `ar` model's risk."""
    source = model.source
    return source.sigma**2, source.weights, source.root.T @ source.root
