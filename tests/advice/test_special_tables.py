"""Rare classes, groups, time and other sizes. Every line of code that the advice prints is run."""

import re
import textwrap
import warnings
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cvdist
from cvdist.advice.assumptions import warnings_about_table
from cvdist.advice.question import Question
from cvdist.advice.table_model import TableModel
from cvdist.errors import InputError
from tests.models.rig import (
    population,
)


@pytest.fixture
def advise(quick_trials):
    return lambda frame, **options: cvdist.advise(frame, "y", progress=False, **options)


@pytest.fixture
def events():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((200, 3))).add_prefix("x")
    return frame.assign(
        y=np.where(np.argsort(np.argsort(expit(frame.x0) * rng.random(200))) >= 183, "yes", "no")
    )


@pytest.fixture
def firms():
    """11 firms over 20 years, sorted by firm. Inputs and errors are mostly the firm's own."""
    rng, firm = np.random.default_rng(1), np.arange(220) // 20
    values = rng.standard_normal((11, 4))[firm] + 0.3 * rng.standard_normal((220, 4))
    frame = pd.DataFrame(values[:, :3]).add_prefix("x")
    names = np.array([f"Firm {letter}" for letter in "ABCDEFGHIJK"])
    return frame.assign(firm=names[firm], year=1935 + np.arange(220) % 20, y=values[:, 0] + values[:, 3])


def run_printed(text, data, estimator, scoring):
    """Run each line as a user would, and return the splits and half widths that they define."""
    scope, found = {"data": data}, []
    X, groups = data.filter(like="x"), data.get("firm")
    for line in re.findall(r"^ {5}((?:from|import|half_width) .*(?:\n {5}.*)*)", text, re.MULTILINE):
        with warnings.catch_warnings(action="error"):
            exec(line.replace("\n     ", "\n"), scope)
        if line.startswith("half_width"):
            found.append(scope["half_width"])
            continue
        cv, passed = scope["cv"], groups if "groups=data['firm']" in line else None
        found.append(cv if isinstance(cv, list) else list(cv.split(X, data.y, passed)))
        scores = cross_val_score(estimator, X, data.y, cv=found[-1], scoring=scoring, error_score="raise")
        scope.setdefault("scores", scores)
        scope.setdefault("losses", np.arange(len(data)) % 2)
    return found


def test_a_rare_class_gets_stratified_splits_and_is_told_which_loss_to_ask_for(advise, events):
    advice = advise(events, replications=32)
    assert "errs on only 8.5%" in advice.warnings[0] and "--loss 1-auc" in advice.warnings[0]
    first_screen = "\n".join(advice.text.splitlines()[:12])
    assert "Read the warnings first" in first_screen
    assert advice.knowing.advised.code in first_screen and "misleads" in first_screen
    assert all("Stratified" in s.code for s in advice.knowing.splits if s.name.endswith(("fold", "hold-out")))
    assert advice.knowing.holdout.gamma_effective <= 0.5
    assert [advice.knowing.named(name).fits for name in ("5×5-fold", ".632+ bootstrap")] == [25, 51]
    assert ".632+ bootstrap" in advice.text
    assert len(run_printed(advice.text, events, LogisticRegression(), "accuracy")) == 4


@pytest.mark.parametrize("loss", ["1-AUC", "{}:Missed"])
@pytest.mark.slow
def test_the_other_losses_get_advice_and_an_error_bar(advise, events, loss, tmp_path):
    own = tmp_path / "own.py"
    own.write_text("def Missed(y, probability):\n    return abs((y == 'yes') - probability).mean()\n")
    advice = advise(events, loss=loss.format(own), replications=2)
    assert not any("misleads" in each for each in advice.warnings)
    assert advice.choosing.advised.scheme == "kfold"  # no one test set has enough events
    assert {bar.name for bar in advice.knowing.error_bars} == {"corrected", "splits"}
    assert ("LogisticRegression" in advice.text) == (loss != "1-AUC")
    assert run_printed(advice.text, events, LogisticRegression(), "roc_auc")


def test_groups_get_a_grouped_split_and_the_flattery_of_a_split_by_rows(advise, firms):
    advice = advise(firms, groups="firm", ignore=["year"], replications=200)
    assert "220 rows in 11 groups, 3 inputs" in advice.text
    assert advice.knowing.by_rows < 0.6 * advice.knowing.risk
    assert "A split by rows would report" in advice.text
    bars = {bar.name: bar for bar in advice.knowing.error_bars}
    assert bars["rows"].coverage < 0.6 < advice.knowing.error_bars[0].coverage
    assert "Group" in advice.knowing.advised.code
    for splits in run_printed(advice.text, firms, Ridge(), "neg_mean_squared_error"):
        for design, test in splits if isinstance(splits, list) else ():
            assert not set(firms.firm[design]) & set(firms.firm[test])


