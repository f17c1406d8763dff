import typing

import pytest

from cvdist.cli.plot import Kind
from cvdist.cli.printing import split_names
from cvdist.viz.view.tabs import TABS


def test_a_teacher_gets_bias_and_spread_against_k_in_three_commands(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("init")[0] == 0
    assert cli("run", "study.toml", "-o", "results.zarr", "--replications", 40)[0] == 0
    assert cli("plot", "results.zarr", "--statistic", "bias,sd", "--x", "folds", "-o", "figure.svg")[0] == 0
    text = (tmp_path / "figure.svg").read_text("utf-8")
    for label in ("Bias of the estimate", "SD of the estimate", "Number of folds, K", ">10<"):
        assert label in text
    assert "Hold-out" not in text


@pytest.mark.parametrize(
    ("arguments", "label"),
    [
        (["--experiment", "compare"], "Difference from Apparent"),
        (["--experiment", "compare", "--kind", "coverage"], "Misses on each side"),
        (["--experiment", "learners", "--kind", "selection"], "Chance of being selected"),
        (["--experiment", "mixed", "--kind", "optima"], "Best γ by"),
        (
            ["--experiment", "one scheme", "--x", "n", "--statistic", "quantile(estimate, 0.2)", "--goal", 0],
            "Goal, 0",
        ),
    ],
)
@pytest.mark.slow
def test_what_is_left_open_is_chosen_as_in_the_explorer(cli, kinds_cube, tmp_path, arguments, label):
    assert cli("plot", kinds_cube, *arguments, "-o", tmp_path / "f.svg")[:2] == (0, f"{tmp_path / 'f.svg'}\n")
    assert label in (tmp_path / "f.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--statistic", "bais"], "Did you mean 'bias'"),
        (["--kind", "methods", "--x", "n"], "takes no --x"),
        (["--kind", "terms", "--statistic", "sd"], "cannot show sd"),
        (["--x", "folds", "--where", "scheme=holdout"], "no scheme here is K-fold"),
        (["--goal", "nan"], "finite"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(cli, kinds_cube, tmp_path, arguments, message):
    status, _, errors = cli("plot", kinds_cube, "--experiment", "mixed", *arguments, "-o", tmp_path / "f.pdf")
    assert status == 2 and message in errors
    assert not list(tmp_path.iterdir())


def test_every_plot_can_be_named_and_a_comma_in_brackets_splits_nothing():
    assert set(typing.get_args(Kind)) == set(TABS)
    assert split_names(["bias, share(estimate, 0, 1)", "sd"]) == ["bias", "share(estimate, 0, 1)", "sd"]
