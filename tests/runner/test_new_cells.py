"""The schemes, intervals and records beyond the paper, through a store."""

import numpy as np
import pytest

import cvdist
from cvdist import InputError
from tests.runner.test_user_models import FIT, model, values  # noqa: F401
from tests.support import assert_same_store, assert_same_summary, study

SCHEMES = [
    {"scheme": "kfold", "repeats": 2, "interval": "corrected", "label": "2x"},
    {"scheme": "632+", "resamples": 5},
    {"splitter": "KFold(3, shuffle=True)"},
    "rolling",
]
NESTED = {"candidates": ["pruned", "full"], "inner": {"scheme": "kfold", "gamma": [0.5, "loo"]}}
RECORD = "    def record(self, fitted):\n        return {'mean': fitted, 'positive': fitted > 0}\n"


def test_a_new_scheme_or_ratio_fits_only_its_own_cells_and_stays_paired(run, model, store, tmp_path):  # noqa: F811
    log = tmp_path / "fits"
    counting = f"        if 'distributed' in os.sys.modules: open({str(log)!r}, 'a').write(f'{{len(y)}} ')\n"
    keys = {"model": model(FIT, counting + FIT), "replications": 64, "block_size": 32}
    run(study(**keys, gamma=0.25, schemes="holdout"), store)
    log.unlink()
    grown = study(**keys, gamma=[0.25, 0.5], schemes=["holdout", {"scheme": "kfold", "gamma": 0.125}])
    run(grown, store)
    assert np.bincount([*map(int, log.read_text().split())]).tolist() == [0, 0, 0, 0, 64, 0, 0, 8 * 64, 64]
    run(grown, tmp_path / "fresh")
    assert_same_store(store, tmp_path / "fresh")
    apart = values(store).estimate.sel(scheme="holdout", n=8, gamma=[0.5, 0.25]).diff("gamma").values.ravel()
    by_group = apart.reshape(2, 32).mean(axis=0)
    paired = apart.mean(), by_group.std(ddof=1) / np.sqrt(32)
    assert cvdist.summarize(store).difference("estimate", 0, 1) == pytest.approx(paired)


@pytest.mark.parametrize("keys", [{}, NESTED, {"keep": "summary"}], ids=["plain", "nested", "sums"])
def test_a_store_grown_scheme_by_scheme_equals_a_fresh_one_and_replays(run, store, tmp_path, keys):
    keys = keys | {"n": [16], "gamma": 0.25}
    run(study(**keys, schemes=SCHEMES[3:], replications=20, block_size=16), store)
    run(study(**keys, schemes=SCHEMES[2:], replications=30, block_size=16), store)
    run(whole := study(**keys, schemes=SCHEMES, replications=40), store)
    run(whole, tmp_path / "fresh")
    assert_same_store(store, tmp_path / "fresh")
    assert cvdist.verify(store).ok
    at = {"inner_gamma": "loo"} if "inner" in keys else {}
    table = cvdist.summarize(store).table.drop_duplicates("scheme").set_index("scheme")
    assert table["gamma"].tolist() == [0.25, 0, 0, 0.25]
    assert table["gamma_effective"].isna().tolist() == [False, True, True, False]
    assert table["coverage"].notna().tolist() == [True, False, False, False]
    for scheme, splits in zip(table.index, [8, 5, 3, 3], strict=True):
        again = cvdist.replay(store, scheme=scheme, at=at, replication=33, study=whole)
        assert (again.matches, len(again.splits)) == (None if "keep" in keys else True, splits)


