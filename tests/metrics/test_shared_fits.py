"""Several metrics of the same fits."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_validate

import cvdist
from cvdist.errors import InputError
from cvdist.models.own.adapter import adapt
from cvdist.simulation.fitter import Fitter
from cvdist.simulation.simulate import simulate
from tests.models.learners.test_learners import NEWTON
from tests.models.rig import data_of, linear, simulated, table
from tests.schemes.rig import batch_of, drawn
from tests.support import study

METRICS = [
    "auc",
    "brier",
    "calibration_slope",
    {"metric": "net_benefit", "threshold": 0.3},
    "probability_error",
]
GRID = [{"estimator": f"LogisticRegression({NEWTON})", "grid": {"C": [0.05, 5]}}]
SCHEMES = [
    "apparent",
    "holdout",
    {"scheme": "kfold", "stratify": True, "pool": True, "interval": "corrected"},
    {"scheme": "kfold", "group": True},
    *({"scheme": name, "resamples": 4} for name in ("bootstrap", "optimism")),
]
INNER = {"scheme": "kfold", "gamma": 0.5}


def model_of(metrics=METRICS, candidates=GRID, **parameters):
    return linear(
        [1, -1], sigma=2, group_size=2, loss="log", candidates=candidates, metrics=metrics, **parameters
    )


@pytest.mark.parametrize("risk_rows", [None, 200])
@pytest.mark.parametrize("inner", [None, INNER])
def test_a_metric_depends_on_no_other_and_not_on_the_batch_or_the_engine(inner, risk_rows):
    batch = batch_of(90, SCHEMES, "1/3", inner=inner)
    model = model_of(risk_rows=risk_rows)
    together = simulate(model, batch)
    model.engine = "scikit-learn"
    second = replace(batch, replications=range(1, 2))
    for metric, (outcomes, _), (plain, _) in zip(METRICS, together, simulate(model, second), strict=True):
        assert (outcomes.selected >= 0).all()
        assert np.isnan(outcomes.estimate).all() == (metric == "probability_error")
        for name, values in simulated(model_of([metric], risk_rows=risk_rows), second).outcomes.items():
            np.testing.assert_array_equal(values, outcomes[name][:, 1:], err_msg=name)
            np.testing.assert_allclose(values, plain[name], rtol=1e-5, atol=1e-8, err_msg=name)


@pytest.mark.parametrize("inner", [None, INNER])
def test_no_fit_is_added_and_the_loss_alone_selects(monkeypatch, inner):
    def counted(self, request):
        fits.append(request.training.shape[0] * request.training.shape[1])
        return predict(self, request)

    fits, predict, batch = [], Fitter.predict, batch_of(90, SCHEMES, "1/3", range(8), inner=inner)
    monkeypatch.setattr(Fitter, "predict", counted)
    alone = simulated(model_of([]), batch).outcomes
    of_loss = sum(fits)
    results = simulate(model_of(), batch)
    assert sum(fits) == 2 * of_loss
    assert set(alone.selected.ravel()) == {0, 1}
    for outcomes, _ in results:
        assert np.array_equal(
            outcomes.selected[outcomes.selected >= 0], alone.selected[outcomes.selected >= 0]
        )


def test_estimates_are_those_of_cross_validate():
    names = {"auc": "roc_auc", "accuracy": "accuracy", "f1": "f1", "average_precision": "average_precision"}
    model = model_of(list(names), [f"LogisticRegression({NEWTON})"])
    batch = batch_of(90, ["kfold"], "1/3", range(1))
    X, y, _, splits = drawn(model, batch)
    theirs = cross_validate(LogisticRegression(tol=1e-10), X, y, cv=splits, scoring=names)
    ours = [outcomes.estimate.item() for outcomes, _ in simulate(model, batch)]
    assert ours == pytest.approx([theirs[f"test_{name}"].mean() for name in names])


def test_632_plus_is_in_the_metrics_own_direction():
    model = model_of(["auc", "1-auc", "accuracy", "zero_one"], ["KNeighborsClassifier(3)"], risk_rows=50)
    batch = batch_of(40, [{"scheme": name, "resamples": 9} for name in ("632", "632+")])
    auc, auc_loss, accuracy, error = (outcomes.estimate for outcomes, _ in simulate(model, batch))
    np.testing.assert_allclose([auc, accuracy], [1 - auc_loss, 1 - error])
    assert (auc[1] < auc[0]).all()


def test_an_undefined_metric_is_missing_alone_with_its_reason():
    batch = batch_of(30, ["kfold"], "loo")
    (auc, reasons), (brier, none) = simulate(model_of(["auc", "brier"]), batch)
    assert (auc.selected == -1).all()
    assert np.isfinite(brier.estimate).all()
    assert "pool = true" in reasons[0, 0]
    assert not none


def test_the_error_of_the_probabilities_is_refused_where_they_are_unknown(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{i * i},{'ab'[i % 2]}\n" for i in range(20)))
    with pytest.raises(InputError, match="true probability"):
        table(str(tmp_path / "t.csv"), "y", metrics=["probability_error"])


def concordance(y, predicted):
    """Harrell's C-index, where y holds the time and whether the event was seen."""
    is_earlier = (y[:, None, 0] < y[:, 0]) & (y[:, None, 1] == 1)
    return np.mean((predicted[:, None] > predicted)[is_earlier])


