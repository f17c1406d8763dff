"""How good is the advised hold-out ratio, on problems whose truth is known?

    python -m tests.benchmarks.advice_quality [--tables 15] [--replications 2000]

The true mse_refit of every ratio comes from the problem's own generator, in NumPy alone. The advice sees one
table. Only the hold-out cells of its study are run: they do not depend on the others.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

import cvdist
from cvdist.advice.answers import answer
from cvdist.advice.budget import FINE
from cvdist.runner.executors.local import local_client

P, SIZES, TARGET = 10, (50, 200, 1000), 0.15
WEIGHTS = np.array([1, -1, 0.5, 0.5, 0.25, 0, 0, 0, 0, 0])
JOSEPH = 1 / (np.sqrt(P + 1) + 1)  # p counts the intercept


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


def fit(Z, y):
    return np.linalg.solve(Z.mT @ Z + np.diag([0.0] + [1.0] * P), Z.mT @ y[..., None])[..., 0]


def losses(problem, scores, y):
    return scores * y < 0 if problem is two_class else (scores - y) ** 2


def draw(problem, rng, *shape):
    X, y = problem(rng, int(np.prod(shape)))
    return np.c_[np.ones(len(y)), X].reshape(*shape, P + 1), y.reshape(shape)


def true_curve(problem, n, tests, replications=10_000, step=100):
    """mse_refit for each number of test rows. Each step measures risk on a fresh sample of 50n rows."""
    rng, total = np.random.default_rng(n), dict.fromkeys(tests, 0.0)
    for _ in range(replications // step):
        (Z, y), (fresh_Z, fresh_y) = draw(problem, rng, step, n), draw(problem, rng, max(50 * n, 20_000))
        risk = losses(problem, fit(Z, y) @ fresh_Z.T, fresh_y).mean(axis=1)
        for k in tests:
            scores = (Z[:, -k:] @ fit(Z[:, :-k], y[:, :-k])[..., None])[..., 0]
            total[k] += np.sum((losses(problem, scores, y[:, -k:]).mean(axis=1) - risk) ** 2) / replications
    return total


def advised_ratio(problem, n, seed, replications, client):
    with tempfile.TemporaryDirectory() as folder:
        path, store = Path(folder, "table.csv"), Path(folder, "store.zarr")
        header = ",".join([*(f"x{j}" for j in range(P)), "y"])
        table = np.column_stack(problem(np.random.default_rng([n, seed]), n))
        np.savetxt(path, table, delimiter=",", header=header, comments="")
        params = {
            "path": path,
            "target": "y",
            "task": "classification" if problem is two_class else "regression",
        }
        experiment = {
            "model": "population",
            "n": [n],
            "gamma": FINE,
            "schemes": ["holdout"],
            "params": params,
        }
        cvdist.run(
            {"replications": replications, "experiments": {"e": experiment}}, store, client, progress=False
        )
        return answer(cvdist.summarize(store), "e", "mse_refit").holdout.gamma_effective


def compare(problem, n, options, client):
    """Print a row of the table, and return the advice's median excess."""
    advised = [
        round(n * advised_ratio(problem, n, s, options.replications, client)) for s in range(options.tables)
    ]
    rules = [round(n * 0.2), round(n * JOSEPH)]
    curve = true_curve(problem, n, {*advised, *rules, *(round(n * i / 20) for i in range(2, 20))})
    best = min(curve, key=curve.get)
    excess = [curve[k] / curve[best] - 1 for k in advised]
    shares = [np.median(excess), max(excess), *(curve[k] / curve[best] - 1 for k in rules)]
    cells = [problem.__name__.replace("_", "-"), f"{n:,}", f"{best / n:.2f}", f"{np.median(advised) / n:.2f}"]
    print("|", " | ".join([*cells, *(f"{share:.0%}" for share in shares)]), "|", flush=True)
    return shares[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=15)
    parser.add_argument("--replications", type=int, default=2000)
    options = parser.parse_args()
    print(
        "| problem | N | best γ | advised γ | advised: median | worst table | 80/20 | Joseph |\n"
        + "|---" * 8
        + "|"
    )
    with threadpool_limits(1), local_client(1, 1) as client:
        medians = [
            compare(problem, n, options, client) for problem in (linear, nonlinear, two_class) for n in SIZES
        ]
    sys.exit(0 if max(medians) <= TARGET else f"a median is above the target of {TARGET:.0%}")


if __name__ == "__main__":
    main()
