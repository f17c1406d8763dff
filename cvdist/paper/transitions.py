"""Claims that the best ratio passes through certain phases, in order, as w0 grows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cvdist.paper.cells import Rows
from cvdist.paper.verdicts import Ruling, contenders, critical, span, verdict
from cvdist.statistics.optimum import NEAR_SHARE


class Phase(NamedTuple):
    """A set of ratios among which the best may lie."""

    name: str
    ratios: str  # a condition on the cells


LARGEST = Phase("the largest γ", "gamma * n > n - 1.001")
HALF = Phase("γ = ½", "gamma == 0.5")
LOO = Phase("leave-one-out", "gamma * n < 1.001")
SMALL = Phase("a γ below ⅓", "gamma < 1 / 3")
LARGER = Phase("a larger γ", "gamma >= 1 / 3 and gamma * n < n - 1.001")


def passes_through(phases: Sequence[Phase], cells: Rows) -> Ruling:
    """Judge whether the best ratio passes through the phases in order.

    That is refuted where the confidence sets leave no way through them. It is shown where each phase holds a
    whole confidence set at some w0, and there is a way on which no other ratio is better by 5% of the excess.
    """
    curves = dict(cells.by("w0"))
    ratios = [cells.where(phase.ratios).rows["gamma"] for phase in phases]
    # All three have the axes (w0, phase).
    possible = np.zeros((len(curves), len(phases)), bool)
    certain = np.zeros_like(possible)
    near_best = np.zeros_like(possible)
    for i, curve in enumerate(curves.values()):
        best = contenders(curve, len(cells.rows))
        for j, own in enumerate(ratios):
            inside = np.isin(best, own)
            possible[i, j] = inside.any()
            certain[i, j] = inside.all()
    if certain.any(axis=0).all():
        in_order = list(curves.values())
        for i, j in np.argwhere(possible):
            near_best[i, j] = _is_near_best(in_order[i], phases[j])

    theta = np.array(list(curves)) * math.sqrt(cells.rows["n"].iloc[0])  # σ is 1
    found = [f"{phase.name} {_extent(theta[at])}" for phase, at in zip(phases, certain.T, strict=True)]
    in_no_phase = ~possible.any(axis=1)
    if in_no_phase.any():
        found.append(f"another γ {_extent(theta[in_no_phase])}")
    return Ruling(
        verdict(shown=_has_path(near_best), refuted=not _has_path(possible)),
        f"Significantly best: {'; '.join(found)}.",
    )


def _has_path(allowed: np.ndarray) -> bool:
    """Whether the steps (rows) can go from the first phase (column) to the last, skipping none."""
    reached = allowed[0] & (np.arange(allowed.shape[1]) == 0)
    for step in allowed[1:]:
        reached = (reached | np.r_[False, reached[:-1]]) & step
    return bool(reached[-1])


def _is_near_best(curve: Rows, phase: Phase) -> bool:
    own = curve.where(phase.ratios)
    best = own.lowest
    errors = critical(len(own.rows))
    margin = NEAR_SHARE * (curve.rows["value"][best] - curve.rows["best_risk"][best])
    gaps = (curve.gap(row, best) for row in curve.rows.index.difference(own.rows.index))
    return all(gap.value - errors * gap.se > -margin for gap in gaps)


def _extent(theta: np.ndarray) -> str:
    return f"at θ = {span(theta)}" if theta.size else "nowhere"
