"""Both engines on a few of a study's own replications."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from cvdist.losses import predictions
from cvdist.models.expressions import shortened
from cvdist.models.fits import Declined
from cvdist.models.learners.fitter import EstimatorFitter
from cvdist.models.learners.outputs import Outputs

TOLERANCE = 0.02
_TRIED = 5  # candidates of one learner, from the first to the last
_DECLINED = (
    "scikit-learn does the work, since the compiled kernels would hand it every fit of {}. They do so "
    "with missing cells, very many rows or inputs, neighbours that tie, and designs that have no single best "
    "fit. A penalty, or fewer inputs, may make it fast."
)


def doubt(fitter: EstimatorFitter, candidates: Sequence[Any], first: int) -> str:
    """Each fit leaves out every fifth row, and the engines' predictions are compared on all rows.

    A regression's differ by their root mean square, as a share of that of the errors on the rows left out.
    A classifier's differ by the root mean square of the differences in probability.
    """
    replications, n = fitter.y.shape
    every, owners = np.arange(n), np.arange(replications)
    design, left_out = every[every % 5 != 1], every[every % 5 == 1]
    designs, rows = (fitter.sets(owners, np.tile(each, (replications, 1, 1))) for each in (design, every))
    sums: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(2))
    compiled, stopped = False, set()
    for fitted in fitter.fit(designs):
        outputs = fitter.outputs(fitted, rows.only(fitted.sets))
        tried = np.unique(np.linspace(0, len(fitted.candidates) - 1, _TRIED).round().astype(int))
        sure = ~np.isnan(outputs.values).any(axis=(2, 3))
        compiled |= bool(sure.any())
        for s, k in np.argwhere(sure[:, tried]) if len(fitted.classes) != 1 else ():
            owner, c = fitted.sets[s], fitted.candidates[tried[k]]
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                try:
                    theirs = fitter.fit_plainly(c, owner, design)
                    ours = outputs._replace(values=outputs.values[s, tried[k]])
                    sums[c] += _squares(ours, theirs, fitter.inputs(owner), fitter.y[owner], left_out)
                except ValueError as error:
                    return f"scikit-learn does the work, since it refuses {shortened(candidates[c])}: {error}"
            stopped |= {c for each in caught if each.category.__name__ == "ConvergenceWarning"}
    if not compiled:
        return Declined(_DECLINED.format(shortened(candidates[first])))
    gaps = {c: float(np.sqrt(gap / scale)) for c, (gap, scale) in sums.items() if gap > TOLERANCE**2 * scale}
    return _note(candidates[c := max(gaps, key=gaps.__getitem__)], gaps[c], n, c in stopped) if gaps else ""


def _squares(
    ours: Outputs, theirs: Any, X: np.ndarray, y: np.ndarray, left_out: np.ndarray
) -> tuple[float, float]:
    """The mean squared difference, and what it is measured against."""
    if not len(ours.classes):
        predicted = predictions(theirs, X)
        floor = 1e-12 * np.mean(np.square(y, dtype=float)) + 1e-300  # a perfect fit still rounds
        return np.mean((ours.values[0] - predicted) ** 2), np.mean((y - predicted)[left_out] ** 2) + floor
    if hasattr(theirs, "predict_proba"):
        chances = theirs.predict_proba(X).T
    else:
        chances = ours._replace(values=np.atleast_2d(theirs.decision_function(X).T)).chances()
    return np.mean(np.max(np.square(np.subtract(ours.chances(), chances)), axis=0)), 1.0


def _note(candidate: Any, gap: float, n: int, stopped: bool) -> str:
    why = "scikit-learn stopped unconverged" if stopped else "scikit-learn may stop short of the optimum"
    scaler = (
        "" if "StandardScaler" in str(candidate) else "put StandardScaler() before it with make_pipeline, or "
    )
    return (
        f"scikit-learn does the work, since at n = {n:,} its predictions for {shortened(candidate)} "
        f"differ from the compiled fit's by {gap:.1%}, past the tolerance of {TOLERANCE:.0%}: {why}. "
        f"To make it fast, {scaler}{'raise max_iter' if stopped else 'lower tol and raise max_iter'}."
    )