def test_classes_in_groups_are_stratified_too_and_in_a_notebook_a_users_text_stays_text(advise, firms):
    name = "<img src=x onerror=alert(1)> $a$"
    advice = advise(firms.assign(y=firms.y > 0).rename(columns={"firm": name}), groups=name, replications=4)
    assert "StratifiedGroupKFold" in advice.knowing.named("5-fold").code
    text, data = advice.text.replace(name, "firm"), firms.assign(y=np.arange(220) % 2)
    assert run_printed(text, data, LogisticRegression(), "accuracy")
    page = ElementTree.fromstring(advice._repr_html_())
    assert [each.tag for each in page.iter() if each.tag in ("img", "table")] == ["table", "table"]
    assert page.find("pre").text == advice.knowing.advised.code and name in page.find("pre").text
    assert name in "".join(each.text for each in page.iter("p"))
    assert "".join("".join(page.itertext()).split()) == re.sub(r"(?m)^   - |\s", "", advice.text)


def test_the_advice_names_the_tables_own_heading_and_the_flag_that_sized_it(advise, firms):
    data = firms.drop(columns="year").rename(columns={"firm": " The  Firm"})
    data.loc[0, " The  Firm"] = "FIRM A"
    advice = advise(data, groups="the firm", replications=8)
    assert "in 11 groups" in advice.text and "give each group one spelling" in advice.warnings[0]
    assert eval(re.search(r"groups=(.*) with it", advice.knowing.advised.code)[1]).equals(data[" The  Firm"])
    assert "Raise --replications" in advice.warnings[-1] and "--seconds" not in advice.text


def test_small_balanced_classes_are_only_called_small(events):
    table = events[:24].assign(y=["ash", "elm", "oak"] * 8)
    warning = warnings_about_table(TableModel.of(population(data=table, target="y")))[0]
    assert warning.endswith("'oak' has 8 rows, of 24. No split can measure the error on so few.")


@pytest.mark.parametrize(
    ("keys", "ascending"), [(["income"], True), (["income"], False), (["region", "income"], True)]
)
def test_a_sorted_survey_is_not_taken_for_a_time_series(keys, ascending):
    rng = np.random.default_rng(0)
    income = rng.lognormal(10, 0.5, 200).round()
    survey = pd.DataFrame({"spending": income * rng.uniform(0.7, 0.9, 200), "income": income})
    survey = survey.assign(region=rng.choice([*"SNW"], 200), y=income / 1e4 + rng.standard_normal(200))
    survey = survey.sort_values(keys, ascending=ascending)
    (warning,) = warnings_about_table(TableModel.of(population(data=survey, target="y")))
    assert warning.startswith(f"The rows are sorted by {keys[0]!r}")


@pytest.mark.parametrize("name", ["x1", "sale_year"])
def test_a_sorted_column_of_times_is_still_taken_for_time(events, name):
    times = np.arange(200) / 4 if name == "x1" else 2000 + np.arange(200) // 10
    table = events.assign(**{name: times}, y=events.x0 + events.pop("x2"))
    assert (
        "may be ordered in time"
        in warnings_about_table(TableModel.of(population(data=table, target="y")))[-1]
    )


def test_duplicates_are_warned_of_once(advise, events):
    assert (
        advise(pd.concat([events[:30]] * 2).assign(y=lambda f: f.pop("x2")), replications=2).text.count(
            "duplicate"
        )
        == 1
    )


def test_the_default_logistic_regressions_suit_this_scikit_learn(events, tmp_path):
    events.to_csv(tmp_path / "t.csv", index=False)
    question = Question.of(tmp_path / "t.csv", "y", (), {"loss": "log"})
    X = StandardScaler().fit_transform(events.filter(like="x"))
    for text, penalty in zip(question.candidates["selection"], [100, 10, 1], strict=True):
        with warnings.catch_warnings(action="error"):
            fit = eval(
                text, {each.__name__: each for each in (make_pipeline, StandardScaler, LogisticRegression)}
            ).fit(X, events.y)
        slope = X.T @ ((events.y == "yes") - fit.predict_proba(X)[:, 1])
        assert slope == pytest.approx(penalty * fit[-1].coef_[0], abs=0.05)  # as at the optimum


