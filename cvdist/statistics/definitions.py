"""Every statistic, as one entry: its sums, value and error. Its words are in `cvdist.words`."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from cvdist.errors import InputError, unknown
from cvdist.kernels import moments as m
from cvdist.metrics.registry import METRICS
from cvdist.models.records import SEPARATED
from cvdist.statistics import correlation, formulas, limits, noise, rejections
from cvdist.statistics.distributions import FORMS, OUTPUTS, Share, distribution_of
from cvdist.statistics.limits import Limit
from cvdist.statistics.moments import Moments, Values
from cvdist.statistics.noise import Outputs

# What is best: what is best for the metric ("risk"), the lowest ("mse", whose ideal is 0; "value", unknown),
# the highest ("probability"), the nearest to 0 ("bias"), or the nearest to the intervals' level ("coverage").
Direction = Literal["risk", "mse", "value", "probability", "bias", "coverage"]


class Statistic(NamedTuple):
    """One statistic. It has a `compute` from a cell's sums, or is the mean of a `term` of some outputs."""

    kind: Direction
    compute: Callable[[Moments], Values] | None = None
    term: Callable[[Outputs], np.ndarray] | None = None
    needs: tuple[str, ...] = ()  # the outputs, of those that only some cells have
    is_share: bool = False
    limits: Callable[[Moments], Iterator[Limit]] | None = None  # where it has no right value
    by_group: Callable[[Moments], np.ndarray] | None = None  # for paired errors; by default its own values
    of: str = "estimate"  # the output without which it has no value


def _mean(feature: int) -> Callable[[Moments], Values]:
    return lambda cells: cells.mean(feature)


def _of_interval(
    kind: Direction,
    event: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray],
    truth: str = "risk_refit",
) -> Statistic:
    """Define the share of replications with an event of the interval's two ends and a truth."""

    def term(outputs: Outputs) -> np.ndarray:
        happened = event(outputs["lower"], outputs["upper"], outputs[truth])
        return np.where(np.isfinite(outputs["lower"]), happened, np.nan)

    limit = limits.of_coverage if truth == "risk_refit" else limits.of_coverage_risk
    return Statistic(kind, term=term, needs=("lower", "upper"), is_share=True, limits=limit)


