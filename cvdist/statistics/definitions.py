"""Every statistic, as one entry: its sums, its value and error, and its words."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from cvdist.kernels import moments as m
from cvdist.simulation.outcomes import RISK_VARIANCE
from cvdist.statistics import formulas
from cvdist.statistics.moments import Moments, Values

Outputs = Mapping[str, np.ndarray]

# What is best: the lowest ("risk", whose ideal is G*; "mse", 0; "value", unknown), the highest
# ("probability"), the nearest to 0 ("bias"), or the nearest to the experiment's level ("coverage").
Direction = Literal["risk", "mse", "value", "probability", "bias", "coverage"]


class Statistic(NamedTuple):
    """It has a `compute` from the sums that every cell has, or is the mean of a `term` of some outputs."""

    kind: Direction
    label: str
    meaning: str
    compute: Callable[[Moments], Values] | None = None
    term: Callable[[Outputs], np.ndarray] | None = None
    needs: tuple[str, ...] = ()  # the outputs, of those that only some cells have
    is_share: bool = False
    blurred: bool = False  # whether the sampling error of an estimated risk_refit changes it


def _mean(feature: int) -> Callable[[Moments], Values]:
    return lambda cells: cells.mean(feature)


def _of_interval(kind: Direction, label: str, meaning: str, event: Callable[..., np.ndarray]) -> Statistic:
    def term(outputs: Outputs) -> np.ndarray:
        return event(outputs["lower"], outputs["upper"], outputs) + 0 * outputs["lower"]

    return Statistic(kind, label, meaning, term=term, needs=("lower", "upper"), is_share=True, blurred=True)


STATISTICS = {
    "estimate": Statistic(
        "risk",
        "Cross-validation estimate",
        "The mean error that cross-validation reports for the selected model. Selection flatters it, so its "
        "lowest value need not mark the best split.",
        _mean(m.ESTIMATE),
    ),
    "risk": Statistic(
        "risk",
        "True error of the fits",
        "The generalization error of the selected model as fitted on the design sets. Lower is better.",
        _mean(m.RISK),
    ),
    "risk_refit": Statistic(
        "risk",
        "True error after refitting",
        "The generalization error of the selected model once it is fitted again on all N rows, as one would "
        "ship it. Lower is better.",
        _mean(m.RISK_REFIT),
    ),
    "mse": Statistic(
        "mse",
        "MSE of the estimate",
        "The mean squared distance of the cross-validation estimate from G*, the lowest error that any "
        "candidate can reach. Lower is better.",
        _mean(m.ERROR),
    ),
    "mse_variance": Statistic(
        "mse",
        "Variance term of the MSE",
        "The part of the MSE that is noise in the estimate.",
        formulas.mse_variance,
    ),
    "mse_bias": Statistic(
        "mse",
        "Bias term of the MSE",
        "The part of the MSE that comes from fitting on too few rows to reach G*.",
        formulas.mse_bias,
    ),
    "mse_cross": Statistic(
        "mse", "Cross term of the MSE", "The MSE less its variance and bias terms.", formulas.mse_cross
    ),
    "mse_refit": Statistic(
        "mse",
        "MSE against the refitted model",
        "The mean squared distance of the estimate from the true error of the model fitted on all N rows. "
        "Lower is better.",
        _mean(m.REFIT_ERROR),
        blurred=True,
    ),
    "p_correct": Statistic(
        "probability",
        "Chance of selecting the true model",
        "How often the true candidate is selected. Higher is better.",
        lambda cells: cells.selected(cells.true_index, cells.true_index),
        is_share=True,
    ),
    "p_not_over": Statistic(
        "probability",
        "Chance of not over-selecting",
        "How often the selected candidate is the true one or a simpler one. Higher is better.",
        lambda cells: cells.selected(0, cells.true_index),
        is_share=True,
    ),
    "bias": Statistic(
        "bias",
        "Bias of the estimate",
        "The estimate less the true error of the model fitted on all N rows, on average. Below 0, it "
        "flatters.",
        formulas.bias,
    ),
    "sd": Statistic(
        "mse",
        "Spread of the estimate",
        "The standard deviation of the estimate from one data set to the next. Lower is better.",
        formulas.deviation,
    ),
    "correlation": Statistic(
        "probability",
        "Correlation with the true error",
        "How far the estimate follows the true error of the model fitted on the same data. Higher is better.",
        formulas.correlation,
        blurred=True,
    ),
    "coverage": _of_interval(
        "coverage",
        "Coverage",
        "How often the interval holds the true error of the model fitted on all N rows. It should be the "
        "level.",
        lambda lower, upper, of: (lower <= of["risk_refit"]) & (of["risk_refit"] <= upper),
    ),
    "coverage_risk": _of_interval(
        "coverage",
        "Coverage of the fits' error",
        "How often the interval holds the true error of the fits to the design sets. It should be the level.",
        lambda lower, upper, of: (lower <= of["risk"]) & (of["risk"] <= upper),
    ),
    "miss_above": _of_interval(
        "mse",
        "Truth above the interval",
        "How often the true error of the refitted model is above the interval, which then flatters it.",
        lambda lower, upper, of: of["risk_refit"] > upper,
    ),
    "miss_below": _of_interval(
        "mse",
        "Truth below the interval",
        "How often the true error of the refitted model is below the interval.",
        lambda lower, upper, of: of["risk_refit"] < lower,
    ),
    "width": Statistic(
        "mse",
        "Width of the interval",
        "The mean distance between its ends. Shorter is better only at the same coverage.",
        term=lambda outputs: outputs["upper"] - outputs["lower"],
        needs=("lower", "upper"),
    ),
}


def statistic_names(candidates: int, records: Iterable[str] = ()) -> list[str]:
    """In the order of a summary's columns."""
    names, at = list(STATISTICS), list(STATISTICS).index("p_not_over") + 1
    return [*names[:at], *(f"p_selected_{index}" for index in range(candidates)), *names[at:], *records]


