"""Problems with ten inputs and a known truth, and the default learner on them, in NumPy alone."""

import numpy as np
import pandas as pd
from scipy.special import expit

P, GROUP = 10, 5
WEIGHTS = np.array([1, -1, 0.5, 0.5, 0.25, 0, 0, 0, 0, 0])


def linear(rng, n):
    X = rng.standard_normal((n, P))
    return X, X @ WEIGHTS + rng.standard_normal(n)


def nonlinear(rng, n):
    """Friedman's first function (1991), with the inputs scaled to variance 1."""
    u = rng.random((P, n))
    mean = 10 * np.sin(np.pi * u[0] * u[1]) + 20 * (u[2] - 0.5) ** 2 + 10 * u[3] + 5 * u[4]
    return (u.T - 0.5) * np.sqrt(12), mean + rng.standard_normal(n)


def two_class(rng, n):
    X = rng.standard_normal((n, P))
    return X, np.where(rng.random(n) < expit(1.5 * X @ WEIGHTS), 1.0, -1.0)


def rare_class(rng, n):
    """One row in ten is an event. The loss is 1 − AUC."""
    X = rng.standard_normal((n, P))
    return X, np.where(rng.random(n) < expit(X @ WEIGHTS - 3.05), 1.0, -1.0)


def grouped(rng, n):
    """Linear, with half of the variance of each input and of the noise shared by five rows."""
    draws = rng.standard_normal((n // GROUP, 1, P + 1)) + rng.standard_normal((n // GROUP, GROUP, P + 1))
    draws = draws.reshape(n, P + 1) / np.sqrt(2)
    return draws[:, :P], draws[:, :P] @ WEIGHTS + draws[:, P]


CLASSES = (two_class, rare_class)


def title(problem):
    return problem.__name__.replace("_", "-")


def saved(problem, n, seed, folder):
    """One table, as the parameters of its population."""
    X, y = problem(np.random.default_rng([n, seed]), n)
    frame, path = pd.DataFrame(X).add_prefix("x").assign(y=y), folder / "table.csv"
    params = {
        "path": str(path),
        "target": "y",
        "task": "classification" if problem in CLASSES else "regression",
    }
    if problem is grouped:
        frame, params = frame.assign(firm=np.arange(n) // GROUP), params | {"groups": "firm"}
    frame.to_csv(path, index=False)
    return params | {"risk_rows": 32} | ({"loss": "1-auc"} if problem is rare_class else {})


def draw(problem, rng, *shape):
    X, y = problem(rng, int(np.prod(shape)))
    return np.c_[np.ones(len(y)), X].reshape(*shape, P + 1), y.reshape(shape)


def stratified(Z, y):
    """Each table in an order whose every tail has the classes in proportion."""
    events = y > 0
    ranks = np.where(events, np.cumsum(events, axis=1), np.cumsum(~events, axis=1)) - 0.5
    order = np.argsort(
        ranks / np.where(events, *(e.sum(axis=1, keepdims=True) for e in (events, ~events))), axis=1
    )
    return np.take_along_axis(Z, order[..., None], axis=1), np.take_along_axis(y, order, axis=1)


def fit(Z, y):
    return np.linalg.solve(Z.mT @ Z + np.diag([0.0] + [1.0] * P), Z.mT @ y[..., None])[..., 0]


@np.errstate(invalid="ignore", divide="ignore")
def loss(problem, scores, y):
    """Of each table's rows."""
    if problem is not rare_class:
        return (scores * y < 0 if problem is two_class else (scores - y) ** 2).mean(axis=-1)
    events = np.take_along_axis(np.broadcast_to(y > 0, scores.shape), np.argsort(scores, axis=-1), axis=-1)
    return (
        np.sum(np.cumsum(events, axis=-1) * ~events, axis=-1) / events.sum(axis=-1) / (~events).sum(axis=-1)
    )


def tables(problem, n, replications, step=100):
    """Yield tables, and the risks of the fits to all their rows. Each step has a fresh sample for those."""
    rng = np.random.default_rng(n)
    for _ in range(replications // step):
        (Z, y), (fresh_Z, fresh_y) = draw(problem, rng, step, n), draw(problem, rng, max(50 * n, 20_000))
        yield (
            *(stratified(Z, y) if problem in CLASSES else (Z, y)),
            loss(problem, fit(Z, y) @ fresh_Z.T, fresh_y),
        )


def tested(problem, Z, y, rows):
    """The loss on `rows` of the fit to the others."""
    weights = fit(np.delete(Z, rows, axis=1), np.delete(y, rows, axis=1))
    return loss(problem, (Z[:, rows] @ weights[..., None])[..., 0], y[:, rows])