def _holds(lower: np.ndarray, upper: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return (lower <= truth) & (truth <= upper)


STATISTICS = {
    "estimate": Statistic("risk", _mean(m.ESTIMATE)),
    "risk": Statistic("risk", _mean(m.RISK), of="risk"),
    "risk_refit": Statistic("risk", _mean(m.RISK_REFIT), of="risk_refit"),
    "mse": Statistic("mse", formulas.mse),
    "mse_variance": Statistic("mse", formulas.mse_variance, limits=limits.of_mse_variance),
    "mse_bias": Statistic("mse", formulas.mse_bias, limits=limits.of_holdout_term),
    "mse_cross": Statistic("mse", formulas.mse_cross, limits=limits.of_holdout_term),
    "mse_refit": Statistic("mse", formulas.mse_refit, limits=limits.of_mse_refit),
    "p_correct": Statistic(
        "probability",
        lambda cells: cells.selected(cells.true_index, cells.true_index),
        of="selected",
        is_share=True,
    ),
    "p_not_over": Statistic(
        "probability", lambda cells: cells.selected(0, cells.true_index), of="selected", is_share=True
    ),
    "bias": Statistic("bias", formulas.bias),
    "sd": Statistic("mse", formulas.deviation, limits=limits.of_sd),
    "correlation": Statistic(
        "probability",
        correlation.correlation,
        limits=limits.of_correlation,
        by_group=correlation.pseudovalues,
    ),
    "coverage": _of_interval("coverage", _holds),
    "coverage_risk": _of_interval("coverage", _holds, truth="risk"),
    "miss_above": _of_interval("mse", lambda lower, upper, truth: truth > upper),
    "miss_below": _of_interval("mse", lambda lower, upper, truth: truth < lower),
    "width": Statistic(
        "mse", term=lambda outputs: outputs["upper"] - outputs["lower"], needs=("lower", "upper")
    ),
    "rmse": Statistic("mse", formulas.rmse, limits=limits.of_rmse, by_group=formulas.rmse_by_group),
    "rejects": Statistic("value", rejections.rejects, is_share=True),
    "rejects_wrong": Statistic(
        "mse",
        rejections.rejects_wrong,
        is_share=True,
        limits=rejections.limits_of_wrong,
        by_group=rejections.rejects_wrong_by_group,
    ),
}
# A model may record a value under one of these names, which then means that value.
YIELDING = ("rmse", "rejects", "rejects_wrong")


def statistic_names(candidates: int, records: Iterable[str] = ()) -> list[str]:
    """Name the statistics, in the order of a summary's columns."""
    names = list(STATISTICS)
    at = names.index("p_not_over") + 1
    selections = [f"p_selected_{index}" for index in range(candidates)]
    return list(dict.fromkeys([*names[:at], *selections, *names[at:], *records]))


def check_name(name: str, candidates: int, records: Collection[str]) -> None:
    """Raise InputError unless the name is that of a statistic."""
    distribution = distribution_of(name)
    outputs = [*OUTPUTS, *records]
    names = statistic_names(candidates, records)
    subject = distribution.of if distribution else name
    if subject.lower() in METRICS and subject not in (*names, *outputs):
        raise InputError(
            f"{subject!r} is a metric, and no statistic. Its true value is risk_refit and its estimate is "
            f'estimate, as in "median(risk_refit)". The study lists it in metrics.'
        )
    if distribution and distribution.of not in outputs:
        raise InputError(f"{name}: {unknown('value', distribution.of, outputs)}")
    if not distribution and name not in names:
        raise InputError(f"{unknown('statistic', name, names)} A distribution is written as in {FORMS}.")


def statistic(name: str, stored: Collection[str] = ()) -> Statistic:
    """Look up a statistic. An unknown name is taken for that of a value which the model records.

    `stored` names a series' outputs or terms, among which are its recorded values.
    """
    if name in STATISTICS and not (name in YIELDING and name in stored):
        return STATISTICS[name]
    distribution = distribution_of(name)
    if isinstance(distribution, Share):
        return Statistic("probability", is_share=True, of=distribution.of)
    if distribution:
        return Statistic("risk" if distribution.of in OUTPUTS else "value", of=distribution.of)
    match = re.fullmatch(r"p_selected_(\d+)", name)
    if match:
        index = int(match[1])
        return Statistic(
            "probability",
            lambda cells: cells.selected(index, index),
            of="selected",
            is_share=True,
        )
    return Statistic("value", term=lambda outputs: outputs[name], needs=(name,), of=name)


def values_of(name: str, cells: Moments) -> Values:
    """Compute a statistic by its formula, whatever its limits."""
    found = statistic(name, cells.terms)
    if found.compute:
        return found.compute(cells)
    if name == SEPARATED:  # a user's model may record anything under this name
        return cells.share_or_mean(name)
    return cells.share(name) if found.is_share else cells.term(name)


def terms_of(outputs: Iterable[str], records: Sequence[str]) -> tuple[str, ...]:
    """Name the further terms that a series with these outputs sums."""
    kept = set(outputs)
    names = [name for name, each in STATISTICS.items() if each.term and kept.issuperset(each.needs)]
    own = kept.difference(records)
    return (*names, *records, *noise.terms_of(own), *rejections.terms_of(own))


def term_values(name: str, outputs: Outputs, best_risk: float = np.nan) -> np.ndarray:
    """Give each replication's value of a further term. It is NaN where an output that it needs is lacking."""
    derived = noise.derived_values(name, outputs, best_risk)
    if derived is None:
        derived = rejections.derived_values(name, outputs)
    if derived is not None:
        return derived
    found = statistic(name, outputs)
    if found.term is None or not outputs.keys() >= set(found.needs):
        return np.full(outputs["estimate"].shape, np.nan)
    return np.asarray(found.term(outputs), np.float64)


def why_empty(name: str) -> str:
    """Say why a model or a scheme may not have a statistic at all, with the remedy."""
    found = statistic(name)
    if "lower" in found.needs:
        return (
            f"there is no {name} without an interval. Add one, as in "
            f'{{ scheme = "kfold", interval = "rows" }}.'
        )
    if name.startswith("rejects"):
        return f'there is no {name} without a test. Add compare = true, and test = "corrected" to a scheme.'
    if not found.compute:
        return f"there is no {name}, because no fit has a value for it, or the store was made without it."
    if name == "correlation":
        return "there is no correlation, because the estimate or the true error is always the same."
    needs = "best_risk" if found.kind == "mse" else "such candidate"
    return f"there is no {name}, because the model has no {needs}. Try mse_refit or risk_refit."
