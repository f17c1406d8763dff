"""How often a test of two learners rejects, and how often it then names the wrong one."""

from collections.abc import Collection, Iterator

import numpy as np

from cvdist.kernels import moments as m
from cvdist.statistics.limits import Limit
from cvdist.statistics.moments import Moments, Values, share_of
from cvdist.statistics.noise import Outputs

REJECTION = "rejection"  # the output: the sign of the estimate where the test rejects, and otherwise 0
# A store keeps sums under these names, which no record can have.
_UPWARD = "rejects: above 0"
_DOWNWARD = "rejects: below 0"

_CLEAR_ERRORS = 3
NO_DIRECTION = (
    f"the true difference is within {_CLEAR_ERRORS} standard errors of 0, so neither direction is known "
    "to be wrong. If it is 0, every rejection is a false alarm."
)


def terms_of(outputs: Collection[str]) -> list[str]:
    return [_UPWARD, _DOWNWARD] if REJECTION in outputs else []


def derived_values(term: str, outputs: Outputs) -> np.ndarray | None:
    """Give each replication's value of one of those terms, or None if it is not derived here."""
    if term not in (_UPWARD, _DOWNWARD):
        return None
    sign = outputs.get(REJECTION, np.full(outputs["estimate"].shape, np.nan))
    return np.maximum(sign if term == _UPWARD else -sign, 0)


def rejects(cells: Moments) -> Values:
    return share_of(_count(cells, _UPWARD) + _count(cells, _DOWNWARD), _tested(cells), can_vary=True)


def rejects_wrong(cells: Moments) -> Values:
    """Judge the direction by the mean true difference of the splits' fits, which the tests are about."""
    return _against(cells, cells.mean(m.RISK).value)


def rejects_wrong_by_group(cells: Moments) -> np.ndarray:
    assert cells.groups
    return _against(cells.groups, cells.mean(m.RISK).value).value


def limits_of_wrong(cells: Moments) -> Iterator[Limit]:
    truth = cells.mean(m.RISK)
    is_clear = np.abs(truth.value) > _CLEAR_ERRORS * truth.se
    yield Limit((_tested(cells) > 0) & ~is_clear, NO_DIRECTION)


def _against(cells: Moments, truth: np.ndarray) -> Values:
    wrong = np.where(truth > 0, _count(cells, _DOWNWARD), _count(cells, _UPWARD))
    return share_of(wrong, _tested(cells), can_vary=True)


def _count(cells: Moments, term: str) -> np.ndarray:
    sums = cells.term_sums(term)
    return np.round(sums.mean * sums.size)


def _tested(cells: Moments) -> np.ndarray:
    size = cells.term_sums(_UPWARD).size
    return np.where(size > 0, size, np.nan)
