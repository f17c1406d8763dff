"""A curve's optimum, and the ratios that are as good. The curves are flat, so a bare argmin misleads."""

from typing import Any

import numpy as np

TIED_ERRORS = 2
NEAR_SHARE = 0.05


def costs(kind: str, value: np.ndarray, groups: np.ndarray, level: Any) -> tuple[np.ndarray, np.ndarray]:
    """Cells' values, and their values in the groups, turned so that lower is better."""
    target = np.broadcast_to(level if kind == "coverage" else 0.0, value.shape)
    sign = np.full(value.shape, -1.0 if kind == "probability" else 1.0)
    if kind in ("bias", "coverage"):
        sign[value < target] = -1
    return sign * (value - target), sign[:, None] * (groups - target[:, None])


def ideal_cost(kind: str, best_risk: Any) -> Any:
    return {"risk": best_risk, "probability": -1.0, "value": np.nan}.get(kind, 0.0)


def is_trusted(count: np.ndarray, failed: np.ndarray) -> np.ndarray:
    """Where most replications failed, the survivors say little of the cell."""
    return (count >= failed) & (count > 0)


@np.errstate(all="ignore")
def paired_error(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The standard error of a − b, from the spread of their values in the groups (the last axis)."""
    differences = np.atleast_2d(a - b)
    groups = np.isfinite(differences).sum(axis=1)
    centred = differences - (np.nansum(differences, axis=1) / groups)[:, None]
    return np.sqrt(np.nansum(centred**2, axis=1) / (groups - 1) / groups)


def optimum_sets(
    cost: np.ndarray, groups: np.ndarray, floor: float, trusted: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Masks (best, tied, near) along one curve, on which lower is better and `floor` is ideal.

    Tied is within 2 paired standard errors of the best. Near is an excess over the floor within 5% of the
    best's. A value that is not trusted is in no set, so a curve without a trusted value has no optimum.
    """
    trusted = trusted & np.isfinite(cost)
    if not trusted.any():
        return trusted, trusted, trusted
    best = np.argmin(np.where(trusted, cost, np.inf))
    above = cost - cost[best]
    error = paired_error(groups, groups[best])
    tied = ~(above > TIED_ERRORS * error) & ~np.isinf(error)  # too few groups for an error exclude nothing
    near = above <= NEAR_SHARE * abs(cost[best] - floor)
    return np.arange(cost.size) == best, tied & trusted, near & trusted
