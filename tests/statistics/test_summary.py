"""The statistics against plain NumPy, on made-up outcomes."""

from fractions import Fraction

import numpy as np
import pytest

from cvdist import InputError
from cvdist.kernels.moments import accumulate
from cvdist.schemes.registry import SCHEMES
from cvdist.statistics.part import Part
from cvdist.statistics.summary import About, Summary
from cvdist.statistics.sums import empty_sums, merge
from cvdist.study.cells import Cell


def summary_of(e, g=None, f=None, selected=None, scheme="holdout", best=1.0, true=1, cuts=(), gammas=None):
    """A curve with a cell for each row of e, summed in pieces that end at `cuts`."""
    e = np.atleast_2d(e).astype(float)
    g, f = (e if each is None else np.atleast_2d(each) for each in (g, f))
    selected = np.zeros(e.shape, np.int16) if selected is None else np.atleast_2d(selected).astype(np.int16)
    sums = empty_sums(len(e), 3)
    for start, stop in zip([0, *cuts], [*cuts, e.shape[1]], strict=True):
        piece = empty_sums(len(e), 3)
        accumulate(piece, *(each[:, start:stop].copy() for each in (e, g, f, selected)), start, best)
        sums = merge(sums, piece)
    gammas = gammas or [Fraction(i + 1, 20) for i in range(len(e))]
    cells = [Cell(scheme, gamma, SCHEMES[scheme](gamma, 20, 100, 0)) for gamma in gammas]
    about = About("model", {}, [], ["a", "b", "c"], 100, "replications", [], [])
    return Summary({"e": about}, [Part("e", {}, cells, sums, best, true)])


def outcomes(count, offset=0.0, seed=0):
    rng = np.random.default_rng(seed)
    g = offset + 1.2 + rng.chisquare(2, count) / 5
    return g * 1.0 + rng.gamma(2, 0.3, count) - 0.2, g, g - rng.random(count) / 9, rng.integers(3, size=count)


def assert_mean(row, name, values, rel=1e-9):
    assert row[name] == pytest.approx(values.mean(), rel=rel), name
    assert row[f"{name}_se"] == pytest.approx(values.std(ddof=1) / np.sqrt(values.size), rel=rel), name


@pytest.mark.parametrize("cuts", [(), (1, 45, 46, 700)])
@pytest.mark.parametrize("scheme", ["holdout", "kfold"])
def test_every_statistic_and_its_error(scheme, cuts):
    e, g, f, selected = outcomes(1001)
    selected[::7], e[::7] = -1, np.nan
    row = summary_of(e, g, f, selected, scheme, cuts=cuts).table.iloc[0]
    e, g, f, selected = (each[selected >= 0] for each in (e, g, f, selected))
    assert (row["replications"], row["failed"], row["flags"]) == (858, 143, "failed")
    means = {"estimate": e, "risk": g, "risk_refit": f, "mse": (e - 1) ** 2, "mse_refit": (e - f) ** 2}
    means |= {"p_correct": selected == 1, "p_not_over": selected <= 1, "p_selected_2": selected == 2}
    if scheme == "holdout":
        means |= {"mse_variance": (e - g) ** 2, "mse_bias": (g - 1) ** 2, "mse_cross": 2 * (e - g) * (g - 1)}
    else:  # each as its value plus its influence function
        a, b = e.mean() - 1, g.mean() - 1
        means["mse_variance"] = (e - e.mean()) ** 2
        means["mse_bias"] = b * b + 2 * b * (g - g.mean())
        means["mse_cross"] = a * a - b * b + 2 * a * (e - e.mean()) - 2 * b * (g - g.mean())
    for name, values in means.items():
        assert_mean(row, name, values)
    assert row["mse"] == pytest.approx(row["mse_variance"] + row["mse_bias"] + row["mse_cross"])


def test_errors_match_the_spread_over_repeated_studies():
    names = ["mse", "mse_variance", "mse_bias", "mse_cross"]
    studies = [
        np.stack(each) for each in zip(*(outcomes(2000, seed=seed) for seed in range(400)), strict=True)
    ]
    table = summary_of(*studies, scheme="kfold", gammas=[Fraction(1, 2)] * 400).table
    for name in names:  # the spread of 400 values has a relative standard error of 1/√800
        assert table[name].std() == pytest.approx(table[f"{name}_se"].mean(), rel=4.5 / np.sqrt(800))


def test_nothing_cancels_far_from_zero():
    e, g, f, selected = outcomes(3000, offset=1e9)
    row = summary_of(e, g, f, selected, "kfold", cuts=(1000,)).table.iloc[0]
    assert_mean(row, "estimate", e, rel=1e-5)
    assert_mean(row, "mse_variance", (e - e.mean()) ** 2, rel=1e-5)


