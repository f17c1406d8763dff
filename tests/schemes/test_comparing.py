"""Two learners' difference and its tests, against SciPy and the formulas on the same splits."""

import math

import numpy as np
import pytest
from scipy import stats

import cvdist
from cvdist.models.model import Path
from tests.models.rig import linear, location, logistic
from tests.schemes.rig import Line, batch_of, comparing, drawn, outcomes_of
from tests.support import study


def row_differences(batch, splitting=0):
    """For each split of the first replication: its test rows, and the difference in loss at each."""
    model = Line()
    X, y, _, splits = drawn(model, batch, splitting)
    found = []
    for training, test in splits:
        first, second = (model.loss(model.fit(X[training], y[training], c), X[test], y[test]) for c in (1, 3))
        found.append((test, second - first))
    return found


def test_the_tests_of_splits_and_rows():
    schemes = [{"scheme": "kfold", "repeats": 2, "test": name} for name in ("splits", "corrected", "rows")]
    batch = batch_of(23, schemes, 0.25)
    splits = row_differences(batch)
    d = np.array([each.mean() for _, each in splits])
    by_row = np.zeros(23)
    for test, each in splits:
        by_row[test] += each / 2
    corrected = d.mean() / (d.std(ddof=1) * np.sqrt(1 / 8 + 1 / 3))
    expected = [
        stats.ttest_1samp(d, 0).pvalue,
        2 * stats.t.sf(abs(corrected), 7),
        2 * stats.norm.sf(abs(by_row.mean()) / stats.sem(by_row)),
    ]
    assert outcomes_of(comparing(Line()), batch).p_value[:, 0] == pytest.approx(expected)


def test_the_two_5x2_tests():
    batch = batch_of(21, [{"scheme": "5x2", "test": name} for name in ("5x2", "5x2-f")])
    d = np.reshape([each.mean() for _, each in row_differences(batch)], (5, 2))
    variances = ((d - d.mean(axis=1, keepdims=True)) ** 2).sum(axis=1)
    t = d[0, 0] / np.sqrt(variances.mean())
    f = (d**2).sum() / (2 * variances.sum())
    expected = [2 * stats.t.sf(abs(t), 5), stats.f.sf(f, 10, 5)]
    assert outcomes_of(comparing(Line()), batch).p_value[:, 0] == pytest.approx(expected)


class Scripted:
    """The losses of its two candidates are the two columns of X."""

    candidates = (0, 1)

    def __init__(self, losses):
        self.losses = np.array(losses, float)

    def sample(self, rng, n):
        return self.losses, np.zeros(n)

    def fit(self, X, y, candidate, rng):
        return candidate

    def loss(self, fitted, X, y):
        return X[:, fitted]

    def risk(self, fitted):
        return 0.0


def test_mcnemars_test_gives_the_published_statistic():
    losses = np.repeat([[0, 0], [1, 0], [0, 1], [1, 1]], [220, 121, 59, 20], axis=0)
    batch = batch_of(420, [{"scheme": "holdout", "test": "mcnemar"}], 0.5)
    found = outcomes_of(comparing(Scripted(losses)), batch)
    assert stats.chi2.isf(found.p_value[0, 0], 1) == pytest.approx(20.6722, abs=5e-5)
    assert found.rejection[0, 0] == -1


def test_learners_that_never_differ_are_never_rejected():
    schemes = [{"scheme": "5x2", "test": name} for name in ("splits", "corrected", "rows", "5x2", "5x2-f")]
    batch = batch_of(10, [*schemes, {"scheme": "holdout", "test": "mcnemar"}])
    found = outcomes_of(comparing(Scripted([[0, 0], [1, 1]] * 5)), batch)
    assert (found.p_value == 1).all()
    assert not found.rejection.any()


def test_every_value_is_the_second_less_the_first_and_costs_no_more_fits():
    schemes = ["holdout", {"scheme": "kfold", "test": "splits"}, {"scheme": "632+", "resamples": 4}]
    batch = batch_of(20, schemes)
    alone = batch_of(20, ["holdout", "kfold", schemes[2]])
    models = [Line(), Line([1]), Line([3])]
    both = outcomes_of(comparing(models[0]), batch)
    first, second = (outcomes_of(model, alone) for model in models[1:])
    for name in ("estimate", "risk", "risk_refit"):
        assert both[name] == pytest.approx(second[name] - first[name])
    assert models[0].fits == models[1].fits + models[2].fits


