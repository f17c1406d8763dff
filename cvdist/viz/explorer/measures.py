"""What one replication adds to a statistic."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from cvdist import words
from cvdist.statistics import definitions
from cvdist.statistics.distributions import Share, distribution_of

Outputs = Mapping[str, np.ndarray]  # each by replication
PerReplication = Callable[[Outputs], np.ndarray]


class Measure(NamedTuple):
    """A value of each replication. The worst is the farthest from `centre`, or else from the mean."""

    label: str
    of: PerReplication
    centre: float = math.nan
    is_of_metric: bool = False  # whether it can be set beside the best possible value


class Term(NamedTuple):
    """A statistic as a power of the mean of a term."""

    of: PerReplication
    power: float = 1


def measure_of(statistic: str, metric: str, ideal: float, best_risk: float, is_holdout: bool) -> Measure:
    """Choose what to show of a statistic's replications. `ideal` is the metric's."""

    def stored(output: str, centre: float = math.nan) -> Measure:
        label = words.statistic(output, metric).label
        return Measure(
            label, lambda values: values[output], centre, output in ("estimate", "risk", "risk_refit")
        )

    def less(label: str, first: str, second: str, centre: float) -> Measure:
        return Measure(label, lambda values: values[first] - values[second], centre)

    distribution = distribution_of(statistic)
    name = distribution.of if distribution else statistic
    if name in ("estimate", "mse", "mse_cross"):
        return stored("estimate", best_risk)
    if name in ("mse_refit", "rmse", "bias", "correlation"):
        return less(f"Estimate − true {metric}", "estimate", "risk_refit", 0)
    if name == "mse_variance" and is_holdout:
        return less(f"Estimate − true {metric} of the fit", "estimate", "risk", 0)
    if name in ("rejects", "rejects_wrong"):
        return Measure("p-value", lambda values: values["p_value"], math.inf)
    if name in ("sd", "mse_variance"):
        return stored("estimate")
    if name in ("risk", "mse_bias"):
        return stored("risk", ideal)
    if name == "risk_refit" or definitions.statistic(name).of == "selected":
        return stored("risk_refit", ideal)
    of_intervals = {
        "coverage": _outside("risk_refit"),
        "coverage_risk": _outside("risk"),
        "miss_above": less("Truth − upper bound", "risk_refit", "upper", -math.inf),
        "miss_below": less("Lower bound − truth", "lower", "risk_refit", -math.inf),
        "width": less("Width of the interval", "upper", "lower", -math.inf),
    }
    return of_intervals.get(name) or stored(name)


def _outside(truth: str) -> Measure:
    def distance(values: Outputs) -> np.ndarray:
        return np.fmax(values["lower"] - values[truth], values[truth] - values["upper"])

    return Measure("Distance outside", distance, -math.inf)


def term_of(statistic: str, best_risk: float) -> Term | None:
    """Give a statistic's term, or None if it is no mean, as a median or a correlation is not."""

    def squared_miss(values: Outputs) -> np.ndarray:
        return (values["estimate"] - values["risk_refit"]) ** 2

    known = {
        "bias": Term(lambda values: values["estimate"] - values["risk_refit"]),
        "mse": Term(lambda values: (values["estimate"] - best_risk) ** 2),
        "mse_refit": Term(squared_miss),
        "rmse": Term(squared_miss, 0.5),
    }
    if statistic in known:
        return known[statistic]
    if statistic in ("estimate", "risk", "risk_refit"):
        return Term(lambda values: values[statistic])
    if statistic == "rejects":
        return Term(lambda values: np.abs(values["rejection"]))
    share = distribution_of(statistic)
    if isinstance(share, Share):
        return Term(lambda values: _is_within(values[share.of], share.low, share.high))
    if definitions.statistic(statistic).term:
        return Term(lambda values: definitions.term_values(statistic, values))
    return None


def _is_within(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.where(np.isnan(values), np.nan, (low <= values) & (values <= high))
