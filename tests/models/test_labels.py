"""An estimator sees what it would see in `cross_val_score` on the user's DataFrame."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import KFold, cross_val_score

from cvdist.errors import InputError
from cvdist.models.expressions import build
from cvdist.models.linear import Linear
from cvdist.models.table import Table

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
    X, y, scores = model.data.X, model.data.y, []
    for design, test in splits:
        fitted = model.fit(X[design], y[design], model.candidates[0], np.random.default_rng(0))
        scores.append(model.risk(fitted, test))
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
    found = estimate(Table(str(path), "y", loss=loss, candidates=[text]), splits)
    assert found == pytest.approx(expected.mean(), rel=1e-9)


@pytest.fixture
def path(tmp_path):
    rows = "".join(f"{'' if i == 3 else i * i % 7},{'pq'[i % 3 > 0]},{i % 2 + 0.5}\n" for i in range(20))
    (tmp_path / "t.csv").write_text("a,kind,y\n" + rows)
    return str(tmp_path / "t.csv")


def test_text_that_is_not_picked_stays_coded_and_fractions_can_be_classes(path):
    text = "make_pipeline(make_column_transformer((StandardScaler(), ['a']), remainder='passthrough'), SVC())"
    model = Table(path, "y", candidates=[text])
    fitted = model.fit(model.data.X, model.data.y, model.candidates[0], np.random.default_rng(0))
    assert fitted.estimator.feature_names_in_.tolist() == ["a", "kind=q"]
    assert fitted.estimator.classes_.tolist() == ["0.5", "1.5"]


def test_linear_names_its_inputs_and_an_unknown_name_is_refused_at_once():
    text = "make_pipeline(make_column_transformer(('passthrough', ['x2'])), LinearRegression())"
    model, rng = Linear([1, 2], intercept=0, candidates=[text, ["x2"]]), np.random.default_rng(0)
    X, y, _ = model.sample(rng, 20)
    np.testing.assert_allclose(*(model.loss(model.fit(X, y, each, rng), X, y) for each in model.candidates))
    with pytest.raises(InputError, match="unknown input 'x2'"):
        Linear([1], candidates=[text])


def test_an_imputer_that_would_see_nothing_is_named(path):
    candidates = ["make_pipeline(SimpleImputer(), Ridge())"]
    assert 'Set missing = "keep"' in Table(path, "y", candidates=candidates).notes[-1]
    assert "imputer" not in " ".join(Table(path, "y", missing="keep", candidates=candidates).notes)