def test_statistics_are_empty_without_the_truth():
    summary = summary_of(*outcomes(100), best=np.nan, true=None)
    row = summary.table.iloc[0]
    assert row[["mse", "mse_se", "mse_bias", "mse_cross", "p_correct", "p_not_over"]].isna().all()
    assert row[["mse_refit", "mse_variance", "p_selected_0"]].notna().all()
    assert summary.optimum("risk")["near"].isna().all()
    assert not summary.optimum("mse")["best"].any()


@pytest.mark.parametrize(
    ("count", "share", "flagged"),
    [(1000, 0.11, True), (1000, 0.09, False), (999, 0.11, True), (50, 0.5, True)],
)
def test_a_dominant_replication_is_flagged(count, share, flagged):
    e = np.ones(count)
    e[5] = share / (1 - share) * (count - 1)
    flags = summary_of(e, cuts=(count // 2,)).table["flags"][0].split(";")
    assert ("dominated:estimate" in flags) == flagged
    assert not any("p_" in flag for flag in flags)


def test_a_mean_near_zero_is_not_flagged_for_that():
    noise = np.random.default_rng(0).standard_normal(2000)
    assert not summary_of(noise - noise.mean()).dominated("estimate")[0]


def test_tied_is_judged_by_paired_errors():
    rng = np.random.default_rng(1)
    shared, own = 5 + rng.standard_normal(3200), rng.standard_normal(3200) / 10
    own -= own.mean()
    error = own.reshape(100, 32).mean(axis=0).std(ddof=1) / np.sqrt(32)
    summary = summary_of([shared + own + 1.9 * error, shared, shared + own + 2.1 * error])
    assert summary.optimum("risk")[["best", "tied"]].to_numpy().T.tolist() == [[0, 1, 0], [1, 1, 0]]
    assert summary.difference("risk", 0, 1) == pytest.approx((1.9 * error, error))


def test_a_group_is_the_replication_mod_32_whatever_the_blocks():
    values = np.random.default_rng(2).random((2, 640))
    error = (values[0] - values[1]).reshape(20, 32).mean(axis=0).std(ddof=1) / np.sqrt(32)
    assert summary_of(values, cuts=(7, 50, 333)).difference("risk", 0, 1)[1] == pytest.approx(error)


def test_near_is_judged_by_the_excess():
    levels = np.array([[1.209], [1.2], [1.211]]) * np.ones(64)
    assert summary_of(levels).optimum("risk")["near"].tolist() == [True, True, False]
    assert summary_of(1 + np.sqrt(levels - 1)).optimum("mse")["near"].tolist() == [True, True, False]
    selected = [np.arange(1000) < hits for hits in (791, 800, 789)]
    optimum = summary_of(np.ones((3, 1000)), selected=selected).optimum("p_correct")
    assert optimum[["best", "near"]].to_numpy().T.tolist() == [[0, 1, 0], [1, 1, 0]]


def test_a_flagged_value_wins_no_optimum():
    values = np.array([[1.0], [3.0]]) * np.ones(1000)
    values[0, 0] = 500
    assert summary_of(values).optimum("risk")[["best", "tied", "near"]].to_numpy().tolist() == [
        [0] * 3,
        [1] * 3,
    ]
    assert not summary_of(values[0]).optimum("risk")[["best", "tied", "near"]].any(axis=None)


def test_an_optimum_lists_each_effective_ratio_once():
    gammas = [Fraction(i, 10) for i in (3, 4, 5, 6, 7)]
    optimum = summary_of(np.ones((5, 10)), scheme="kfold", gammas=gammas).optimum("risk")
    assert optimum["gamma"].tolist() == [0.3, 0.5, 0.7]


def test_replications_needed():
    summary = summary_of(*outcomes(1000))
    assert summary.replications_needed("mse", summary.table["mse_se"][0] / 4)[0] == 16_000
    with pytest.raises(InputError, match="Did you mean 'mse'"):
        summary.replications_needed("msee", 0.1)


@pytest.mark.parametrize("scheme", ["holdout", "kfold"])
def test_a_value_whose_square_overflows_is_flagged_too(scheme):
    values = 2 + np.random.default_rng(0).random((2, 1000))
    values[1, 3] = 1e160
    summary = summary_of(values, scheme=scheme)
    assert summary.dominated("risk").tolist() == summary.dominated("mse").tolist() == [False, True]
    assert summary.optimum("risk")["tied"].tolist() == [True, False]