def statistic(name: str) -> Statistic:
    """Any other name is that of a value which the model records."""
    if match := re.fullmatch(r"p_selected_(\d+)", name):
        index, what = int(match[1]), f"candidate {match[1]}"
        words = f"Chance of selecting {what}", f"How often {what} is selected."
        return Statistic("probability", *words, lambda cells: cells.selected(index, index), is_share=True)
    meaning = f"The mean of {name}, which the model records of the selected candidate's fit to all N rows."
    return STATISTICS.get(name) or Statistic("value", name, meaning, term=lambda of: of[name], needs=(name,))


def values_of(name: str, cells: Moments) -> Values:
    found = statistic(name)
    return (
        found.compute(cells) if found.compute else cells.share(name) if found.is_share else cells.term(name)
    )


def terms_of(outputs: Iterable[str], records: Sequence[str], measures_risk: bool) -> tuple[str, ...]:
    """The further terms that a series with these outputs sums."""
    kept = set(outputs)
    names = (name for name, each in STATISTICS.items() if each.term and kept.issuperset(each.needs))
    return (*names, *records, *[RISK_VARIANCE] * measures_risk)


def term_values(name: str, outputs: Outputs) -> np.ndarray:
    """NaN where the cells lack what it needs."""
    found = statistic(name)
    if found.term is None or not outputs.keys() >= set(found.needs):
        return np.full(outputs["estimate"].shape, np.nan)
    return np.asarray(found.term(outputs), np.float64)


def why_empty(name: str) -> str:
    """Why cells with replications can lack a statistic, with the remedy."""
    found = statistic(name)
    if "lower" in found.needs:
        return (
            f"there is no {name} without an interval. Add one, as in "
            f'{{ scheme = "kfold", interval = "rows" }}.'
        )
    if found.term:
        return f"there is no {name}, because the model does not record it or the store was made without it."
    if name == "correlation":
        return "there is no correlation, because the estimate or the true error is always the same."
    needs = "best_risk" if found.kind == "mse" else "such candidate"
    return f"there is no {name}, because the model has no {needs}. Try mse_refit or risk_refit."
