import functools

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cvdist
from cvdist.advice import budget
from cvdist.advice.assumptions import warnings_about_table
from cvdist.advice.table_model import TableModel
from cvdist.errors import InputError
from tests.models.rig import (
    population,
)
from tests.support import command


def linear_frame(n, p=3, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((n, p))).add_prefix("x")
    return frame.assign(target=frame.x0 + rng.standard_normal(n))


def flowing(advice):
    return " ".join(str(advice).split())


@pytest.fixture
def saved(tmp_path):
    def save(frame):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return str(tmp_path / "table.csv")

    return save


@pytest.fixture
def advise(saved, quick_trials):
    quick = functools.partial(cvdist.advise, target="target", progress=False, replications=64)
    return lambda frame, **options: quick(saved(frame), **options)


@pytest.mark.parametrize(
    ("name", "task"),
    [
        ("diabetes", "regression"),
        ("wine", "3 classes"),
        pytest.param("breast_cancer", "2 classes", marks=pytest.mark.slow),
    ],
)
def test_bundled_tables_get_advice_whose_lines_run_and_make_those_splits(advise, name, task):
    table = getattr(datasets, f"load_{name}")(as_frame=True)
    advice, n = advise(table.frame), len(table.frame)
    assert f"({task})" in advice.text
    assert advice.knowing.advised.scheme == "kfold"
    assert not advice.knowing.named("80/20 hold-out").as_good
    assert ("sorted by 'target'" in advice.text) == (name == "wine")
    for split in advice.knowing.splits:
        exec(split.code, scope := {})
        pairs = (
            scope["cv"]
            if isinstance(scope["cv"], list)
            else list(scope["cv"].split(table.data, table.target))
        )
        if "bootstrap" in split.name:
            assert len(pairs) == split.fits - (split.scheme != "bootstrap")  # the fit to all rows
            assert all(len(design) == n and {*design} ^ {*test} == {*range(n)} for design, test in pairs)
            continue
        assert len(pairs) == split.fits
        assert np.mean([len(test) for _, test in pairs]) / n == pytest.approx(split.gamma_effective)
    for split in (advice.knowing.advised, advice.knowing.holdout, advice.choosing.advised):
        assert split.code in advice.text
        exec(split.code, scope := {})
        assert np.isfinite(cross_val_score(Ridge(), table.data, table.target, cv=scope["cv"])).all()


def test_the_advice_agrees_with_theory_and_with_its_kept_store(advise, store):
    frame = linear_frame(200).reindex(range(203)).fillna({"x0": 0, "x1": 0, "x2": 0})
    advice = advise(frame, replications=400, store=store)
    assert "Left out 3 rows without a value of 'target'" in advice.text
    # To first order an estimate from k test rows has variance 2σ⁴/k.
    usual, loo = map(advice.knowing.named, ["80/20 hold-out", "leave-one-out"])
    assert usual.value / loo.value == pytest.approx(5, rel=0.25)
    assert 0.5 <= advice.knowing.holdout.gamma_effective <= 0.8
    assert "between 5-fold, 10-fold and leave-one-out hardly matters" in flowing(advice)
    assert "Rows are independent" in advice.text
    assert advice.warnings == ()
    kept = cvdist.summarize(store).table.query(
        "experiment == 'assessment' and scheme == 'holdout' and gamma == 0.2"
    )
    assert (kept.n.item(), kept.mse_refit.item()) == (200, usual.value)


def test_a_users_estimators_are_compared_and_splits_that_fail_are_set_aside(advise):
    estimators = [DummyRegressor(), make_pipeline(StandardScaler(), KNeighborsRegressor(3))]
    advice = advise(linear_frame(20), estimators=estimators, replications=2)
    assert advice.choosing.named("5-fold").fits == 10
    assert advice.knowing.failed_splits == ("10/90 hold-out", "inverted 10-fold")
    assert "fits failed" in " ".join(advice.warnings)


def test_one_estimator_leaves_nothing_to_choose(advise):
    advice = advise(linear_frame(20), estimators="Ridge(alpha=2)", replications=4)
    assert advice.choosing is None
    assert "nothing to choose" in advice.text