class Survival:
    candidates = ("rank",)
    risk_rows = 100

    def sample(self, rng, n):
        X = rng.standard_normal((n, 4))
        time, end = rng.exponential(np.exp(-X[:, 0])), rng.exponential(3, n)
        return X, np.column_stack((np.minimum(time, end), time < end))

    def fit(self, X, y, candidate, rng):
        return np.linalg.lstsq(X, -np.log(y[:, 0]))[0]

    def predict(self, fitted, X):
        return X @ fitted

    def set_loss(self, y, predicted):
        return 1 - concordance(y, predicted)


def test_a_users_model_gives_a_metric_of_whole_sets_where_y_has_columns():
    own, schemes = Survival(), ["apparent", {"scheme": "optimism", "resamples": 5}, "632+"]
    batch = batch_of(30, schemes, replications=range(1))
    X, y, _, splits = drawn(own, batch, 1)

    def score(training, test):
        return concordance(y[test], X[test] @ own.fit(X[training], y[training], "rank", None))

    every = np.arange(30)
    optimism = np.mean([score(rows, rows) - score(rows, every) for rows, _ in splits])
    expected = np.array([score(every, every), score(every, every) - optimism])
    as_loss = simulated(own, batch).outcomes.estimate[:, 0]
    as_metric = simulated(adapt(own, [{"metric": concordance, "ideal": "high"}]), batch).outcomes.estimate[
        :, 0
    ]
    assert abs(optimism) > 0.01
    assert as_metric[:2] == pytest.approx(expected)
    assert as_loss == pytest.approx(1 - as_metric)


def test_a_users_model_that_predicts_probabilities_has_the_built_in_metrics():
    class Fixed:
        candidates = ("true",)
        risk_rows = 100

        def sample(self, rng, n):
            X = rng.random((n, 1))
            return X, np.where(rng.random(n) < X[:, 0], "yes", "no")

        def fit(self, X, y, candidate, rng):
            return None

        def loss(self, fitted, X, y):
            return (X[:, 0] - (y == "yes")) ** 2

    with pytest.raises(InputError, match=r"needs the method predict\(self, fitted, X\)"):
        adapt(Fixed(), [{"metric": "auc"}])
    Fixed.predict = lambda self, fitted, X: X[:, 0]
    batch = batch_of(40, ["apparent"], replications=range(1))
    auc, brier = simulate(adapt(Fixed(), [{"metric": "auc"}, {"metric": "brier"}]), batch)
    (X,), (y,) = data_of(Fixed(), batch)
    assert auc.outcomes.estimate.item() == pytest.approx(roc_auc_score(y, X[:, 0]))
    assert brier.outcomes.estimate == pytest.approx(simulated(Fixed(), batch).outcomes.estimate)


class Chances:
    candidates = ("true",)
    risk_rows = 100

    def sample(self, rng, n):
        X = rng.random((n, 1))
        return X, (rng.random(n) < X[:, 0]).astype(int)

    def fit(self, X, y, candidate, rng):
        return None

    def predict(self, fitted, X):
        return X[:, 0]

    def set_loss(self, y, predicted):
        return np.mean((y - predicted) ** 2)


@pytest.mark.parametrize("metric", ["calibration_slope", lambda y, predicted: predicted.mean()])
def test_a_metric_of_a_users_model_does_not_change_beside_one_of_classes(metric):
    batch = batch_of(40, ["apparent"], replications=range(1))
    (alone,) = simulate(adapt(Chances(), [{"metric": metric}]), batch)
    beside, _ = simulate(adapt(Chances(), [{"metric": metric}, {"metric": "auc"}]), batch)
    assert alone.outcomes.estimate == pytest.approx(beside.outcomes.estimate)


def test_set_loss_gets_the_probabilities_beside_a_metric_of_classes():
    loss = adapt(Chances(), [{"metric": "auc"}]).loss
    assert loss.of_set(np.array([[0.75, 0.25]]), np.array([0])) == 0.25**2


@pytest.mark.parametrize("metric", ["r2", "auc"])
def test_a_built_in_metric_is_refused_where_y_has_columns(metric):
    with pytest.raises(InputError, match=r"need y of shape \(30,\)"):
        simulate(adapt(Survival(), [{"metric": metric}]), batch_of(30, ["apparent"]))


def test_632_plus_of_a_metric_with_a_target_is_empty_with_its_reason(run, store, quick_trials, cli):
    keys = {"model": "linear", "n": 60, "candidates": "LogisticRegression()", "replications": 4}
    run(
        study(**keys, metrics=["auc", "calibration_slope"], schemes={"scheme": "632+", "resamples": 3}), store
    )
    rows = cvdist.summarize(store).table.set_index("metric")
    assert rows["estimate"].isna().tolist() == [False, True]
    assert rows["risk_refit"].notna().all()
    assert not rows["failed"].any()
    assert "632+ gives no estimate of the calibration slope" in " ".join(
        "".join(cli("summary", store)[1:]).split()
    )
