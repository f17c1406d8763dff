"""Medians, quantiles, shares and the RMSE, against NumPy and closed forms."""

import csv
import io
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import cvdist
from cvdist.errors import InputError
from cvdist.statistics.about import HIGH, LOW, Measure
from cvdist.statistics.distributions import Quantile, measure
from tests.statistics.made_up import summary_of
from tests.support import study

RNG = np.random.default_rng
MEDIAN = "median(estimate)"


def reading(summary, name, row=0):
    found = summary.statistic(name).iloc[row]
    return found[name], found[f"{name}_se"]


@pytest.mark.parametrize("count", [1, 2, 7, 100, 20_001])
@pytest.mark.parametrize("level", [0.001, 0.2, 0.5, 0.975])
def test_a_quantile_is_numpys_whatever_the_ties_and_the_order(count, level):
    smooth = RNG(0).standard_cauchy(count)
    values = np.array([smooth, RNG(1).integers(5, size=count), np.sort(smooth), -np.sort(smooth), 0 * smooth])
    name = f"quantile(estimate, {level})"
    found = summary_of({"estimate": values}).statistic(name)[name]
    np.testing.assert_allclose(found, np.quantile(values, level, axis=1), rtol=1e-12)


def test_the_errors_are_those_of_theory():
    count = 100_000
    summary = summary_of({"estimate": RNG(0).standard_normal(count)})
    exact = np.sqrt(0.2 * 0.8 / count) / stats.norm.pdf(stats.norm.ppf(0.2))
    assert reading(summary, "quantile(estimate, 0.2)")[1] == pytest.approx(exact, rel=0.15)  # 3 of its errors
    share, se = reading(summary, "share(estimate, -inf, 0)")
    assert abs(share - 0.5) < 3 * se
    assert se == pytest.approx(0.5 / np.sqrt(count), rel=0.01)


def test_a_share_includes_both_ends_and_a_quantile_past_the_values_is_flagged():
    summary = summary_of({"estimate": np.arange(100.0)})
    assert reading(summary, "share(estimate, 10, 19)")[0] == 0.1
    assert "rare:quantile(estimate, 0.01)" in summary.statistic("quantile(estimate, 0.01)")["flags"][0]
    assert "rare" not in summary.statistic(MEDIAN)["flags"][0]


def test_memory_does_not_follow_the_replications():
    def read(cells, span):
        return RNG(span.start).random((1, len(span)))

    spans = [range(start, start + 10_000) for start in range(0, 4_000_000, 10_000)]
    tracemalloc.start()
    measured = measure(Quantile("estimate", 0.5), read, 1, spans)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert measured.value[0] == np.median([read(None, span) for span in spans])
    assert peak < 8_000_000  # the values take 32 MB


@pytest.mark.parametrize("noise", [0.001, 0.1, 1])
def test_the_paired_error_of_two_medians_covers(noise):
    rng = RNG(0)
    held = 0
    for _ in range(100):
        values = rng.standard_normal(400) + noise * rng.standard_normal((2, 400))
        value, se = summary_of({"estimate": values}).difference(MEDIAN, 0, 1)
        held += abs(value) <= 1.96 * se
        assert se < 4 * np.sqrt(noise / 400)
    assert held >= 88  # 3 errors under 95


def test_cells_with_gaps_are_compared_on_the_replications_that_both_have():
    values = RNG(0).standard_normal(2000)
    is_lost = values > 1
    own = np.array([values, np.where(is_lost, np.nan, values + 1)])
    for outputs, name in (({"estimate": own}, MEDIAN), ({"estimate": [values] * 2, "x": own}, "median(x)")):
        compared = summary_of(outputs, records=["x"] if "x" in outputs else []).compare(name, 1, 0)
        assert compared.value == pytest.approx(1)
        assert compared.second == np.median(values[~is_lost])
        assert compared.replications == (~is_lost).sum()


@pytest.mark.parametrize(("ideal", "best"), [(LOW, 0), (1.0, 1), (HIGH, 2)])
@pytest.mark.parametrize("name", ["risk_refit", "median(risk_refit)"])
def test_the_best_is_low_high_or_nearest_the_target(name, ideal, best):
    values = np.array([[0.6], [0.95], [1.3]]) + 0.1 * RNG(0).standard_normal((3, 200))
    summary = summary_of({"estimate": values}, metric=Measure("slope", ideal))
    assert summary.optimum(name)["tied"].tolist() == [row == best for row in range(3)]
    assert summary.verdict(name, [0, 1, 2])[:2] == ("clear", best)