def test_a_class_with_two_members_gets_advice_and_a_warning(advise):
    advice = advise(linear_frame(60).assign(target=["rare"] * 2 + ["a", "b"] * 29), replications=16)
    assert "Class 'rare' has 2 rows" in advice.text
    assert not advice.knowing.failed_splits


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (linear_frame(30), {"target": "price"}, "unknown column 'price'.*x0, x1, x2, target"),
        (linear_frame(30).assign(target=4), {}, "'target' is constant"),
        (linear_frame(30, p=50), {}, "50 inputs and only 30 rows"),
        (linear_frame(10), {}, "10 usable rows.*use leave-one-out"),
        (linear_frame(30), {"task": "classification"}, "too many for classes"),
        (linear_frame(30), {"ignored": ["x0"]}, "Did you mean 'ignore'"),
        (linear_frame(30), {"seconds": 0}, "seconds must be greater than 0"),
        (linear_frame(30), {"seconds": 1, "replications": None}, r"Allow --seconds \d+"),
        (linear_frame(30), {"estimators": ["KNeighborsRegressor(99)"]}, "an estimator fails.*n_neighbors"),
    ],
)
def test_where_there_is_no_advice_there_is_a_reason_and_no_store(advise, store, frame, options, message):
    with pytest.raises(InputError, match=message):
        advise(frame, store=store, **options)
    assert not store.exists()


def test_a_million_rows_get_a_reason_and_a_rule(tmp_path, cli):
    (tmp_path / "big.csv").write_text("x,target\n" + "1.5,2\n2.5,3\n" * 500_000)
    status, _, errors = cli("advise", tmp_path / "big.csv", "--target", "target")
    assert status == 2
    assert "more than 100,000 rows" in errors and "hardly matters" in errors


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda f: f.assign(target=f.target + 2 * np.sin(f.index / 9)), "look ordered in time"),
        (lambda f: f.assign(day=pd.date_range("2020-01-01", periods=len(f))), "'day' holds dates"),
        (lambda f: f.assign(x1=f.x1.cumsum()), "'x1' changes little"),
        (lambda f: pd.concat([f, f[:9]]), "9 rows of 209 duplicate"),
        (lambda f: f.assign(patient_id=f.index // 4), "'patient_id' has 50 values"),
        (lambda f: f.assign(x2=2 * f.target), "almost exactly"),
        (lambda f: (f > 0).astype(int), None),
    ],
)
def test_signs_against_the_assumptions_are_warned_of(saved, change, warning):
    warnings = warnings_about_table(TableModel.of(population(saved(change(linear_frame(200))), "target")))
    assert [warning in each for each in warnings] == ([True] if warning else [])


def test_replications_follow_the_budget_and_the_grid_gives_way_first():
    def plan(costs, seconds, cores=2):
        return budget._affordable(costs.__getitem__, cores, budget.Budget(seconds, budget.time.monotonic()))

    (_, count), (_, more) = plan([0.01] * 5, 20), plan([0.01] * 5, 20, cores=4)
    assert 14 < count * 0.01 / 2 < 18
    assert more == pytest.approx(2 * count, rel=0.01)
    assert [plan([1, 0.4, 0.2, 0.1, 0.05], seconds)[0] for seconds in (2000, 300, 20, 10)] == [0, 2, 3, 4]


@pytest.mark.slow
def test_the_command_sizes_itself_on_its_own_workers(saved):
    path = saved(linear_frame(60).assign(town=["a", "b", "c"] * 20))
    result = command("advise", path, "--target", "TARGET", "--ignore", "x1", "x2", "--seconds", 9)
    assert result.returncode == 0, result.stderr
    assert "60 rows, 3 inputs" in result.stdout
    assert (result.stdout + result.stderr).count("Encoded the 3 categories") == 1
    assert "advice.zarr" not in result.stderr
    assert "tables like yours in" in flowing(result.stdout)


def test_a_dataframe_gets_its_files_advice_and_a_loss_has_any_letter_case(advise):
    options = {"loss": "Absolute", "replications": 2}
    direct = cvdist.advise(linear_frame(30), "target", progress=False, **options)
    assert direct.knowing == advise(linear_frame(30), **options).knowing
    assert "mean absolute error" in flowing(direct)
