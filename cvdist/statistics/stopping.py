"""Stopping at a precision. A series is judged only at the looks, and only by its sums."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cvdist.statistics.definitions import statistic, why_empty
from cvdist.statistics.optimum import NEAR_SHARE, costs, ideal_cost, is_trusted, paired_error
from cvdist.statistics.part import Part
from cvdist.study.schema import Until

FIRST_LOOK = 1000
_RISK_OF_ERROR = 0.05


class Outlook(NamedTuple):
    factor: float  # how many times as many replications the rule needs, by today's errors
    obstacle: str = ""  # why no number of them would meet it
    doubt: str = ""  # why today's errors cannot be trusted

    @property
    def is_met(self) -> bool:
        return self.factor <= 1 and not (self.obstacle or self.doubt)


def next_look(count: int, cap: int) -> int:
    """The first of 1,000, 2,000, 4,000, … that is past `count`, or the cap."""
    return min(FIRST_LOOK << (count // FIRST_LOOK).bit_length(), cap)


@np.errstate(all="ignore")
def judge(part: Part, rule: Until, level: float) -> Outlook:
    name, count = rule.judged, part.count
    value, se, dominated, _ = part.values(name)
    if rule.optimum:
        if not (
            curves := [
                at for at in _curves(part, is_trusted(count, part.failed)) if np.isfinite(value[at]).any()
            ]
        ):
            return Outlook(math.inf, why_empty(name) if count.any() else "every replication fails.")
        factors = [_unsettled(part, name, level, at) for at in curves]
        return max(factors, key=lambda each: (each.obstacle, each.doubt, each.factor))
    if not count.all():
        cell = part.cells[int(count.argmin())]
        return Outlook(math.inf, f"every replication of {cell.scheme} at gamma = {cell.gamma} fails.")
    if not (has_value := ~np.isnan(value) | dominated).any():
        return Outlook(math.inf, why_empty(name))
    target = rule.se or (rule.relative_se or 0) * np.abs(value)
    factor = np.where(se == 0, 0, np.nan_to_num((se / target) ** 2, nan=np.inf, posinf=np.inf))
    if rule.relative_se and ((value == 0) & (se > 0)).any():
        return Outlook(
            math.inf, f"{name} is 0 in a cell, so no error is a small share of it. Give se instead."
        )
    return Outlook(
        float(factor[has_value].max()), doubt=f"one replication dominates {name}" * bool(dominated.any())
    )


def _curves(part: Part, usable: np.ndarray) -> Iterator[np.ndarray]:
    """Each scheme's cells, with those that share their splits once."""
    curves: dict[str, dict[str, int]] = {}
    for row in np.flatnonzero(usable).tolist():
        curves.setdefault(part.cells[row].scheme, {}).setdefault(part.cells[row].splitting.key, row)
    return (np.array([*rows.values()]) for rows in curves.values())


def _unsettled(part: Part, name: str, level: float, at: np.ndarray) -> Outlook:
    """Settled is where each ratio's lead over the best, at its upper confidence limit, is within the margin.

    Look k may err with chance 5%/(k(k + 1)), which adds up to 5% however many there are. It shares that
    among the other ratios. A cap between two looks counts as the later one.
    """
    from scipy.special import stdtrit

    kind, (value, _, dominated, _) = statistic(name).kind, part.values(name)
    if math.isnan(ideal := ideal_cost(kind, part.best_risk)):
        return Outlook(
            math.inf, f"the margin of an optimum of {name} needs an ideal value, such as best_risk."
        )
    if not (at := at[~dominated[at] & np.isfinite(value[at])]).size:
        return Outlook(math.inf, doubt=f"one replication dominates {name}")
    cost, groups = costs(kind, value[at], part.by_group(name)[at], level)
    best, look = cost.argmin(), 1 + (int((part.count + part.failed).max() - 1) // FIRST_LOOK).bit_length()
    t = -stdtrit(groups.shape[1] - 1, _RISK_OF_ERROR / (look * (look + 1)) / max(len(at) - 1, 1))
    error, room = (
        t * paired_error(groups, groups[best]),
        cost - cost[best] + NEAR_SHARE * abs(cost[best] - ideal),
    )
    return Outlook(
        float(np.nan_to_num(np.where(error == 0, 0, (error / room) ** 2), nan=np.inf, posinf=np.inf).max())
    )
