import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, TimeSeriesSplit

from cvdist.schemes.ratios import parse_ratio, ratios_at
from cvdist.schemes.registry import SCHEMES
from cvdist.schemes.splitting import NoSuchSplit
from cvdist.schemes.table import split_rows


def splitting(scheme, gamma, n, permutations=100, gap=0):
    return SCHEMES[scheme](parse_ratio(gamma), n, permutations, gap)


def rows(*arguments, key=1, **options):
    return [(d.tolist(), t.tolist()) for d, t in split_rows(splitting(*arguments, **options), np.uint64(key))]


@given(st.integers(2, 10**6).flatmap(lambda n: st.tuples(st.integers(1, n - 1), st.just(n))))
def test_a_float_means_the_fraction_it_came_from(pair):
    assert parse_ratio(pair[0] / pair[1]) == Fraction(*pair)


@pytest.mark.parametrize("text", ["1/5", " 1 / 5 ", "0.2", "20%", "2e-1"])
def test_ratios_as_text(text):
    assert parse_ratio(text) == Fraction(1, 5)


@pytest.mark.parametrize(
    "value", [0, 1, -0.1, "3/2", "1/0", "half", math.nan, math.inf, True, [0.1], "1e99999999"]
)
def test_other_values_are_not_ratios(value):
    with pytest.raises(ValueError, match="share of rows"):
        parse_ratio(value)


def test_loo_and_all():
    assert ratios_at(["loo", "1/4"], 4) == [Fraction(1, 4)]
    assert ratios_at(["all", "1/3", "1/2"], 4) == [
        Fraction(1, 4),
        Fraction(1, 3),
        Fraction(1, 2),
        Fraction(3, 4),
    ]


@pytest.mark.parametrize(
    ("scheme", "gamma", "n", "size", "effective"),
    [
        ("kfold", 0.96, 25, 25, 0.96),
        ("kfold", 1 / 93, 93, 93, 1 / 93),
        ("kfold", 0.3, 25, 3, 1 / 3),
        ("kfold", 0.7, 25, 3, 2 / 3),
        ("holdout", 7 / 25, 25, 7, 0.28),
        ("holdout", 0.1, 25, 3, 0.12),
        ("holdout", 0.09, 25, 2, 0.08),
        ("permutation", 0.5, 25, 13, 0.52),
    ],
)
def test_sizes_are_exact(scheme, gamma, n, size, effective):
    found = splitting(scheme, gamma, n)
    assert (found.size, found.gamma_effective) == (size, effective)


@given(st.integers(2, 100).flatmap(lambda n: st.tuples(st.just(n), st.integers(2, n))))
def test_folds_are_those_of_scikit_learn(pair):
    n, k = pair
    expected = [(design.tolist(), test.tolist()) for design, test in KFold(k).split(range(n))]
    assert rows("kfold", 1 / k, n) == expected
    assert sorted(rows("kfold", (k - 1) / k, n)) == sorted((test, design) for design, test in expected)


def test_holdout_tests_on_the_last_rows():
    assert rows("holdout", 0.4, 5) == [([0, 1, 2], [3, 4])]


def test_every_subset_is_used_once_where_there_are_few():
    found = rows("permutation", 0.5, 6, permutations=20)
    assert sorted(tuple(test) for _, test in found) == list(itertools.combinations(range(6), 3))
    assert all(sorted(design + test) == list(range(6)) for design, test in found)
    assert len(rows("permutation", 0.5, 6, permutations=19)) == 19


def test_permutations_are_shared_by_ratios_and_new_for_each_replication():
    small, large = rows("permutation", 0.2, 30), rows("permutation", 0.5, 30)
    assert [a + b for a, b in small] == [a + b for a, b in large]
    assert len({tuple(test) for _, test in large}) == 100
    assert rows("permutation", 0.2, 30, key=2) != small


def test_equal_splits_are_one_splitting():
    assert splitting("kfold", 0.4, 25) == splitting("kfold", 0.6, 25)
    assert splitting("permutation", 0.04, 25) == splitting("kfold", 0.04, 25)


@pytest.mark.parametrize(
    ("scheme", "gamma"), [("holdout", 0.1), ("holdout", 0.9), ("kfold", 0.2), ("kfold", 0.8)]
)
def test_impossible_cells(scheme, gamma):
    with pytest.raises(NoSuchSplit):
        splitting(scheme, gamma, 4)


@pytest.mark.parametrize(("scheme", "gamma"), [("holdout", 0.3), ("kfold", 0.2), ("kfold", 0.75)])
def test_a_gap_drops_exactly_the_design_rows_near_the_test_set(scheme, gamma):
    for (design, test), with_gap in zip(rows(scheme, gamma, 23), rows(scheme, gamma, 23, gap=2), strict=True):
        assert with_gap == ([row for row in design if min(abs(row - other) for other in test) > 2], test)


def test_holdout_with_a_gap_is_the_last_time_series_split():
    *_, (design, test) = TimeSeriesSplit(2, test_size=4, gap=3).split(range(20))
    assert rows("holdout", 0.2, 20, gap=3) == [(design.tolist(), test.tolist())]


@pytest.mark.parametrize(
    ("scheme", "gamma", "gap"), [("holdout", 0.5, 6), ("kfold", 0.75, 2), ("kfold", "1/3", 4)]
)
def test_a_gap_must_leave_a_design_row(scheme, gamma, gap):
    assert splitting(scheme, gamma, 12, gap=gap - 1).gap == gap - 1
    with pytest.raises(NoSuchSplit, match="gap"):
        splitting(scheme, gamma, 12, gap=gap)
