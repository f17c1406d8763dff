import numpy as np
import pytest

from cvdist.schemes.strata import strata_of


def sizes(y, classifies=False):
    """The strata's sizes, from the lowest target to the highest."""
    y = np.sort(np.array(y))
    return np.bincount(strata_of(y[None], classifies)[0]).tolist()


def test_the_task_decides_between_classes_and_quartiles():
    assert sizes(np.arange(12).repeat(3), classifies=True) == [3] * 12
    assert sizes(np.arange(8).repeat(3), classifies=False) == [6] * 4


def test_strata_are_numbered_as_they_first_appear():
    y = np.array([["b", "a", "b", "c"], ["c", "c", "a", "b"]])
    assert strata_of(y, True).tolist() == [[0, 1, 0, 2], [0, 0, 1, 2]]


@pytest.mark.parametrize(("n", "expected"), [(28, [7] * 4), (29, [7, 7, 1, 7, 7]), (30, [8, 7, 7, 8])])
def test_distinct_values_fall_into_quartiles(n, expected):
    assert sizes(np.arange(n) / 7) == expected


def test_equal_values_on_a_cut_are_a_stratum_of_their_own():
    assert sizes([*range(4), *[9] * 16]) == [4, 16]
    assert sizes([*[0] * 12, *range(1, 9)]) == [12, 3, 5]
    assert sizes([-1, *[0] * 18, 1]) == [1, 18, 1]


@pytest.mark.parametrize("n", [2, 3, 5, 18, 19, 20, 21])
def test_strata_are_the_same_whichever_way_up_the_target_is_and_never_collapse(n):
    rng = np.random.default_rng(n)
    y = np.round(rng.exponential(size=(500, n)) * rng.choice([0.4, 2, 1000], (500, 1)))
    strata = strata_of(y, False)
    assert (strata == strata_of(-y, False)).all()
    assert ((strata.max(axis=1) > 0) == (np.ptp(y, axis=1) > 0)).all()
