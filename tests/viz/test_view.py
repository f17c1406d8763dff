from urllib.parse import parse_qs

import pytest

import cvdist
from cvdist.viz.view import findings
from cvdist.viz.view.choices import Choices
from cvdist.viz.view.trends import trends
from cvdist.viz.view.view import View
from tests.viz.conftest import EXPERIMENTS

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


@pytest.mark.parametrize("missing", ["nothing", "0*", "*"], ids=["complete", "partial", "empty"])
def test_every_plot_of_every_experiment_can_be_made_and_put_in_a_url(unfinished, missing):
    summary = cvdist.summarize(unfinished(missing))
    for experiment in EXPERIMENTS:
        first = Choices(summary, View(experiment))
        subject = (summary, first.statistic, experiment, first.point)
        assert (findings.answer(*subject).grade == "undecided") >= (missing == "*")
        trends(*subject)
        for choices in (first.changed(plot=plot) for plot in first.plots):
            for scene in choices.scenes():
                assert scene.x.low < scene.x.high and scene.y.low < scene.y.high
            assert Choices(summary, View.parse(parse_qs(choices.view.query()[1:]))).view == choices.view


def test_every_dimension_can_go_across(summary):
    first = Choices(summary, View("select", others=("assess",)))
    assert set(first.roles["x"]) == {"experiment", "scheme", "n", "gamma", "w0"}
    for x in first.roles["x"]:
        assert any(scene.rows for scene in first.changed(roles={"x": x}).scenes())


def test_the_answer_keeps_to_the_first_experiments_own_cells(summary):
    choices = Choices(summary, View("select", others=("assess",), at={"n": "32"}))
    assert (choices.at["n"], choices.point) == (32, {"n": 12, "w0": 0.3})


def test_a_stale_url_falls_back_to_the_defaults(summary):
    stale = parse_qs("experiment=gone&with=gone&statistic=p_correct&plot=pie&x=w0&by=gamma&at.n=7&at.q=1")
    assert Choices(summary, View.parse(stale)).view == Choices(summary, View()).view