def test_rmse_is_the_root_of_mse_refit_unless_the_model_records_that_name():
    misses = 2 * RNG(0).standard_normal(10_000)
    outputs = {"estimate": 5 + misses, "risk_refit": 5.0}
    value, se = reading(summary_of(outputs), "rmse")
    assert value == pytest.approx(np.sqrt(np.mean(misses**2)))
    assert se == pytest.approx(2 / np.sqrt(2 * 10_000), rel=0.05)
    assert reading(summary_of(outputs | {"rmse": 7.0}, records=["rmse"]), "rmse")[0] == 7


def test_a_truth_without_an_estimate_is_no_failure():
    truth = RNG(0).random((2, 500))
    truth[1, :50] = np.nan
    summary = summary_of({"estimate": np.nan * truth, "risk_refit": truth}, has_estimate=False)
    assert summary.table["failed"].tolist() == [0, 50]
    np.testing.assert_allclose(summary.table["risk_refit"], np.nanmean(truth, axis=1))
    assert reading(summary, "median(risk_refit)", 1)[0] == np.nanmedian(truth[1])
    assert summary.compare("risk_refit", 0, 1).replications == 450
    for name in ("estimate", "rmse", "sd", MEDIAN):
        assert "only a true value" in summary.why_empty(name)[0]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("median(bias)", "unknown value 'bias'"),
        ("quantile(estimate, 20)", "between 0 and 1"),
        ("quantile(estimate)", "Write it as in"),
        ("share(estimate, 2, 1)", "wrong way round"),
        ("median", r"median\(risk_refit\)"),
    ],
)
def test_a_bad_name_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        summary_of({"estimate": np.arange(9.0)}).statistic(name)


def test_a_study_stops_at_a_medians_precision_and_reports_it(run, store, cli):
    asked = study(gamma=0.5, replications=10**6, block_size=700, until={"statistic": MEDIAN, "se": 0.015})
    run(asked, store)
    estimates = cvdist.open(store)["e"]["estimate"].compute(scheduler="sync").squeeze().to_numpy()
    rows = list(
        csv.DictReader(io.StringIO(cli("summary", store, "--statistic", MEDIAN, "--format", "csv")[1]))
    )
    assert [float(row[MEDIAN]) for row in rows] == pytest.approx(np.median(estimates, axis=1), rel=1e-14)
    assert 0.015 / 2 < max(float(row[f"{MEDIAN}_se"]) for row in rows) <= 0.015
    table = cvdist.summarize(store).versus("scheme", "kfold", MEDIAN)
    assert table[MEDIAN].item() == pytest.approx(np.subtract(*np.median(estimates, axis=1)))

    next((store / "e" / "estimate").glob("c.*")).unlink()
    assert "cvdist verify" in cvdist.summarize(store).why_empty(MEDIAN)[0]


def test_sums_alone_are_refused_with_the_remedy(run, store, cli):
    with pytest.raises(InputError, match='keep = "replications"'):
        run(study(keep="summary", until={"statistic": MEDIAN, "se": 0.01}), store)
    run(study(keep="summary", gamma=0.5), store)
    status, _, errors = cli("summary", store, "--statistic", MEDIAN)
    assert status == 2
    assert 'keep = "replications"' in errors


@pytest.mark.parametrize(("noise", "is_given"), [(0.2, True), (0.5, False)])
def test_a_noisy_truth_has_a_median_but_no_other_quantile(noise, is_given):
    truth, error = RNG(0).standard_normal((2, 2000))
    summary = summary_of({"estimate": truth, "risk": truth + noise * error, "risk_variance": noise**2})
    for name in ("quantile(risk_refit, 0.1)", "share(risk, 0, 1)"):
        assert np.isfinite(reading(summary, name)[0]) == is_given
        assert ("Raise risk_rows" in (summary.why_empty(name)[0] or "")) != is_given
    assert np.isfinite(
        [reading(summary, name)[0] for name in ("median(risk)", "quantile(estimate, 0.1)")]
    ).all()