def test_unnamed_groups_are_named_with_the_flag(firms):
    groups, time = warnings_about_table(TableModel.of(population(data=firms, target="y")))
    assert "'firm' has 11 values" in groups and "--groups firm" in groups
    assert "'year' holds times" in time and "cannot be simulated" in time


DAYS = pd.date_range("2020-01-01", periods=220)


@pytest.mark.parametrize(
    ("times", "written", "is_plain"),
    [
        (1935 + np.arange(220) % 20, None, False),
        (DAYS, DAYS.strftime("%d/%m/%Y"), True),
        (DAYS[::-1], DAYS[::-1].strftime("%d/%m/%Y"), False),
        (np.tile(DAYS[:20], 11), np.tile(DAYS[:20].strftime("%Y-%m-%d"), 11), False),
    ],
    ids=["by firm", "forward", "backward", "dates by firm"],
)
def test_the_line_for_rows_in_time_never_designs_on_the_future(firms, times, written, is_plain):
    data, times = firms.assign(year=times if written is None else written), np.asarray(times)
    line = warnings_about_table(TableModel.of(population(data=data, target="y")))[-1].partition("\n")[2]
    assert line.endswith("cv = TimeSeriesSplit(5)") == is_plain
    (splits,) = run_printed(textwrap.indent(line, "     "), data, Ridge(), "neg_mean_squared_error")
    assert len(splits) == 5 and times[splits[-1][1]].max() == times.max()
    for design, test in splits:
        assert set(design) == set(np.flatnonzero(times < times[test].min()))


@pytest.mark.slow
def test_more_rows_and_the_error_bar_agree_with_theory(advise, tmp_path):
    rng, p = np.random.default_rng(0), 8
    X = rng.standard_normal((200, p))
    frame = pd.DataFrame(X).add_prefix("x").assign(y=X[:, 0] + rng.standard_normal(200))
    advice = advise(frame, rows="50, 1000", plot=tmp_path / "rows.png", replications=160)
    sizes = advice.sizes
    m = sizes.index.to_numpy()
    assert m.tolist() == [50, 200, 1000]
    risk = (1 + 1 / m) * (m - 2) / (m - p - 2)
    miss = np.where(m > 50, risk * np.sqrt(2 / m), np.nan)  # to first order in p/m
    for name, true in {"error": risk, "change": risk / risk[1] - 1, "miss": miss}.items():
        assert not np.any((true < sizes[f"{name}_low"]) | (sizes[f"{name}_high"] < true)), name
    assert sizes.notna().all(axis=None)
    assert (
        1.2 < (sizes.error_high / sizes.error_low)[1000] < 3
    )  # 200 rows give σ² to 10%, whatever is simulated
    assert (tmp_path / "rows.png").read_bytes().startswith(b"\x89PNG")
    assert "data:image/png;base64,iVBOR" in advice._repr_html_()
    assert "With 1,000 rows in place of 200" in advice.text
    bars, k = {bar.name: bar for bar in advice.knowing.error_bars}, advice.knowing.advised.fits
    assert abs(bars["rows"].coverage - 0.95) < 4 * bars["rows"].coverage_se
    exec(bars["corrected"].code, scope := {"scores": np.array([0, 2**0.5])})
    gamma = advice.knowing.advised.gamma_effective
    assert scope["half_width"] == pytest.approx(
        stats.t.ppf(0.975, k - 1) * np.sqrt(1 / k + gamma / (1 - gamma)), rel=0.01
    )
    assert run_printed(advice.text, frame, Ridge(), "neg_mean_squared_error")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": "1,000"}, "as in 200,500,2000"),
        ({"rows": range(20, 99)}, "at most 12"),
        ({"plot": "rows.png"}, "Give rows as well"),
        ({"rows": 50, "plot": "nowhere/rows.png"}, "a folder that exists"),
        ({"groups": "frim"}, "Did you mean 'firm'"),
        ({"groups": "big"}, "2 groups, too few"),
        ({"loss": "nothing.py:f"}, "no file .*nothing.py"),
        ({"loss": "auc"}, "Did you mean '1-auc'"),
    ],
)
def test_a_faulty_question_is_refused(advise, firms, options, message):
    with pytest.raises(InputError, match=message):
        advise(firms.assign(big=firms.x0 > 0), **options)


def test_the_command_does_not_mention_its_temporary_store(cli, events, tmp_path, quick_trials):
    events.to_csv(tmp_path / "t.csv", index=False)
    status, output, errors = cli("advise", tmp_path / "t.csv", "--target", "y", "--replications", 8)
    assert status == 0
    assert not re.search(r"\bstore\b|\.zarr", output + errors)
