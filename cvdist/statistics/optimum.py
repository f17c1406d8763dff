"""A curve's optimum, and the ratios that are as good. The curves are flat, so a bare argmin misleads."""

from typing import NamedTuple

import numpy as np

from cvdist.statistics.about import LOW
from cvdist.statistics.pairs import Comparison, Pairs, paired_error
from cvdist.statistics.part import Part

TIED_ERRORS = 2
NEAR_SHARE = 0.05


class Ranking(NamedTuple):
    """Each cell of a curve against the best, on the replications that both have."""

    best: int | None  # its position. None where the leader cannot be compared with the others.
    behind: np.ndarray  # by how much each is worse
    error: np.ndarray  # of that
    groups: np.ndarray  # how many that error rests on
    margin: np.ndarray  # up to which a cell is near the best. NaN where the ideal is not known.
    reasons: np.ndarray  # why a cell cannot be compared with the best, or None

    @property
    def is_compared(self) -> np.ndarray:
        return np.array([reason is None for reason in self.reasons])

    @property
    def tied(self) -> np.ndarray:
        """Tell which cells are within two paired errors of the best. Without an error, all are."""
        return ~(self.behind > TIED_ERRORS * self.error) & ~np.isinf(self.error)

    @property
    def near(self) -> np.ndarray:
        """Tell which cells have an excess over the ideal within 5% of the best's."""
        return self.behind <= self.margin


def costs(ideal: float | np.ndarray, value: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn cells' values, and their values in the groups, so that lower is better."""
    target = np.broadcast_to(np.where(np.isfinite(ideal), ideal, 0.0), value.shape)
    sign = np.where(value < ideal, -1.0, 1.0)
    return sign * (value - target), sign[:, None] * (groups - target[:, None])


class Gaps(NamedTuple):
    """By how much the first cell of some pairs is worse than the second."""

    behind: np.ndarray
    error: np.ndarray
    groups: np.ndarray  # how many that error rests on


def gaps(ideal: float, comparison: Comparison) -> Gaps:
    """Compare the costs of pairs of cells.

    Where the best is the nearest to a target, two values may be well apart and yet as near, on either side of
    it. Unless their sum rules that out, the gap gets the error of that sum.
    """
    cost, groups = costs(ideal, *comparison.first)
    other_cost, other_groups = costs(ideal, *comparison.second)
    error = paired_error(groups, other_groups)
    if np.isfinite(ideal):
        error_of_sum = paired_error(groups, -other_groups)
        may_straddle = (cost + other_cost <= TIED_ERRORS * error_of_sum) & ~np.isclose(
            cost, other_cost, 1e-10, 0
        )
        error = np.where(may_straddle, np.fmax(error, error_of_sum), error)
    return Gaps(cost - other_cost, error, np.isfinite(groups - other_groups).sum(axis=1))


def ideal_cost(part: Part, name: str, level: float) -> float:
    """Give the cost that nothing can beat, or NaN where it is not known."""
    kind = part.definition(name).kind
    ideal = part.ideal(name, level)
    if kind == "risk" and not np.isfinite(ideal):
        return part.best_risk if ideal == LOW else -part.best_risk
    return {"probability": -1.0, "value": np.nan}.get(kind, 0.0)


def is_trusted(count: np.ndarray, failed: np.ndarray) -> np.ndarray:
    """Tell whether most replications succeeded. Otherwise the survivors say little of the cell."""
    return (count >= failed) & (count > 0)


def contenders(part: Part, name: str, cells: np.ndarray) -> np.ndarray:
    """Keep the cells that can be an optimum: those with a finite value that can be trusted."""
    values = part.values(name)
    is_fit = is_trusted(part.count, part.failed) & np.isfinite(values.value) & ~values.dominated
    return cells[is_fit[cells]]


@np.errstate(all="ignore")
def rank(part: Part, name: str, cells: np.ndarray, level: float) -> Ranking:
    """Find the best of some contenders, and compare each with it.

    The cell with the best value leads at first. Where cells lack different replications, another may beat it
    on those that both have, and then takes the lead.
    """
    ideal = part.ideal(name, level)
    value = part.values(name).value[cells]
    leader = int(costs(ideal, value, value[:, None])[0].argmin())
    former_leaders = set[int]()
    while True:
        former_leaders.add(leader)
        comparison = Pairs(part, cells, part, np.full_like(cells, cells[leader])).compare(name)
        behind, error, groups = gaps(ideal, comparison)
        challenger = int(np.nanargmin(behind))
        if behind[challenger] >= 0 or challenger in former_leaders:
            break
        leader = challenger
    replications = part.count[cells[leader]] + part.failed[cells[leader]]
    has_gaps = part.count_of(name)[cells[leader]] < replications
    is_open = has_gaps and any(comparison.reasons)
    leader_cost = costs(ideal, *comparison.second)[0]
    return Ranking(
        best=None if is_open else leader,
        behind=behind,
        error=error,
        groups=groups,
        margin=NEAR_SHARE * np.abs(leader_cost - ideal_cost(part, name, level)),
        reasons=comparison.reasons,
    )
