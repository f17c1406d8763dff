"""Claims that the best ratio passes through certain phases, in order, as w0 grows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cvdist.paper.cells import Rows
from cvdist.paper.verdicts import Ruling, contenders, critical, span, verdict
from cvdist.statistics.optimum import NEAR_SHARE


class Phase(NamedTuple):
    name: str
    ratios: str  # a condition on the cells


LARGEST = Phase("the largest γ", "gamma * n > n - 1.001")
HALF = Phase("γ = ½", "gamma == 0.5")
LOO = Phase("leave-one-out", "gamma * n < 1.001")
SMALL = Phase("a γ below ⅓", "gamma < 1 / 3")
LARGER = Phase("a larger γ", "gamma >= 1 / 3 and gamma * n < n - 1.001")


def passes_through(phases: Sequence[Phase], cells: Rows) -> Ruling:
    """Refuted where the confidence sets leave no way through the phases in order.

    Shown where each phase holds a whole confidence set at some w0, and there is a way through them on which
    no other ratio can be better by 5% of the excess.
    """
    curves = dict(cells.by("w0"))
    members = [cells.where(phase.ratios).rows for phase in phases]
    inside = [[np.isin(best, rows["gamma"]) for rows in members] for best in _sets(curves, len(cells.rows))]
    possible = np.array([[each.any() for each in row] for row in inside])
    certain = np.array([[each.all() for each in row] for row in inside])
    refuted = not _has_path(possible)
    shown = bool(certain.any(axis=0).all()) and _has_path(
        [
            [
                is_possible and _is_near_best(curve, phase)
                for phase, is_possible in zip(phases, row, strict=True)
            ]
            for curve, row in zip(curves.values(), possible, strict=True)
        ]
    )
    theta = np.array(list(curves)) * math.sqrt(cells.rows["n"].iloc[0])  # σ is 1
    found = [f"{phase.name} {_extent(theta[at])}" for phase, at in zip(phases, certain.T, strict=True)]
    if (other := ~possible.any(axis=1)).any():
        found.append(f"another γ {_extent(theta[other])}")
    return Ruling(verdict(shown=shown, refuted=refuted), f"Significantly best: {'; '.join(found)}.")


def _sets(curves: dict[float, Rows], comparisons: int) -> list[np.ndarray]:
    return [contenders(curve, comparisons) for curve in curves.values()]


def _has_path(allowed: Sequence[Sequence[bool]] | np.ndarray) -> bool:
    """Whether the steps (rows) can go from the first phase (column) to the last, skipping none."""
    reached = np.array(allowed[0]) & (np.arange(len(allowed[0])) == 0)
    for step in allowed[1:]:
        reached = (reached | np.r_[False, reached[:-1]]) & step
    return bool(reached[-1])


def _is_near_best(curve: Rows, phase: Phase) -> bool:
    own = curve.where(phase.ratios)
    best, errors = own.lowest, critical(len(own.rows))
    margin = NEAR_SHARE * (curve.rows["value"][best] - curve.rows["best_risk"][best])
    gaps = (curve.gap(row, best) for row in curve.rows.index.difference(own.rows.index))
    return all(gap.value - errors * gap.se > -margin for gap in gaps)


def _extent(theta: np.ndarray) -> str:
    return f"at θ = {span(theta)}" if theta.size else "nowhere"