@pytest.mark.usefixtures("quick_trials")
def test_the_new_statistics_follow_from_the_cube_and_need_no_kept_values(run, model, store, tmp_path):  # noqa: F811
    keys = {"model": model(new=RECORD), "gamma": 0.25, "schemes": SCHEMES[:1], "block_size": 30}
    run(study(**keys), store)
    cube, (row,) = values(store).squeeze().to_dataframe(), cvdist.summarize(store).table.to_dict("records")
    terms = {
        "bias": cube["estimate"] - cube["risk_refit"],
        "coverage": cube["risk_refit"].between(cube["lower"], cube["upper"]),
        "coverage_risk": cube["risk"].between(cube["lower"], cube["upper"]),
        "miss_above": cube["risk_refit"] > cube["upper"],
        "width": cube["upper"] - cube["lower"],
        "mean": cube["mean"],
        "positive": cube["mean"] > 0,
    }
    for name, term in terms.items():
        assert (row[name], row[f"{name}_se"]) == pytest.approx((term.mean(), term.astype(float).sem())), name
    assert row["miss_below"] == pytest.approx(1 - row["coverage"] - row["miss_above"])
    assert row["sd"] == pytest.approx(cube["estimate"].std())
    assert row["correlation"] == pytest.approx(cube["estimate"].corr(cube["risk_refit"]))
    np.testing.assert_allclose(1 + cube["mean"] ** 2, cube["risk_refit"])
    run(study(**keys, keep="summary"), tmp_path / "sums")
    assert_same_summary(*(cvdist.summarize(each).table for each in (store, tmp_path / "sums")))


def test_a_share_of_nothing_has_an_error(run, store):
    run(study(gamma=0.5, schemes="kfold", candidates=["pruned", "full"], params={"w0": 50}), store)
    (row,) = cvdist.summarize(store).table.to_dict("records")
    assert row["p_selected_0"] == 0 < row["p_selected_0_se"]


@pytest.mark.usefixtures("quick_trials")
def test_a_swept_parameter_keeps_its_name_where_a_statistic_or_an_output_has_it(run, model, store):  # noqa: F811
    reference = model("mode=None", "mode=None, sd=1, lower=0")
    run(study(model=reference, gamma=0.25, schemes=SCHEMES[:1], sweep={"sd": [3], "lower": [5]}), store)
    summary, cube = cvdist.summarize(store), values(store)
    assert summary.table[["sd", "lower"]].to_numpy().tolist() == [[3, 5]]
    assert summary.table["sd_statistic"][0] == pytest.approx(float(cube.estimate.std(ddof=1)))
    assert (cube["lower_output"] < cube["upper"]).all()


def test_swept_learners_see_the_same_data_and_versus_pairs_them(run, store, cli):
    learners = {"zero": ["pruned"], "mean": ["full"], "either": ["pruned", "full"]}
    run(
        study(gamma=0.25, schemes=["kfold", "apparent"], sweep={"candidates": learners}, replications=64),
        store,
    )
    estimate, summary = values(store).estimate.sel(n=8), cvdist.summarize(store)
    folds = estimate.sel(scheme="kfold", gamma=0.25)
    assert folds.sel(candidates="either", drop=True).equals(
        folds.sel(candidates=["zero", "mean"]).min("candidates")
    )
    apart = (folds.sel(candidates="mean") - folds.sel(candidates="zero")).values.reshape(2, 32).mean(axis=0)
    row = summary.versus("candidates", "zero").query("scheme == 'kfold' and candidates == 'mean'")
    assert row[["estimate", "estimate_se"]].values[0] == pytest.approx(
        [apart.mean(), apart.std(ddof=1) / 32**0.5]
    )
    assert summary.versus("scheme", "apparent")["scheme"].tolist() == ["kfold"] * 3
    assert cli("summary", store, "--versus", "candidates=zero")[0] == 0
    assert "Did you mean 'zero'" in cli("summary", store, "--versus", "candidates=zer")[2]


def test_an_undefined_metric_fails_the_replication_and_names_the_remedies(run, store, caplog):
    params = {"weights": [1.0], "intercept": -2, "loss": "1-auc", "risk_rows": 200}
    keys = {"model": "linear", "n": [40], "candidates": ["LogisticRegression()"], "replications": 5}
    assert run(study(**keys, params=params, gamma=[0.1, 0.5], schemes="kfold"), store).failed
    assert "stratify = true or pool = true" in caplog.text


def test_groups_are_refused_where_the_model_has_none(run, store):
    with pytest.raises(InputError, match="the model gives none"):
        run(study(schemes=[{"scheme": "kfold", "group": True}]), store)
