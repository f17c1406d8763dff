"""LogisticRegression, with any penalty or none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvdist.kernels.learners.algebra import RUN, SPARE
from cvdist.kernels.learners.logistic import fill_logistic
from cvdist.kernels.learners.newton import VECTORS
from cvdist.kernels.learners.vectors import WIDTH, blocks, zeros
from cvdist.learners.compiled.arguments import NotCompiled, read_arguments
from cvdist.learners.compiled.base import Affine, Twin, declined
from cvdist.learners.compiled.large_logistic import LargeLogistic, suits
from cvdist.learners.compiled.sets import WIDEST, Sets, indices
from cvdist.learners.expressions import Estimator

_MOST_VALUES = 1 << 19  # of rows × weights. Past it, L-BFGS is as quick as Newton's method.
_MOST_PRODUCTS = 1 << 24  # the same, of rows × weights²
_SMOOTH_SOLVERS = ["lbfgs", "newton-cg", "newton-cholesky", "sag"]  # which take no penalty on Σ|w|
_OTHER_SOLVERS = ["auto", "liblinear", "saga", "newton-cd", "newton-cd-gram"]
_FIRST_ROWS = (24, 128)  # whose curvature is mostly enough to show that a fit is not flat
_SLACK = 0.05  # by which share of the weights scikit-learn must not be able to stop short


@dataclass(frozen=True)
class Logistic:
    """A setting is the penalties on Σ|w| and on ½Σw², beside the summed loss."""

    scaled: bool
    balanced: bool
    constant: float  # the input whose weight gives the intercept
    liblinear: bool  # which penalizes that weight too, and takes only two classes
    tol: float  # the slope of the mean loss at which scikit-learn stops

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[tuple[float, float]]) -> Affine:
        penalties = np.array(settings, float)
        fits = declined(sets, len(settings), 1 if len(classes) == 2 else len(classes))
        is_smooth = penalties[:, 0] == 0
        is_plain = len(classes) == 2 and self.constant and not self.liblinear
        if is_plain and is_smooth.any() and suits(sets.data.shape[1], sets.p + 1):
            large = LargeLogistic(self.scaled, self.balanced)
            fits.weights[:, is_smooth, 0] = large.fit(sets, classes[1], penalties[is_smooth, 1])
        unsure = fits.unsure()
        left = np.flatnonzero(unsure.any(axis=1))
        if len(left):
            found = self._fit_each_anew(sets.only(left), classes, penalties)
            fits.weights[unsure] = found[unsure[left]]
        fits.weights[self._is_flat(sets, fits.weights, penalties[:, 1])] = np.nan
        return fits

    def _fit_each_anew(self, sets: Sets, classes: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """Return weights by (set, candidate, output), from Newton's method with each set's own curvature."""
        n = sets.data.shape[1]
        width = sets.p + 1
        outputs = 1 if len(classes) == 2 else len(classes)
        size = outputs * width
        is_slower = n * size > _MOST_VALUES or (n * size**2 > _MOST_PRODUCTS and not penalties[:, 0].any())
        if size > WIDEST or is_slower or (self.liblinear and outputs > 1):
            return declined(sets, len(penalties), outputs).weights
        order = np.argsort(-penalties.sum(axis=1), kind="stable")  # each fit starts from a simpler one
        memory = (
            zeros(1, min(n, sets.rows.shape[1]) + 1, blocks(width + SPARE) * WIDTH + 1),
            zeros(3, max(VECTORS, RUN), max(size + len(classes) + SPARE, RUN)),
            zeros(1, outputs * (outputs + 1) // 2 * (width + SPARE), width + SPARE),
            zeros(1, 2 * size + 3 * SPARE, size + SPARE),
        )
        options = (self.scaled, self.balanced, self.constant, bool(self.constant) and not self.liblinear)
        weights = np.empty((blocks(sets.size) * WIDTH, len(order), outputs, width))
        training = (sets.data, classes, sets.owners, sets.rows)
        fill_logistic(*training, options, penalties[order], memory, sets.lists(), weights)
        return weights[: sets.size, np.argsort(order)]

    def _is_flat(self, sets: Sets, weights: np.ndarray, ridges: np.ndarray) -> np.ndarray:
        """Tell, by (set, candidate), where scikit-learn may stop far short of the optimum.

        It stops once no slope of the mean loss is above `tol`. On separable classes with a slight penalty,
        or on tiny inputs, that holds already for weights that are well below the optimum's.
        """
        slopes = weights[..., :-1]
        if self.scaled:
            first = sets.owners.min()
            deviations = sets.data[first : sets.owners.max() + 1, :, : sets.p].std(axis=1)
            slopes = slopes * deviations[sets.owners - first][:, None, None]
        length = np.abs(slopes).sum(axis=(2, 3))
        # Shrinking the weights by _SLACK gives the loss a slope of about _SLACK·w′Hw/Σ|w|.
        needed = self.tol * sets.lengths[:, None] * length / _SLACK
        curvature = ridges * np.square(slopes).sum(axis=(2, 3))
        is_flat = curvature < needed
        longest = sets.rows.shape[1]
        for rows in [*(few for few in _FIRST_ROWS if 2 * few < longest), longest]:
            if is_flat.any():
                some = np.flatnonzero(is_flat.any(axis=1))
                at = np.ix_(some, np.flatnonzero(is_flat.any(axis=0)))
                first_rows = sets._replace(owners=sets.owners[some], rows=indices(sets.rows[some, :rows]))
                is_flat[at] &= curvature[at] + _curvature_of_loss(first_rows, weights[at]) < needed[at]
        return is_flat


def _curvature_of_loss(sets: Sets, weights: np.ndarray) -> np.ndarray:
    """Return w′Hw of the summed loss: over the rows, the variance of the score under the fitted classes."""
    scores = sets.linear(weights)  # (set, candidate, output, row)
    if weights.shape[2] == 1:
        odds = np.exp(-np.abs(scores[:, :, 0]))
        variances = odds * np.square(scores[:, :, 0] / (1 + odds))
    else:
        odds = np.exp(scores - scores.max(axis=2, keepdims=True))
        probabilities = odds / odds.sum(axis=2, keepdims=True)
        centred = scores - (probabilities * scores).sum(axis=2, keepdims=True)
        variances = (probabilities * centred**2).sum(axis=2)
    return variances.sum(axis=-1, where=(sets.rows >= 0)[:, None])


def read_logistic(estimator: Estimator, scaled: bool) -> Twin:
    """Read any release's arguments: `penalty` gave way to `l1_ratio` in 1.8, and `C` to `alpha` in 1.10."""
    free = (
        "penalty C alpha l1_ratio tol fit_intercept intercept_scaling random_state max_iter warm_start n_jobs"
    )
    fixed: dict[str, list[object]] = {
        "solver": [*_SMOOTH_SOLVERS, *_OTHER_SOLVERS],
        "class_weight": [None, "balanced"],
        "dual": [False],
        "verbose": [0],
        "multi_class": ["auto"],
    }
    arguments = read_arguments(estimator, free, fixed)
    strength = _strength(arguments)
    l1_ratio = _l1_ratio(arguments) if strength else 0.0
    solver = arguments["solver"]
    liblinear = solver == "liblinear"
    if (l1_ratio and solver in _SMOOTH_SOLVERS) or (liblinear and not (strength and l1_ratio in (0, 1))):
        raise NotCompiled(f"the solver {solver} does not take this penalty")
    constant = float(arguments.get("intercept_scaling", 1) if liblinear else 1) * arguments["fit_intercept"]
    kernel = Logistic(scaled, arguments["class_weight"] == "balanced", constant, liblinear, arguments["tol"])
    return Twin(kernel, (strength * l1_ratio, strength * (1 - l1_ratio)))


def is_unpenalized(estimator: Estimator) -> bool:
    """Tell whether a LogisticRegression maximizes the plain likelihood."""
    try:
        return read_logistic(estimator, scaled=False).setting == (0, 0)
    except NotCompiled:
        return False


def _strength(arguments: Mapping[str, Any]) -> float:
    if arguments.get("penalty", "set") is None:
        return 0.0
    if "C" not in arguments:
        return float(arguments["alpha"])
    if arguments.get("alpha", 1.0) != 1.0:
        raise NotCompiled("both C and alpha are set")
    return 1 / float(arguments["C"])


def _l1_ratio(arguments: Mapping[str, Any]) -> float:
    penalty = arguments.get("penalty")
    if penalty in ("l1", "l2"):
        return float(penalty == "l1")
    if penalty == "elasticnet":
        return float(arguments["l1_ratio"])
    return float(arguments["l1_ratio"] or 0)
