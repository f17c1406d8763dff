"""LogisticRegression, with any penalty or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvdist.kernels.learners.algebra import RUN, SPARE
from cvdist.kernels.learners.logistic import fill_logistic
from cvdist.kernels.learners.newton import VECTORS
from cvdist.kernels.learners.vectors import WIDTH, blocks, zeros
from cvdist.models.learners.learner import Affine, declined, is_usual
from cvdist.models.learners.sets import WIDEST, Sets

_MOST_VALUES = 1 << 19  # of rows × weights. Past it, L-BFGS is as quick as Newton's method.


@dataclass(frozen=True)
class Logistic:
    """A setting is the penalties on Σ|w| and on ½Σw², beside the summed loss."""

    scaled: bool
    balanced: bool
    constant: float  # the input whose weight gives the intercept
    liblinear: bool  # which penalizes that weight too, and takes only two classes

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[tuple[float, float]]) -> Affine:
        n, q, outputs = sets.data.shape[1], sets.p + 1, 1 if len(classes) == 2 else len(classes)
        size = outputs * q
        if size > WIDEST or n * size > _MOST_VALUES or (self.liblinear and outputs > 1):
            return declined(sets, len(settings), outputs)
        penalties = np.array(settings, float)
        order = np.argsort(-penalties.sum(axis=1), kind="stable")  # each fit starts from a simpler one
        memory = (
            zeros(1, min(n, sets.rows.shape[1]) + 1, blocks(q + SPARE) * WIDTH + 1),
            zeros(3, max(VECTORS, RUN), max(size + len(classes) + SPARE, RUN)),
            zeros(1, outputs * (outputs + 1) // 2 * (q + SPARE), q + SPARE),
            zeros(1, 2 * size + 3 * SPARE, size + SPARE),
        )
        options = self.scaled, self.balanced, self.constant, bool(self.constant) and not self.liblinear
        weights = np.empty((blocks(sets.size) * WIDTH, len(order), outputs, q))
        fill_logistic(
            sets.data,
            classes,
            sets.owners,
            sets.rows,
            options,
            penalties[order],
            memory,
            sets.lists(),
            weights,
        )
        return Affine(weights[: sets.size, np.argsort(order)])


def logistic(estimator: Any, scaled: bool) -> tuple[Logistic, tuple[float, float]] | None:
    understood = "penalty C alpha l1_ratio tol fit_intercept intercept_scaling class_weight random_state"
    if not is_usual(estimator, f"{understood} solver max_iter warm_start n_jobs"):
        return None
    if estimator.class_weight not in (None, "balanced"):
        return None
    given = {name: value for name, value in estimator.get_params().items() if value != "deprecated"}
    penalty, solver = given.get("penalty", "by ratio"), estimator.solver
    strength = 0.0 if penalty is None else 1 / given["C"] if "C" in given else given["alpha"]
    share = {"l1": 1, "l2": 0, None: 0, "by ratio": estimator.l1_ratio or 0}.get(penalty, estimator.l1_ratio)
    liblinear = solver == "liblinear"
    takes_any_share = solver in ("saga", "auto", "newton-cd", "newton-cd-gram")
    if share is None or not (takes_any_share or (strength and share in (0, 1) if liblinear else share == 0)):
        return None  # scikit-learn refuses these
    constant = float(estimator.fit_intercept * (given.get("intercept_scaling", 1) if liblinear else 1))
    learner = Logistic(scaled, estimator.class_weight == "balanced", constant, liblinear)
    return learner, (strength * share, strength * (1 - share))
