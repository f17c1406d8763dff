"""An estimator sees what it would see in `cross_val_score` on the user's DataFrame."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import KFold, cross_val_score

from cvdist.errors import InputError
from cvdist.learners.expressions import build
from tests.models.rig import (
    draw,
    fit,
    linear,
    loss_on,
    row_losses,
    table,
)

LABELS = [(1, 2), (-1, 1), (2, 10, 0), ("no", "yes"), ("b", "C", "a"), (False, True), (0, 1)]
STEPS = [
    "ColumnTransformer([('s', StandardScaler(), ['a', 'count'])])",
    "make_column_transformer((OneHotEncoder(), ['town']), remainder='passthrough')",
    "make_column_transformer((StandardScaler(), ['b', 'a']), remainder=OrdinalEncoder())",
    "make_column_transformer((OneHotEncoder(), make_column_selector(dtype_exclude=np.number)), "
    "(MinMaxScaler(), make_column_selector(dtype_include='int64')))",
]
LEARNERS = [
    "LogisticRegression(class_weight={{{!r}: 7}})",
    "DecisionTreeClassifier(max_depth=2, random_state=0, class_weight={{{!r}: 0.2}})",
    "DummyClassifier(strategy='constant', constant=[{!r}])",
]


def brier(fitted, X, y):
    squares = (fitted.predict_proba(X) - pd.get_dummies(y).to_numpy()) ** 2
    return -squares.sum(axis=1).mean() / (2 if squares.shape[1] == 2 else 1)


SCORING = {
    "zero_one": ("accuracy", 1),
    "log": ("neg_log_loss", 0),
    "1-balanced_accuracy": ("balanced_accuracy", 1),
    "brier": (brier, 0),
    "1-auc": ("roc_auc", 1),
}


def estimate(model, splits):
    X, y, scores = model.source.X, model.source.data.y, []
    for design, test in splits:
        scores.append(loss_on(model, fit(model, X[design], y[design]), X[test], y[test]))
    return np.mean(scores)


@settings(max_examples=40)
@given(st.integers(0, 2**32), *map(st.sampled_from, (LABELS, [None, *STEPS], LEARNERS, list(SCORING))))
def test_estimates_equal_cross_val_score_on_the_dataframe(
    tmp_path_factory, seed, labels, step, learner, loss
):
    rng, rows = np.random.default_rng(seed), 48
    labels = labels[:2] if loss == "1-auc" else labels
    y = np.resize(labels, rows)
    frame = pd.DataFrame({"a": rng.standard_normal(rows) + (y == y[0]), "b": rng.exponential(size=rows)})
    if step:
        frame = frame.assign(town=np.resize(["Oslo", "Bern", "Rome", "Oslo", "Rome"], rows))
        frame = frame.assign(
            count=rng.integers(5, size=rows) if "Ordinal" not in step else np.arange(rows) % 4
        )
    frame.assign(y=y).to_csv(path := tmp_path_factory.mktemp("labels") / "t.csv", index=False)
    text = learner.format(labels[seed % len(labels)])
    text = f"make_pipeline({step}, {text})" if step else text
    splits, (scoring, offset) = list(KFold(2).split(frame)), SCORING[loss]
    expected = offset - cross_val_score(
        build(text), frame, y, cv=splits, scoring=scoring, error_score="raise"
    )
    found = estimate(table(str(path), "y", loss=loss, candidates=[text]), splits)
    assert found == pytest.approx(expected.mean(), rel=1e-9)


@pytest.fixture
def path(tmp_path):
    rows = "".join(f"{'' if i == 3 else i * i % 7},{'pq'[i % 3 > 0]},{i % 2 + 0.5}\n" for i in range(20))
    (tmp_path / "t.csv").write_text("a,kind,y\n" + rows)
    return str(tmp_path / "t.csv")


def test_text_that_is_not_picked_stays_coded_and_fractions_can_be_classes(path):
    text = "make_pipeline(make_column_transformer((StandardScaler(), ['a']), remainder='passthrough'), SVC())"
    model = table(path, "y", candidates=[text])
    fitted = fit(model, model.source.X, model.source.data.y)
    assert fitted.fitted.feature_names_in_.tolist() == ["a", "kind=q"]
    assert fitted.fitted.classes_.tolist() == ["0.5", "1.5"]


def test_linear_names_its_inputs_and_an_unknown_name_is_refused_at_once():
    text = "make_pipeline(make_column_transformer(('passthrough', ['x2'])), LinearRegression())"
    model = linear([1, 2], intercept=0, candidates=[text, ["x2"]])
    X, y = draw(model, 20)[:2]
    np.testing.assert_allclose(*(row_losses(model, fit(model, X, y, c), X, y) for c in range(2)))
    with pytest.raises(InputError, match="unknown input 'x2'"):
        linear([1], candidates=[text])


def test_an_imputer_sees_the_missing_cells_and_the_other_candidates_their_medians(path):
    imputing = "make_pipeline(SimpleImputer(strategy='constant', fill_value=50), Ridge())"
    model = table(path, "y", candidates=[imputing, "Ridge()"])
    frame = pd.read_csv(path)
    for candidate, filler in enumerate([50, frame.a.median()]):
        X = np.c_[frame.a.fillna(filler), frame.kind == "q"]
        found = fit(model, model.source.X, model.source.data.y, candidate).predict(
            model.source.X, model.loss.needs
        )
        np.testing.assert_allclose(found, build("Ridge()").fit(X, frame.y).predict(X))


def test_a_column_that_the_reader_left_out_is_named_with_the_cause(tmp_path):
    frame = pd.DataFrame({"id": range(1, 31), "a": np.sin(np.arange(30)), "y": np.cos(np.arange(30))})
    text = "make_pipeline(make_column_transformer(('passthrough', ['id', 'a'])), Ridge())"
    with pytest.raises(InputError, match=r"'id' is no input, since .*identifier"):
        table(data=frame, target="y", candidates=[text])
