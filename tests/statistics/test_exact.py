import numpy as np
import pytest
from scipy import optimize

from cvdist import InputError, exact
from cvdist.schemes.table import split_rows
from cvdist.statistics.exact import splitting_mse
from tests.support import make_batch


@pytest.mark.parametrize("n", [2, 3, 7, 10, 25])
def test_closed_forms_equal_the_explicit_quadratic_form(n):
    for splitting in make_batch(n, permutations=300).splittings:
        if splitting.kind != "random":
            Q = np.zeros((n, n))
            for design, test in split_rows(splitting, np.uint64(0)):
                residuals = np.eye(n)[test] - np.eye(n)[design].mean(axis=0)
                Q += residuals.T @ residuals / len(test) / splitting.splits
            assert splitting_mse(splitting) == pytest.approx(2 * np.trace(Q @ Q) + (np.trace(Q) - 1) ** 2)


def test_known_values():
    assert exact.kfold_mse(25, 0.1) == pytest.approx(0.097486, abs=5e-7)
    assert exact.equal_folds_mse(25, 0.1) == pytest.approx(0.09387, abs=5e-6)
    assert [exact.kfold_mse(32, g) for g in (0.1, "1/8")] == pytest.approx([0.07186, 0.07147], abs=5e-6)
    assert exact.permutation_mse(64, "2/64") == pytest.approx(0.0430, abs=5e-5)
    assert exact.holdout_mse(10, 0.5, sigma=2) == pytest.approx(16 * (2 / 5 * 1.4 + 3 / 25))
    optima = [exact.holdout_optimum(n) for n in (4, 8, 16, 32, 64)]
    assert optima == pytest.approx([0.46957, 0.52336, 0.58316, 0.64368, 0.70082], abs=5e-6)


@pytest.mark.parametrize("gamma", [1 / 24, 1 / 3, 1 / 2, 3 / 4, 23 / 24])
def test_equation_10_is_the_case_of_equal_folds(gamma):
    assert exact.equal_folds_mse(24, gamma, 3) == pytest.approx(exact.kfold_mse(24, gamma, 3))


@pytest.mark.parametrize("n", [2, 100, 10**6])
def test_equation_9_is_the_minimum(n):
    def mse(g):
        return n * (2 / (n * g) * (1 + 2 / ((1 - g) * n)) + 3 / ((1 - g) * n) ** 2)

    found = optimize.minimize_scalar(mse, bounds=(0.01, 0.9999), options={"xatol": 1e-10}).x
    assert exact.holdout_optimum(n) == pytest.approx(found, abs=1e-6)


def test_an_impossible_split_is_named():
    with pytest.raises(InputError, match="more folds than rows"):
        exact.kfold_mse(4, 0.1)
