"""Which of some methods is best, and whether the simulation can show it.

The leader is a clear winner if it beats every rival by two paired standard errors. Since it is the leader
that is tested, and against all rivals, this needs no correction for their number: among equal methods there
is a clear winner about 1 time in 20 if there are two, and more seldom if there are more.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from cvdist import words
from cvdist.statistics.definitions import statistic
from cvdist.statistics.distributions import distribution_of
from cvdist.statistics.optimum import TIED_ERRORS, contenders, costs, gaps
from cvdist.statistics.pairs import Pairs
from cvdist.statistics.part import Part

FEWEST_REPLICATIONS = 30  # with fewer, two standard errors are too short a yardstick
ROUNDING = 1e-10  # as a share of a value. Two schemes can make the same splits, and differ by this much.

LEARNER = "candidates"
METHOD_DIMENSIONS = ("scheme", "gamma", "inner_gamma", "select", LEARNER)  # these leave data and metric alone

_NO_MERIT = {
    "estimate": "an estimate is no better for being more flattering.",
    "mse_cross": "the cross term has a sign, and is no measure of merit.",
    "coverage": "a coverage is held against its level.",
    "coverage_risk": "a coverage is held against its level.",
    "miss_above": "misses are held against the interval's level.",
    "miss_below": "misses are held against the interval's level.",
    "rejects": "rejecting is right where the learners differ, and wrong where they do not.",
    "rejects_wrong": "a test that never rejects would have the fewest.",
    "width": "a shorter interval is better only at the same coverage.",
}

Grade = Literal["clear", "tied", "same", "alone", "undecided", "unranked"]
Standing = Literal["beaten", "tied", "same", "unknown"]


class Entrant(NamedTuple):
    """A cell, by its part and its position there."""

    part: Part
    cell: int


class Rival(NamedTuple):
    """A cell against the leader, on the replications that both have."""

    row: int
    standing: Standing
    behind: float  # by how much it is worse
    se: float
    replications: int
    reason: str | None  # why its standing is unknown


class Verdict(NamedTuple):
    """The leader of some cells, and how each other one stands. Cells without a trusted value are left out.

    The grade is "clear" if the leader beats all that differ from it, "tied" if it does not, "same" if none
    differs, and "alone" if there is no other. It is "undecided" if the data cannot say, and "unranked" if
    the cells are not comparable.
    """

    grade: Grade
    best: int | None = None
    rivals: Sequence[Rival] = ()  # the closest first
    reason: str | None = None  # completes "There is no winner, because …"


def judge(name: str, entrants: Mapping[int, Entrant], level: float, of_differences: bool = False) -> Verdict:
    """Rank cells, which are keyed by their rows in the summary, by a statistic.

    `of_differences` says that their values are one learner's less another's.
    """
    reason = _why_unranked(name, [entrant.part for entrant in entrants.values()])
    if not reason and of_differences and statistic(name).kind == "risk":
        reason = "a difference between two learners is no better for being larger or smaller."
    if reason:
        return Verdict("unranked", reason=reason)
    field = _field(name, entrants)
    if not field:
        return Verdict("undecided")
    best, rivals = _find_leader(name, entrants, field, level)
    if not rivals:
        return Verdict("alone", best)
    for rival in rivals:
        if rival.reason:
            return Verdict("undecided", None, rivals, rival.reason)
    if min(rival.replications for rival in rivals) < FEWEST_REPLICATIONS:
        reason = f"under {FEWEST_REPLICATIONS} replications are too few to say how sure a lead is."
        return Verdict("undecided", best, (), reason)
    standings = {rival.standing for rival in rivals}
    if standings == {"same"}:
        return Verdict("same", best, rivals)
    return Verdict("tied" if "tied" in standings else "clear", best, rivals)


def has_merit(name: str) -> bool:
    """Tell whether a better value of a statistic makes a better method."""
    return _why_no_merit(name) is None


def side_of(value: np.ndarray, se: np.ndarray, target: float | np.ndarray) -> np.ndarray:
    """Give −1 for a value that is two standard errors below a target, 1 for one as far above, or else 0."""
    distance = value - target
    return np.where(np.abs(distance) > TIED_ERRORS * se, np.sign(distance), 0)


def _why_unranked(name: str, parts: Sequence[Part]) -> str | None:
    """Say why cells cannot be ranked. They must share their data and metric, and answer one question."""
    if len({part.experiment for part in parts}) > 1:
        return "they belong to different experiments, whose data may differ."
    if len({part.n for part in parts}) > 1:
        return "they differ in n, and so in their data."
    swept = [key for key in parts[0].point if len({part.point[key] for part in parts}) > 1] if parts else []
    for key in swept:
        if key in ("metric", "loss"):
            return f"they differ in their {key}, and so in their unit."
        if key not in METHOD_DIMENSIONS:
            return f"they differ in {key}, which may change the data."
    if not has_merit(name):
        return _why_no_merit(name)
    if LEARNER in swept and statistic(name).of in ("estimate", "selected"):
        label = words.statistic(name).label
        return f"“{label}” judges a scheme, and means another thing for each learner."
    return None


def _why_no_merit(name: str) -> str | None:
    if name in _NO_MERIT:
        return _NO_MERIT[name]
    if distribution_of(name) and statistic(name).of == "estimate":
        return _NO_MERIT["estimate"]
    if name.startswith("p_selected_"):
        return "selecting one candidate more often is neither better nor worse."
    return None


def _field(name: str, entrants: Mapping[int, Entrant]) -> dict[Part, dict[int, int]]:
    """Gather the cells that can win: for each part, their positions by row."""
    by_part: dict[Part, dict[int, int]] = {}
    for row, entrant in entrants.items():
        by_part.setdefault(entrant.part, {})[row] = entrant.cell
    field = {}
    for part, cells in by_part.items():
        fit = set(contenders(part, name, np.array(list(cells.values()))))
        if fit:
            field[part] = {row: cell for row, cell in cells.items() if cell in fit}
    return field


def _find_leader(
    name: str, entrants: Mapping[int, Entrant], field: Mapping[Part, Mapping[int, int]], level: float
) -> tuple[int, list[Rival]]:
    """Start from the best value. Another cell takes the lead if it is better on their shared replications."""
    cost: dict[int, float] = {}
    for part, cells in field.items():
        value = part.values(name).value[list(cells.values())]
        cost |= dict(zip(cells, costs(part.ideal(name, level), value, value[:, None])[0], strict=True))
    leader = min(cost, key=cost.__getitem__)
    former_leaders = set()
    while True:
        former_leaders.add(leader)
        rivals = [
            rival
            for part, cells in field.items()
            for rival in _rivals(name, part, cells, entrants[leader], level)
            if rival.row != leader
        ]
        rivals.sort(key=lambda rival: np.nan_to_num(rival.behind, nan=np.inf))
        if not rivals or not rivals[0].behind < 0 or rivals[0].row in former_leaders:
            return leader, rivals
        leader = rivals[0].row


@np.errstate(all="ignore")
def _rivals(name: str, part: Part, cells: Mapping[int, int], leader: Entrant, level: float) -> list[Rival]:
    """Compare some cells of one part with the leader."""
    positions = np.array(list(cells.values()))
    comparison = Pairs(part, positions, leader.part, np.full_like(positions, leader.cell)).compare(name)
    found = gaps(part.ideal(name, level), comparison)
    is_same = np.maximum(np.abs(found.behind), found.error) <= ROUNDING * np.abs(comparison.second.value)
    rivals = []
    for at, row in enumerate(cells):
        behind = float(found.behind[at])
        se = float(found.error[at])
        standing: Standing = "beaten" if behind > TIED_ERRORS * se else "tied"
        if comparison.reasons[at]:
            standing = "unknown"
        elif is_same[at]:
            standing = "same"
            behind = se = 0.0
        rivals.append(
            Rival(row, standing, behind, se, int(comparison.replications[at]), comparison.reasons[at])
        )
    return rivals
