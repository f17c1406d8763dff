"""Solving for the weights and intercept that give a wanted prevalence, AUC or R²."""

import functools
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtri

from cvdist.errors import InputError
from cvdist.sources.inputs import RandomInputs

_NORMAL_POINTS = 8001
_SOBOL_POINTS = 1 << 16
_WIDEST_SCORE = 100.0  # its standard deviation, in log odds. Past it, y is all but a function of x.


class Score(NamedTuple):
    """The distribution of x′weights, as rising values and their probabilities."""

    values: np.ndarray
    probabilities: np.ndarray

    @property
    def deviation(self) -> float:
        mean = (self.probabilities * self.values).sum()
        return float(np.sqrt((self.probabilities * np.square(self.values - mean)).sum()))

    def prevalence(self, scale: float, intercept: float) -> float:
        """Return the share of events, where their log odds are intercept + scale·score."""
        return float((self.probabilities * expit(intercept + scale * self.values)).sum())

    def auc(self, scale: float, intercept: float) -> float:
        """Return the probability that an event's score is above a non-event's. A tie counts half."""
        events = self.probabilities * expit(intercept + scale * self.values)
        others = self.probabilities * expit(-intercept - scale * self.values)
        below = np.cumsum(others) - others / 2
        return float((events * below).sum() / (events.sum() * others.sum()))

    def intercept_for(self, scale: float, prevalence: float) -> float:
        lowest = logit(prevalence) - scale * self.values[-1] - 1
        highest = logit(prevalence) - scale * self.values[0] + 1
        return float(brentq(lambda each: self.prevalence(scale, each) - prevalence, lowest, highest))


class Logit(NamedTuple):
    """A logistic model, with the prevalence and AUC that it has."""

    scale: float  # of the given weights
    intercept: float
    prevalence: float
    auc: float


@functools.lru_cache(maxsize=256)
def solve_logit(
    inputs: RandomInputs,
    weights: tuple[float, ...],
    intercept: float,
    prevalence: float | None,
    auc: float | None,
) -> Logit:
    """Scale the weights to give `auc`, and move the intercept to give `prevalence`, where those are set."""
    score = score_of(inputs, np.array(weights))

    def intercept_at(scale: float) -> float:
        return intercept if prevalence is None else score.intercept_for(scale, prevalence)

    def auc_at(scale: float) -> float:
        return score.auc(scale, intercept_at(scale))

    scale = 1.0
    if auc == 0.5:
        scale = 0.0
    elif auc is not None:
        if not any(weights):
            raise InputError(f"auc = {auc:g} cannot be reached: with no weight on any input, it is 0.5.")
        largest = _WIDEST_SCORE / score.deviation
        highest = np.floor(auc_at(largest) * 1e4) / 1e4
        if not 0.5 < auc <= highest:
            raise InputError(
                f"auc = {auc:g} cannot be reached. With these inputs, it can be from 0.5 to {highest:g}."
            )
        scale = brentq(lambda each: auc_at(each) - auc, 0, largest)
    solved = intercept_at(scale)
    share = prevalence or score.prevalence(scale, solved)
    if not 1e-9 < share < 1 - 1e-9:
        raise InputError(f"the prevalence would be {share:.3g}, so all rows would be of one class.")
    return Logit(scale, solved, share, auc or score.auc(scale, solved))


def scale_for_r2(inputs: RandomInputs, weights: np.ndarray, sigma: float, r2: float) -> float:
    """Return the factor on the weights at which the inputs explain the share `r2` of the variance."""
    if not 0 <= r2 < 1:
        raise InputError(f"r2 = {r2:g} cannot be reached. It can be from 0 to just below 1.")
    if not r2:
        return 0.0
    if not weights.any():
        raise InputError(f"r2 = {r2:g} cannot be reached: with no weight on any input, it is 0.")
    return float(sigma * np.sqrt(r2 / (1 - r2)) / score_of(inputs, weights).deviation)


def score_of(inputs: RandomInputs, weights: np.ndarray) -> Score:
    if any(weights[j] for j, _ in inputs.binary):
        values, counts = np.unique(_mixed_scores(inputs, weights), return_counts=True)
        return Score(values, counts / counts.sum())
    deviation = np.sqrt(np.square(inputs.whiten(weights)).sum())
    standard = np.linspace(-10, 10, _NORMAL_POINTS)
    density = np.exp(-standard * standard / 2)
    return Score(deviation * standard, density / density.sum())


def _mixed_scores(inputs: RandomInputs, weights: np.ndarray) -> np.ndarray:
    """Return the score at evenly spread points, where some of its inputs are 0 or 1.

    The points need a coordinate for each of those, and one for the sum over all the normal inputs.
    """
    from scipy.stats import qmc

    binary = {j: share for j, share in inputs.binary if weights[j]}
    of_normals = np.where(np.isin(np.arange(inputs.count), list(binary)), 0.0, weights)
    parts = np.eye(inputs.count)[list(binary)]  # (coordinate, input)
    if of_normals.any():
        parts = np.vstack((parts, of_normals))
    root = np.linalg.cholesky(parts @ inputs.covariance() @ parts.T)
    uniforms = qmc.Sobol(len(parts), scramble=False).random(_SOBOL_POINTS) + 0.5 / _SOBOL_POINTS
    points = ndtri(uniforms) @ root.T  # (point, coordinate)
    scores = points[:, -1].copy() if of_normals.any() else np.zeros(_SOBOL_POINTS)
    for k, (j, share) in enumerate(binary.items()):
        scores += weights[j] * (points[:, k] > ndtri(1 - share))
    return scores
