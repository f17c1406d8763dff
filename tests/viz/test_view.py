from urllib.parse import parse_qs

import pytest

import cvdist
from cvdist.viz.view.choices import Choices
from cvdist.viz.view.display import Display
from cvdist.viz.view.navigation import changed, unmet
from cvdist.viz.view.view import View
from tests.support import study
from tests.viz.conftest import EXPERIMENTS
from tests.viz.views import every_view

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


@pytest.mark.parametrize("missing", ["nothing", "0*", "*"], ids=["complete", "partial", "empty"])
@pytest.mark.slow
def test_every_plot_of_every_experiment_can_be_made_and_put_in_a_url(unfinished, missing):
    summary = cvdist.summarize(unfinished(missing))
    for experiment in EXPERIMENTS:
        for display in every_view(summary, experiment):
            assert (display.answers()[""].badge == "Undecided") >= (missing == "*")
            assert display.drawing.scenes or missing != "nothing", display.problem
            for scene in display.drawing.scenes:
                assert scene.x.low < scene.x.high and scene.y.low < scene.y.high
            view = display.choices.view
            assert Choices(summary, View.of(view.query())).view == view


def test_a_page_opened_before_the_first_block_asks_for_nothing_that_will_be_missing(run, store):
    run(
        study(model="linear", n=20, candidates=["Ridge()"], params={"loss": "absolute"}, replications=8),
        store,
    )
    finished = cvdist.summarize(store)
    for mark in store.glob("_ledger/blocks/e/*"):
        mark.unlink()
    early = Choices(cvdist.summarize(store), View()).view
    assert unmet(Choices(finished, early)) == []


def test_every_dimension_can_go_across(summary):
    first = Choices(summary, View("select", others=("assess",), question="estimation"))
    assert set(first.roles["x"]) == {"experiment", "scheme", "n", "gamma", "folds", "w0"}
    for x in first.roles["x"]:
        assert Display(changed(first, roles={"x": x})).drawing.rows


def test_the_answer_keeps_to_the_first_experiments_own_cells(summary):
    choices = Choices(summary, View("select", ("assess",), "estimation", roles={"by": "n"}, at={"n": "32"}))
    assert (choices.at["n"], choices.point_of("select")) == (32, {"scheme": "holdout", "n": 12, "w0": 0.3})


def test_a_stale_url_falls_back_to_the_defaults(summary):
    stale = parse_qs("experiment=gone&with=gone&statistic=p_correct&plot=pie&x=w0&by=gamma&at.n=7&at.q=1")
    assert Choices(summary, View.parse(stale)).view == Choices(summary, View()).view
