import functools

import numpy as np
import pytest

import cvdist
from cvdist.paper.claims import CLAIMS, verdicts
from cvdist.statistics import exact
from tests.paper.cubes import EXPERIMENTS, cube, summary_of

true_cube = functools.cache(cube)


def judged(key, *doctors):
    claim = CLAIMS[key]
    rows = true_cube(claim.experiment).copy()
    if claim.experiment == "location-transitions":  # a part of the grid is enough, and quicker
        rows = rows[rows.eval(claim.cells) & (rows.point % 2 == 0)].copy()
    for doctor in doctors:
        doctor(rows)
    return claim.judge(summary_of(claim.experiment, rows))


def put(where, **values):
    """Sets columns in some cells. Text is an expression in the columns."""

    def doctor(rows):
        chosen = rows.eval(where)
        assert chosen.any()
        for key, value in values.items():
            rows[key] = rows[key].mask(chosen, rows.eval(value) if isinstance(value, str) else value)

    return doctor


def optimum_at(expression):
    return put("n > 0", mse=f"1 + abs(gamma - ({expression}))")


ALL = "n > 0"
REFUTED_BY = {
    "holdout-formula": put("n == 32 and gamma == 0.5", mse="mse * 1.04"),
    "optimum-formula": put("n == 64 and gamma == 0.625", mse="mse * 0.9"),
    "location-optimum-rises": optimum_at("2 / n"),
    "cube-root": optimum_at("1 - 3.2 / n ** 0.5"),
    "kfold-formula": put("n == 64 and gamma == 0.75", mse="mse * 0.96"),
    "equal-folds-rise": put("n == 64 and gamma == 0.25", mse="mse * 0.95"),
    "any-folds-rise": put("n == 32 and gamma == 0.1", mse="mse * 1.01"),
    "location-loo": put("n == 16 and gamma == 0.5", mse=0.1),
    "all-subsets": put("scheme == 'permutation' and n == 12 and gamma == 0.75", mse="mse * 1.01"),
    "hundred-permutations": put("scheme == 'permutation' and n == 64 and gamma == 0.5", mse="mse * 1.01"),
    "permutation-loo": put("n == 64 and gamma == 0.25", mse=0.03),
    "theta-sigma": put("sigma == 2", last="last + 0.02"),
    "theta-n": put("n == 64 and gamma == 0.75", last="last + 0.02"),
    "theta-loo": put("n == 64 and gamma < 0.02", last="last - 0.02"),
    "holdout-transition": put("w0 > 0.7 and gamma == 0.04", risk_refit=1.0),
    "kfold-transitions": put("gamma == 0.5", risk_refit=2.0),
    "permutation-transition": put("0.2 < w0 < 0.3 and gamma == 0.48", risk_refit=1.0),
    "kfold-minimum": put("scheme == 'holdout' and w0 == 0.6 and gamma == 0.8", risk_refit=1.03),
    "kfold-minimum-fine": put("scheme == 'holdout' and 0.2 < w0 < 0.3 and gamma == 0.2", risk_refit=1.03),
    "ar-optimum-rises": optimum_at("0.1 + 10 / n"),
    "ar-loo": put("n == 400 and gamma == 0.1", mse=0.001),
    "ar-generalization": put("n == 200 and gamma == 0.85", risk=1.05),
    "ar-refit": put("n == 50 and gamma == 0.4", risk_refit=1.05),
    "ar-parsimony": put("n == 400 and gamma == 0.9", last=0.6),
    "ar-low-orders": put("n == 100 and gamma == 0.5", last=0.75),
    "network-optimum-rises": optimum_at("0.2 + 10 / n"),
}


@pytest.mark.parametrize("key", CLAIMS)
def test_a_doctored_cube_turns_the_verdict(key):
    assert judged(key).verdict == "holds"
    assert judged(key, REFUTED_BY[key]).verdict == "does not hold"


@pytest.mark.parametrize("key", CLAIMS)
def test_few_replications_decide_nothing_however_clear_they_look(key):
    finding = judged(key, REFUTED_BY[key], put(ALL, replications=992))
    assert finding == ("undecided", "A verdict needs 1,000 replications, and a cell has 992.")


@pytest.mark.parametrize("key", [key for key in CLAIMS if not CLAIMS[key].statistic.startswith("p_")])
def test_noise_gives_no_verdict(key):
    assert judged(key, put(ALL, noise=1.0)).verdict == "undecided"


@pytest.mark.parametrize("key", ["theta-sigma", "theta-n", "theta-loo"])
def test_an_equality_needs_precision(key):
    assert judged(key, put(ALL, replications=3200)).verdict == "undecided"


@pytest.mark.parametrize("flag", [{"dominated": True}, {"failed": 1}], ids=str)
@pytest.mark.parametrize(
    ("key", "cell"),
    [
        ("holdout-formula", "n == 32 and gamma == 0.5"),
        ("optimum-formula", "n == 64 and gamma == 0.625"),
        ("ar-loo", "n == 400 and gamma == 0.1"),
        ("permutation-transition", "0.2 < w0 < 0.3 and gamma == 0.48"),
        ("kfold-minimum", "scheme == 'holdout' and w0 == 0.6 and gamma == 0.8"),
    ],
)
def test_a_flagged_value_neither_refutes_nor_supports(key, cell, flag):
    assert judged(key, REFUTED_BY[key], put(cell, **flag)).verdict == "undecided"


def test_a_flagged_value_does_not_hide_a_refutation_elsewhere():
    flagged = put("n == 50 and gamma == 0.2", dominated=True)
    assert judged("ar-loo", REFUTED_BY["ar-loo"], flagged).verdict == "does not hold"


def test_phases_in_the_wrong_order_are_refuted():
    swapped = put("0.2 <= w0 < 0.25 and gamma == 0.04", risk_refit=1.0)
    assert judged("kfold-transitions", swapped).verdict == "does not hold"


def test_the_exponent_is_bracketed():
    evidence = judged("cube-root").evidence
    low, high = map(float, evidence.split("exponent is ")[1].split(",")[0].split(" to "))
    true = np.log((1 - exact.holdout_optimum(16384)) / (1 - exact.holdout_optimum(64))) / np.log(256)
    assert low < true < high < low + 0.1


def test_real_runs_give_the_known_verdicts(run, store):
    """Closed forms give the location verdicts, and a separate implementation the autoregressive ones."""
    counts = {
        "location-assessment": 10_000,
        "location-theta": 10_000,
        "ar-assessment": 5000,
        "ar-selection": 2000,
    }
    experiments = {
        name: EXPERIMENTS[name].model_dump(exclude_none=True) | {"replications": count, "keep": "summary"}
        for name, count in counts.items()
    }
    run({"experiments": experiments}, store)
    found = dict(zip(CLAIMS, verdicts(cvdist.summarize(store))["verdict"], strict=True))
    assert {key for key in found if found[key] == "does not hold"} == {
        "hundred-permutations",
        "theta-loo",
        "ar-refit",
    }
    assert {"theta-sigma", "ar-loo", "ar-generalization", "ar-parsimony", "ar-low-orders"} <= {
        key for key in found if found[key] == "holds"
    }
    assert found["theta-n"] == found["cube-root"] == "undecided"  # too imprecise, and not run
