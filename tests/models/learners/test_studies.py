"""The engines as a study meets them."""

import numpy as np
import pytest

import cvdist
from cvdist.errors import InputError
from cvdist.simulation.engine_check import engine_check
from tests.models.learners.test_learners import NEWTON
from tests.models.rig import as_model, plainly, simulated
from tests.support import make_batch, study

SCHEMES = [
    "holdout",
    "rolling",
    {"scheme": "632+", "resamples": 3},
    {"scheme": "optimism", "resamples": 3},
    {"scheme": "permutation", "group": True},
    {"scheme": "kfold", "repeats": 1, "stratify": True, "pool": True, "interval": "splits"},
    {"splitter": "ShuffleSplit(2, test_size=0.3)"},
]
LINEAR = {"model": "linear", "n": 40, "gamma": ["1/3"], "permutations": 2, "replications": 2}
CASES = {
    "regressors": {"candidates": ["Ridge(9)", "KNeighborsRegressor(9)"], "schemes": SCHEMES},
    "auc": {"candidates": [f"LogisticRegression({NEWTON})"], "schemes": SCHEMES},
    "nested": {
        "candidates": ["Ridge(20)", "LinearRegression()", "DecisionTreeRegressor(max_depth=1)"],
        "schemes": ["kfold", SCHEMES[2]],
        "inner": {"scheme": "kfold", "gamma": ["1/2"]},
    },
}


@pytest.mark.parametrize("case", CASES)
def test_both_engines_give_the_same_values_under_every_scheme(run, store, case):
    params = {"weights": [1, 0.5], "group_size": 2, "risk_rows": 30} | (
        {"loss": "1-auc"} if case == "auc" else {}
    )
    keys = LINEAR | CASES[case] | {"params": params}
    run({"experiments": {"ours": keys, "theirs": keys | {"engine": "scikit-learn"}}}, store)
    ours, theirs = (
        cvdist.open(store)[name].to_dataset().compute(scheduler="sync") for name in ("ours", "theirs")
    )
    assert ours.attrs["engines"][keys["candidates"][0]] == "compiled"
    assert set(theirs.attrs["engines"].values()) == {"scikit-learn"}
    assert ours.estimate.count() == 2 * len(keys["schemes"])
    for name in ours.data_vars:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-8, err_msg=name)


def test_an_experiment_goes_on_with_the_engine_that_it_began_with(run, store, caplog):
    def asked(**keys):
        return study(**LINEAR | {"candidates": ["Lasso(0.01, tol=0.5)"], "schemes": "holdout"} | keys)

    loose = {"params": {"weights": [1] * 8, "correlation": 0.9}}
    assert [*cvdist.plan(asked(**loose)).experiments["e"].engines.values()] == ["scikit-learn"]
    assert "lower tol" in caplog.text
    assert "lower tol" in cvdist.check(asked(**loose))[-1].detail
    run(asked(**loose), store)
    run(asked(**loose, replications=4), store)
    run(asked(**loose, replications=4, engine="scikit-learn"), forced := store.with_name("forced"))
    assert cvdist.open(store)["e"].estimate.equals(cvdist.open(forced)["e"].estimate)
    assert cvdist.replay(store, replication=3, study=asked(**loose)).matches

    run(asked(candidates=["Ridge()"]), compiled := store.with_name("compiled"))
    assert cvdist.replay(compiled, replication=1, study=asked(candidates=["Ridge()"])).matches
    with pytest.raises(InputError, match="engine was compiled"):
        run(asked(candidates=["Ridge()"], replications=4, engine="scikit-learn"), compiled)


@pytest.mark.parametrize(("n", "engine"), [([8], "scikit-learn"), ([8, 40], "compiled")])
def test_kernels_that_decline_one_size_still_serve_the_others(n, engine):
    keys = {
        "candidates": ["LinearDiscriminantAnalysis()"],
        "params": {"weights": [1] * 8},
        "schemes": "holdout",
    }
    assert [*cvdist.plan(study(**LINEAR | keys | {"n": n})).experiments["e"].engines.values()] == [engine]


def engine_of(**keys):
    (engine,) = set(cvdist.plan(study(**LINEAR | keys)).experiments["e"].engines.values())
    return engine


LOOSE_LASSO = {"candidates": ["Lasso(1e-4)"], "params": {"weights": [1] * 20}, "n": 100, "schemes": "kfold"}


@pytest.mark.usefixtures("quick_trials")
def test_the_engines_are_compared_at_every_training_size(run, store):
    assert engine_of(**LOOSE_LASSO, gamma=0.2) == "compiled"
    assert engine_of(**LOOSE_LASSO, gamma=[0.2, 0.9]) == "scikit-learn"
    inner = {"scheme": "kfold", "gamma": 0.9}
    assert (
        engine_of(**LOOSE_LASSO | {"candidates": ["Lasso(1e-4)", "Lasso(1)"]}, gamma=0.2, inner=inner)
        == "scikit-learn"
    )
    run(study(**LINEAR | LOOSE_LASSO | {"gamma": 0.2}), store)
    with pytest.raises(InputError, match="on 10 training rows"):
        run(study(**LINEAR | LOOSE_LASSO | {"gamma": [0.2, 0.9]}), store)


@pytest.mark.usefixtures("quick_trials")
def test_a_separable_fit_has_the_log_loss_of_scikit_learn(run, store):
    keys = LINEAR | {"candidates": ["LogisticRegression(C=1e9)"], "n": 200, "gamma": 0.9, "schemes": "kfold"}
    keys |= {"params": {"weights": [1] * 5, "loss": "log"}}
    run({"experiments": {"ours": keys, "theirs": keys | {"engine": "scikit-learn"}}}, store)
    ours, theirs = cvdist.summarize(store).table["estimate"]
    assert ours == pytest.approx(theirs, rel=0.01)


def test_classes_are_compared_where_the_probabilities_agree():
    class Tiny(cvdist.EstimatorModel):
        def sample(self, rng, n):
            X = rng.standard_normal((n, 3))
            return 1e-4 * X, X[:, 0] + rng.standard_normal(n) > 0.5

    model, batch = (
        as_model(Tiny(["LogisticRegression(class_weight='balanced')"])),
        make_batch(100, 0.2, "kfold"),
    )
    objection = engine_check(model, batch)
    assert objection or np.allclose(
        simulated(model, batch).outcomes.estimate, plainly(model, batch).estimate[0], atol=0.011
    )
