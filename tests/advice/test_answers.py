import pytest

from cvdist.advice.answers import Split, pick

FITS = {"40/60 hold-out": 1, "5-fold": 5, "10-fold": 10, "20-fold": 20, "leave-one-out": 100}


@pytest.mark.parametrize(
    ("excesses", "se", "advised"),
    [
        ([0.9, 0.03, 0.01, 0.01, 0], 0.005, "5-fold"),
        ([0.9, 0.048, 0.01, 0.01, 0], 0.005, "10-fold"),
        ([0.9, 0.3, 0.1, 0.02, 0], 0.005, "20-fold"),
        ([0, 0.3, 0.1, 0.1, 0.1], 0.005, "40/60 hold-out"),
        ([0, 0.3, 0.1, 0.1, 0.1], 0.2, "10-fold"),  # the hold-out's lead may be luck
    ],
)
def test_the_advice_is_cheap_and_leaves_habit_only_on_evidence(excesses, se, advised):
    splits = [
        Split(name, "", 0, fits, 1 + excess, se, excess, se, excess <= max(0.05, 2 * se), "")
        for (name, fits), excess in zip(FITS.items(), excesses, strict=True)
    ]
    assert pick(splits, 0.05).name == advised
