import math

import pytest

from cvdist import words
from cvdist.schemes.registry import SCHEMES
from cvdist.statistics.definitions import STATISTICS


def test_every_statistic_and_scheme_has_words():
    assert set(STATISTICS) <= set(words.STATISTICS)
    assert set(SCHEMES) - {"splitter"} <= set(words.SCHEMES)


def test_a_statistic_names_its_metric_or_its_candidate():
    assert words.statistic("risk_refit", "AUC").label == "True AUC"
    assert words.statistic("p_selected_1", candidates=["small", "{big}"]).label.endswith("“{big}”")
    assert words.statistic("nonzero").label == "nonzero"


@pytest.mark.parametrize(
    ("label", "gamma", "folds", "expected"),
    [
        ("kfold", 0.1, 10, "10-fold"),
        ("kfold", 1 / 30, 30, "Leave-one-out"),
        ("kfold", 0.8, 5, "Inverted 5-fold"),
        ("kfold(repeats=3, interval=bates)", 0.2, 5, "5-fold (repeats=3, nested interval)"),
        ("mine", 0.2, 5, "mine, 5-fold"),
        ("holdout", 0.2, None, "Hold-out, γ = 0.2"),
        ("632+(resamples=50)", math.nan, None, ".632+ (resamples=50)"),
    ],
)
def test_a_method_is_named_as_a_paper_would(label, gamma, folds, expected):
    assert words.method(label, 30, gamma, folds) == expected


def test_a_label_that_names_its_folds_is_not_told_them_again():
    assert words.method("pooled, leave-one-out", 30, 1 / 30, 30) == "pooled, leave-one-out"
    assert words.method("pooled 5-fold", 30, 0.2, 5) == "pooled 5-fold"
    assert words.method("like 15-fold", 30, 0.2, 5) == "like 15-fold, 5-fold"
