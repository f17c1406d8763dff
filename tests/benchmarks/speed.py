"""cvdist beside other tools, on one core, in one run."""

import importlib.util

import numpy as np
from threadpoolctl import threadpool_limits

import cvdist
from tests.benchmarks import ar_baselines, henon_baselines, location_baselines
from tests.benchmarks.harness import (
    W1,
    W1_FOLDS,
    W2,
    W2_FOLDS,
    added_seconds,
    at_least,
    at_most,
    report,
    run_seconds,
    scratch_store,
    seconds,
    warm_client,
)
from tests.models.rig import (
    ar,
    data_of,
    location,
)
from tests.support import make_batch, study


def stored(work, model, count, client):
    """The data of the first replications, and what a run stores for them, by falling K."""
    with scratch_store() as store:
        cvdist.run(study(**work, replications=count), store, client, progress=False)
        cube = cvdist.open(store)["e"].to_dataset().squeeze().compute()
    return *data_of(model, make_batch(work["n"], 0.5, replications=range(count))), cube


def cost(name, each):
    report(f"{name}, a replication", f"{each * 1e6:,.2f} µs")
    return each


def baseline(name, action, count, expected):
    """Times `action(count)`, once it has given cvdist's values."""
    np.testing.assert_allclose(action(count), expected[..., :count], rtol=1e-7)
    return cost(name, seconds(action, count) / count)


def w1(client):
    _, y, cube = stored(W1, location(), 2048, client)
    tools, expected, rng = location_baselines, cube.estimate.values, np.random.default_rng(0)
    np.testing.assert_allclose(tools.numpy_estimates(y, W1_FOLDS), expected, rtol=1e-7)
    baseline("W1 scikit-learn", lambda count: tools.sklearn_estimates(y[:count], W1_FOLDS), 5, expected)

    def draw(replication):
        return np.random.default_rng([0, replication]).standard_normal(64)

    batched = seconds(lambda: tools.numpy_estimates(rng.standard_normal(y.shape), W1_FOLDS), repeats=200)
    cost("W1 batched NumPy, estimates only", batched / len(y))
    drawing = seconds(rng.standard_normal, out=np.empty_like(y), repeats=200)
    normals = cost("W1 NumPy drawing the normals", drawing / len(y))
    full = cost("W1 cvdist", added_seconds(W1, 6_000_000, client))
    sums = cost("W1 cvdist, keep = summary", added_seconds(W1 | {"keep": "summary"}, 10_000_000, client))
    if importlib.util.find_spec("xyzpy"):  # it cannot be installed on the newest Python
        np.testing.assert_allclose(tools.xyzpy_estimates(y.__getitem__, 2048, W1_FOLDS), expected, rtol=1e-7)
        xyzpy = cost("W1 xyzpy", seconds(tools.xyzpy_estimates, draw, 20_000, W1_FOLDS) / 20_000)
        at_least("W1 speed over xyzpy", xyzpy / full, 40)
    at_most("W1 time over drawing the normals", full / normals, 4)
    at_most("W1 time over drawing the normals, keep = summary", sums / normals, 2.5)


def w2(client):
    model = ar()
    X, y, cube = stored(W2, model, 512, client)

    def tool(function, *extra):
        return lambda count: function(X[:count], y[:count], W2_FOLDS, model.learners[0].kappa, *extra)

    estimates, risks = cube.estimate.values, cube.risk.values
    sklearn = baseline("W2 scikit-learn", tool(ar_baselines.sklearn_estimates), 2, estimates)
    cvmatrix = baseline("W2 cvmatrix", tool(ar_baselines.cvmatrix_estimates), 64, estimates)
    scores = tool(ar_baselines.numpy_scores, *ar_baselines.quadratic(model))
    numpy = baseline("W2 batched NumPy", lambda count: scores(count)[:2], 512, np.array([estimates, risks]))
    ours = cost("W2 cvdist", added_seconds(W2, 500_000, client))
    at_least("W2 speed over batched NumPy", numpy / ours, 10)
    at_least("W2 speed over cvmatrix", cvmatrix / ours, 200)
    at_least("W2 speed over scikit-learn", sklearn / ours, 10_000)


def w3(client):
    sets = henon_baselines.data_sets(200)
    theirs, ours = henon_baselines.sklearn_risks(sets), henon_baselines.cvdist_risks(sets)
    cost("W3 scikit-learn, the fit alone", theirs.seconds / len(sets))
    cost("W3 cvdist, the fit alone", ours.seconds / len(sets))
    at_least("W3 speed over scikit-learn", theirs.seconds / ours.seconds, 100)
    worse = ours.risks - theirs.risks
    error = worse.std(ddof=1) / np.sqrt(worse.size)
    report(
        "W3 mean risk less scikit-learn's", f"{worse.mean():.4f}", f"± {error:.4f}", worse.mean() < 2 * error
    )


SECTIONS = {"location": w1, "ar": w2, "henon": w3}


def main(sections):
    with warm_client(1) as client, threadpool_limits(1):
        for name in sections:
            SECTIONS[name](client)
    report(
        "start-up: a run of one replication, on a new local cluster", f"{run_seconds(W1, 1, repeats=3):.1f} s"
    )