def test_an_interval_is_that_of_the_difference():
    batch = batch_of(20, [{"scheme": "kfold", "interval": "splits"}])
    d = [each.mean() for _, each in row_differences(batch)]
    found = outcomes_of(comparing(Line()), batch)
    assert [found.lower[0, 0], found.upper[0, 0]] == pytest.approx(
        stats.ttest_1samp(d, 0).confidence_interval()
    )


@pytest.mark.parametrize(
    "scheme",
    [
        {"scheme": "kfold", "repeats": 2, "interval": "bates"},
        {"scheme": "permutation", "interval": "conservative"},
    ],
)
def test_an_interval_with_fits_of_its_own_is_that_of_the_difference(scheme):
    class Difference(Line):
        def fit(self, X, y, candidate, rng=None):
            return [Line.fit(self, X, y, each) for each in (1, 3)]

        def loss(self, fitted, X, y):
            return super().loss(fitted[1], X, y) - super().loss(fitted[0], X, y)

        def risk(self, fitted):
            return 0.0

    batch = batch_of(20, [scheme], permutations=2)
    found, expected = outcomes_of(comparing(Line()), batch), outcomes_of(Difference([1]), batch)
    assert np.hstack([found.lower, found.upper]) == pytest.approx(np.hstack([expected.lower, expected.upper]))


def test_the_true_difference_of_the_exact_null_is_zero():
    model = comparing(linear([1 / math.sqrt(18 - 3)], intercept=0, candidates=[0, 1]))
    batch = batch_of(20, [{"scheme": "kfold", "test": "corrected"}], 0.1, range(20_000))
    risk = outcomes_of(model, batch).risk
    assert risk.mean() == pytest.approx(0, abs=3 * risk.std() / np.sqrt(risk.size))
    assert (
        comparing(location(candidates=["pruned", "full"])).path(batch.splittings[0], False) is Path.COMPILED
    )


def test_the_true_difference_on_a_fair_coin_is_exactly_zero():
    model = logistic(
        weights=[0, 0], candidates=["LogisticRegression()", "KNeighborsClassifier()"], risk_rows=99
    )
    found = outcomes_of(comparing(model), batch_of(40, "kfold", replications=range(20)))
    assert not found.risk.any()
    assert not found.risk_refit.any()


def test_a_sampled_truth_gives_the_noise_of_the_difference():
    class Sampled(Line):
        risk = None
        risk_rows = 200

    batch = batch_of(30, "holdout", replications=range(200))
    exact, sampled = (outcomes_of(comparing(model), batch) for model in (Line(), Sampled()))
    excess = (sampled.risk_refit - exact.risk_refit) ** 2 - sampled.risk_variance
    assert excess.mean() == pytest.approx(0, abs=3 * excess.std() / np.sqrt(200))
    assert sampled.risk_variance.mean() > 4 * excess.std() / np.sqrt(200)


def test_the_summary_counts_rejections_and_those_in_the_wrong_direction(run, store, quick_trials):
    keys = {"n": 20, "gamma": 0.2, "candidates": ["pruned", "full"], "compare": True, "level": 0.8}
    schemes = ["holdout", {"scheme": "kfold", "test": "splits", "label": "t"}]
    asked = study(**keys, schemes=schemes, replications=2000, sweep={"w0": [0.0, 0.25, 0.5]})
    run(asked, store)
    summary = cvdist.summarize(store)
    rows = summary.table.query("scheme == 't'")
    cube = cvdist.open(store)["e"].to_dataset().sel(scheme="t").squeeze().compute(scheduler="sync")
    rejected = cube.p_value < 0.2
    assert list(rows["rejects"]) == pytest.approx(rejected.mean("replication").values)
    # With 16 training rows the mean is better than 0 from w0 = 1/4 on.
    wrong = (rejected & (cube.estimate * [[1], [0], [-1]] < 0)).mean("replication").values
    assert list(rows["rejects_wrong"]) == pytest.approx([wrong[0], np.nan, wrong[2]], nan_ok=True)
    assert wrong[0] > 0 < wrong[2]
    assert summary.table.query("scheme == 'holdout'")["rejects"].isna().all()
    assert "Rejection rate" in summary.text("markdown")
    assert cvdist.replay(store, scheme="t", at={"w0": 0.5}, replication=7).matches
    asked["experiments"]["e"] |= {"compare": False, "schemes": "holdout"}
    with pytest.raises(cvdist.InputError, match="compare was true"):
        run(asked, store)
