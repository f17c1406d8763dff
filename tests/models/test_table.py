import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from cvdist.errors import InputError
from tests.models.rig import (
    data_of,
    draw,
    fit,
    loss_on,
    plainly,
    table,
    true_values,
)
from tests.support import make_batch


@pytest.fixture
def frame():
    x, noise = np.random.default_rng(0).standard_normal((2, 50))
    return pd.DataFrame({"x": x, "y": x + noise, "sign": np.where(x > 0, "plus", "minus")})


@pytest.fixture
def path(frame, tmp_path):
    frame.to_csv(tmp_path / "t.csv")
    return str(tmp_path / "t.csv")


def test_rows_are_drawn_without_replacement_and_the_rest_give_the_risk(frame, path):
    model, batch = table(path, "Y", inputs=["x"]), make_batch(30, 0.5, "holdout")
    scores = plainly(model, batch)
    for r, (X, y) in enumerate(zip(*data_of(model, batch), strict=True)):
        rest = frame[~frame.y.isin(y)]
        assert len(rest) == 20
        errors = rest.y - LinearRegression().fit(X, y).predict(rest[["x"]].to_numpy())
        assert scores.risk_refit[0, r] == pytest.approx(np.mean(errors**2))
    assert len(set(scores.risk_refit[0])) == 3


def test_a_text_target_is_classified_even_from_one_design_row(path):
    scores = plainly(table(path, "sign"), make_batch(40, [0.2, "39/40"], "holdout"))
    assert scores.risk[0, 0].mean() < 0.2 < scores.risk[0, 1].mean()


def test_notes_and_limits(path):
    model = table(path, "y", risk_rows=7)
    assert "identifier" in model.notes[0]
    X, y, _, rest, *_ = draw(model, 10)
    fitted = fit(model, X, y)
    first_seven = model.source.X[rest[:7]], model.source.data.y[rest[:7]]
    assert true_values(model, fitted, rest)[0] == pytest.approx(loss_on(model, fitted, *first_seven))
    model.source.check_n(49)
    with pytest.raises(InputError, match="leaves none of the 50 usable rows"):
        model.source.check_n(50)
    with pytest.raises(InputError, match="Use classifiers"):
        table(path, "sign", candidates=["Ridge()"])


def test_whole_groups_are_drawn_and_the_others_give_the_risk(frame, tmp_path):
    frame.assign(firm=np.arange(50) % 7).to_csv(tmp_path / "t.csv")
    model = table(str(tmp_path / "t.csv"), "y", ignore=["sign"], groups="Firm")
    assert model.source.data.inputs == ("x",)
    sizes, firsts = np.bincount(np.arange(50) % 7), set()
    for seed in range(40):
        drawn = draw(model, 17, seed)
        rows = np.array([frame.y.tolist().index(each) for each in drawn.y])
        assert drawn.groups.tolist() == (rows % 7).tolist()
        *whole, cut = dict.fromkeys(drawn.groups)
        assert np.bincount(drawn.groups, minlength=7)[whole].tolist() == sizes[whole].tolist()
        assert sorted(drawn.context) == [row for row in range(50) if row % 7 not in [*whole, cut]]
        firsts.add(rows[-1] // 7)
    assert len(firsts) > 5  # the cut keeps any of its group's rows
    with pytest.raises(InputError, match="at most 42"):
        model.source.check_n(43)
