import numpy as np
import pytest

from cvdist.kernels.selection import select


def pick(estimates, risks=None, refits=None):
    count = len(estimates)
    risks, refits = risks or range(10, 10 + count), refits or range(20, 20 + count)
    e, g, f = (np.array(values, float).reshape(count, 1, 1) for values in (estimates, risks, refits))
    return [values.item() for values in select(e, g, f[:, 0].copy())]


@pytest.mark.parametrize(
    ("estimates", "winner"),
    [
        ([3, 1, 2], 1),
        ([1, 1, 1], 0),
        ([2, 0, 0], 1),
        ([1 + 5e-13, 1], 0),
        ([1 + 5e-12, 1], 1),
        ([-1e6 + 5e-7, -1e6], 0),
        ([1e-20, 1e-21], 1),
    ],
)
def test_the_lowest_estimate_wins_and_the_first_listed_wins_a_tie(estimates, winner):
    assert pick(estimates) == [estimates[winner], 10 + winner, 20 + winner, winner]


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("score", range(3))
@pytest.mark.parametrize("candidate", range(3))
def test_any_non_finite_score_is_a_failure(bad, score, candidate):
    scores = [[2, 1, 3] for _ in range(3)]
    scores[score][candidate] = bad
    np.testing.assert_equal(pick(*scores), [np.nan, np.nan, np.nan, -1])
