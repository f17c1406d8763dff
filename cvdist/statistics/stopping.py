"""Stopping at a precision. A series is judged only at the looks, on exactly that many replications."""

import math
from typing import NamedTuple

import numpy as np

from cvdist.statistics.definitions import why_empty
from cvdist.statistics.limits import FOR_NOW
from cvdist.statistics.optimum import contenders, ideal_cost, is_trusted, rank
from cvdist.statistics.part import Part
from cvdist.study.schema import Until

FIRST_LOOK = 1000
_RISK_OF_ERROR = 0.05


class Outlook(NamedTuple):
    """How far a series is from meeting its rule."""

    factor: float  # how many times as many replications the rule needs, by today's errors
    obstacle: str = ""  # why no number of them would meet it
    doubt: str = ""  # why today's errors cannot be trusted

    @property
    def is_met(self) -> bool:
        return self.factor <= 1 and not (self.obstacle or self.doubt)


def next_look(count: int, cap: int) -> int:
    """Give the first of 1,000, 2,000, 4,000, … that is past `count`, or the cap."""
    return min(FIRST_LOOK << (count // FIRST_LOOK).bit_length(), cap)


@np.errstate(all="ignore")
def judge(part: Part, rule: Until, level: float) -> Outlook:
    """Hold a series' cells to a rule for stopping."""
    if any(reason in FOR_NOW for reason in part.reasons(rule.judged)):
        return Outlook(math.inf, doubt=f"{rule.judged} is still lost in the noise of the true error")
    if rule.optimum:
        return _judge_optima(part, rule.judged, level)
    return _judge_errors(part, rule)


def _judge_errors(part: Part, rule: Until) -> Outlook:
    name = rule.judged
    value, se, dominated, _ = part.values(name)
    if not part.count.all():
        cell = part.cells[int(part.count.argmin())]
        return Outlook(math.inf, f"every replication of {cell.scheme} at gamma = {cell.gamma} fails.")
    has_value = ~np.isnan(value) | dominated
    if not has_value.any():
        return _without_value(part, name)
    if rule.relative_se and ((value == 0) & (se > 0)).any():
        return Outlook(
            math.inf, f"{name} is 0 in a cell, so no error is a small share of it. Give se instead."
        )
    target = rule.se or (rule.relative_se or 0) * np.abs(value)
    factor = _factor(se[has_value], np.broadcast_to(target, se.shape)[has_value])
    if part.is_rough(name).any():
        return Outlook(factor, doubt=f"too few replications lie beyond {name}")
    return Outlook(factor, doubt=_dominance(name)) if dominated.any() else Outlook(factor)


def _judge_optima(part: Part, name: str, level: float) -> Outlook:
    if not part.count.any():
        return Outlook(math.inf, "every replication fails.")
    curves = [cells for cells in _curves(part) if np.isfinite(part.values(name).value[cells]).any()]
    if not curves:
        return _without_value(part, name)
    if math.isnan(ideal_cost(part, name, level)):
        return Outlook(
            math.inf, f"the margin of an optimum of {name} needs an ideal value, such as best_risk."
        )
    outlooks = [_judge_curve(part, name, level, cells) for cells in curves]
    return max(outlooks, key=lambda each: (each.obstacle, each.doubt, each.factor))


def _curves(part: Part) -> list[np.ndarray]:
    """List each scheme's trusted cells. Those that share their splits appear once."""
    curves: dict[str, dict[str, int]] = {}
    for at in np.flatnonzero(is_trusted(part.count, part.failed)).tolist():
        cell = part.cells[at]
        curves.setdefault(cell.scheme, {}).setdefault(cell.splitting.key, at)
    return [np.array(list(cells.values())) for cells in curves.values()]


def _judge_curve(part: Part, name: str, level: float, curve: np.ndarray) -> Outlook:
    """Tell whether each ratio's lead over the best, at its upper confidence limit, is within the margin.

    Look k may err with chance 5%/(k(k + 1)), which adds up to 5% however many there are. It shares that
    among the other ratios. A cap between two looks counts as the later one.
    """
    from scipy.special import stdtrit

    cells = contenders(part, name, curve)
    if not cells.size:
        return Outlook(math.inf, doubt=_dominance(name))
    ranking = rank(part, name, cells, level)
    for reason in filter(None, ranking.reasons):
        return Outlook(math.inf, f"its ratios cannot be compared, because {reason}")
    replications = int((part.count + part.failed).max())
    look = 1 + ((replications - 1) // FIRST_LOOK).bit_length()
    chance = _RISK_OF_ERROR / (look * (look + 1)) / max(len(cells) - 1, 1)
    t = -stdtrit(ranking.groups - 1, chance)
    return Outlook(_factor(t * ranking.error, np.maximum(ranking.behind + ranking.margin, 0)))


def _factor(error: np.ndarray, allowed: np.ndarray) -> float:
    """Give how many times as many replications would bring every error down to what is allowed."""
    factors = np.where(error == 0, 0, (error / allowed) ** 2)
    return float(np.nan_to_num(factors, nan=np.inf, posinf=np.inf).max())


def _without_value(part: Part, name: str) -> Outlook:
    for reason in filter(None, part.reasons(name)):
        return Outlook(math.inf, f"there is no {name}, because {reason}")
    return Outlook(math.inf, why_empty(name))


def _dominance(name: str) -> str:
    return f"one replication dominates {name}"
