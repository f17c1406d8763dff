"""FirthLogistic and ShrunkLogistic. Neither depends on the inputs' scales, so a scaler changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from cvdist import streams
from cvdist.kernels.calibration import recalibrate
from cvdist.kernels.learners.algebra import RUN, SPARE
from cvdist.kernels.learners.firth import ROW_EXTRAS, fill_firth
from cvdist.kernels.learners.vectors import WIDTH, blocks, zeros
from cvdist.learners import likelihood
from cvdist.learners.compiled.arguments import NotCompiled
from cvdist.learners.compiled.base import Affine, Twin, declined
from cvdist.learners.compiled.logistic import Logistic
from cvdist.learners.compiled.sets import WIDEST, Sets
from cvdist.learners.expressions import Estimator
from cvdist.learners.seeding import draw_seed
from cvdist.metrics.base import row_means

_UNPENALIZED = Logistic(scaled=False, balanced=False, constant=1.0, liblinear=False, tol=0.0)


@dataclass(frozen=True)
class Firth:
    """A setting is whether the intercept is fitted again."""

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[bool]) -> Affine:
        q = sets.p + 1
        if len(classes) != 2 or q > WIDEST:
            return declined(sets, len(settings), len(classes))
        longest = min(sets.data.shape[1], sets.rows.shape[1])
        memory = (
            zeros(1, longest + 1, blocks(q + ROW_EXTRAS + SPARE) * WIDTH + 1),
            zeros(2, RUN, blocks(q + SPARE) * WIDTH),
            zeros(1, q + SPARE, q + SPARE),
        )
        weights = np.empty((blocks(sets.size) * WIDTH, q))
        fill_firth(sets.data, classes[1], sets.owners, sets.rows, memory, sets.lists(), weights)
        weights = weights[: sets.size]
        fits = [_refitted(sets, classes[1], weights) if refits else weights for refits in settings]
        return Affine(np.stack(fits, axis=1)[:, :, None])


@dataclass(frozen=True)
class Shrunk:
    """A setting is the number of resamples, which is 0 for the heuristic, and any seed of theirs."""

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[tuple[int, int | None]]) -> Affine:
        if len(classes) != 2:
            return declined(sets, len(settings), len(classes))
        weights = unpenalized(sets, classes)
        is_settled = np.isfinite(weights[:, -1])
        fits = []
        for resamples, seed in settings:
            factors = np.full(sets.size, np.nan)
            if resamples:
                for s in np.flatnonzero(is_settled).tolist():
                    factors[s] = _bootstrap_factor(sets.only(slice(s, s + 1)), classes, resamples, seed)
            elif is_settled.any():
                factors[is_settled] = _heuristic(sets.only(is_settled), classes[1], weights[is_settled])
            fits.append(_refitted(sets, classes[1], np.maximum(factors, 0)[:, None] * weights))
        return Affine(np.stack(fits, axis=1)[:, :, None])


def unpenalized(sets: Sets, classes: np.ndarray) -> np.ndarray:
    """Return each set's maximum-likelihood weights. The intercept is NaN where the kernel finds none."""
    return _UNPENALIZED.fit(sets, classes, [(0.0, 0.0)]).weights[:, 0, 0]


def _classes_at_rows(sets: Sets, event: float) -> tuple[np.ndarray, np.ndarray]:
    """Return 1 at the rows (set, row) of the first class, and then at those of the second."""
    is_used = sets.rows >= 0
    is_event = sets.data[sets.owners[:, None], sets.rows, sets.p] == event
    return (is_used & ~is_event).astype(float), (is_used & is_event).astype(float)


def _scores(sets: Sets, weights: np.ndarray) -> np.ndarray:
    """Return the log odds by (set, row), with 0 past a set's end."""
    return np.where(sets.rows >= 0, sets.linear(weights), 0.0)


def _refitted(sets: Sets, event: float, weights: np.ndarray) -> np.ndarray:
    """Fit the intercepts again, with the weights held."""
    refitted = weights.copy()
    lengths = np.where(np.isfinite(weights[:, -1]), sets.lengths, 0)
    for length in np.unique(lengths[lengths > 0]):  # rows of no weight would change the rounding
        alike = np.flatnonzero(lengths == length)
        some = sets.only(alike)
        by_row = (_scores(some, weights[alike]), *_classes_at_rows(some, event))
        scores, others, events = (each[:, :length] for each in by_row)
        refitted[alike, -1] += recalibrate(scores, others, events, False)
    return refitted


def _heuristic(sets: Sets, event: float, weights: np.ndarray) -> np.ndarray:
    """Return (χ² − p)/χ². A constant input, whose weight the kernel holds at 0, does not count in p."""
    others, events = _classes_at_rows(sets, event)
    losses = np.logaddexp(0, (others - events) * _scores(sets, weights))
    own = -row_means(losses[None], sets.lengths)[0] * sets.lengths
    chi_squared = 2 * (own - likelihood.null_log_likelihood(events.sum(axis=1), sets.lengths))
    inputs = np.full(sets.size, sets.p)
    for s in np.flatnonzero((np.abs(weights[:, :-1]) < 1e-12).any(axis=1)).tolist():
        inputs[s] = np.count_nonzero(np.ptp(sets.one(s)[0], axis=0))
    return np.where(chi_squared > inputs, 1 - inputs / np.maximum(chi_squared, 1e-300), 0.0)


def _bootstrap_factor(one: Sets, classes: np.ndarray, count: int, seed: int | None) -> float:
    """Return the mean slope of fits to the estimator's own resamples of one set, or NaN if none has one."""
    X, codes = one.one(0)
    y = (codes == classes[1]).astype(float)
    if seed is None:
        seed = draw_seed(streams.generator(one.keys[one.owners[0]]))
    drawn = np.random.RandomState(seed).randint(len(y), size=(count, len(y)))
    drawn = drawn[np.ptp(y[drawn], axis=1) > 0]
    if not len(drawn):
        return np.nan
    resamples = one._replace(owners=one.owners.repeat(len(drawn)), rows=one.rows[0][drawn])
    weights = unpenalized(resamples, classes)
    for b in np.flatnonzero(np.isnan(weights[:, -1])).tolist():
        weights[b] = likelihood.maximum_likelihood(X[drawn[b]], y[drawn[b]]).weights
    scores = np.ascontiguousarray(one.linear(weights[None])[0, :, : len(y)])
    slopes = recalibrate(scores, 1 - y[None], y[None], True)
    return float(np.nanmean(slopes)) if np.isfinite(slopes).any() else np.nan


def read_firth(estimator: Estimator, scaled: bool) -> Twin:
    return Twin(Firth(), bool(estimator.refit_intercept))


def read_shrunk(estimator: Estimator, scaled: bool) -> Twin:
    seed = estimator.random_state
    if not isinstance(seed, Integral | None):
        raise NotCompiled("the kernel takes a whole number as random_state")
    return Twin(Shrunk(), (estimator.n_resamples if estimator.method == "bootstrap" else 0, seed))
