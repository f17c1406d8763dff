"""Checks of a model against the protocol. Each returns what it saw, or raises Broken or NotApplicable."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cvdist.metrics.base import RowMetric
from cvdist.metrics.scoring import Scoring
from cvdist.models.batch import Batch
from cvdist.models.model import Model, Path
from cvdist.simulation.engine_check import engine_check
from cvdist.simulation.fits import PlainFit, answers
from cvdist.simulation.fitter import Fitter
from cvdist.simulation.samples import Samples
from cvdist.simulation.scores import score_fused, score_plainly, view_of
from cvdist.simulation.simulate import simulate
from cvdist.task import Prediction

Build = Callable[[], Model]

_RISK_SAMPLES = 200
_RISK_ERRORS = 5
_DRAWS = 200  # a rare event can make a few data sets equal by chance
_REMEDY = "Draw only from the `rng` that is passed in, and keep no state between calls."


class Broken(Exception):
    """The model breaks the protocol. The message says how, and what to do."""


class Misleading(Broken):
    """The model breaks the protocol so that its results would be wrong. It is not run."""


class NotApplicable(Exception):
    """The model lacks what the check is about."""


def shapes(build: Build, batch: Batch) -> str:
    model = build()
    samples = _samples(model, batch, 0)
    scores, tracebacks = score_plainly(model, replace(_one(batch, 0), splittings=batch.splittings[:1]))
    if not all(np.isfinite(each).all() for each in scores):
        cause = next(iter(tracebacks.values()), "a loss or a risk is not finite.")
        raise Broken(f"replication 0 fails: {cause.strip()}")
    return f"X is {samples.X[0].shape}, y is {samples.y[0].shape}, and every score is finite."


def repeatable(build: Build, batch: Batch) -> str:
    """Check that a second model gives the same values.

    Each is used straight after it is built, as in a block, since its constructor may seed something.
    """
    first = _data(build(), batch, 0)
    if first != _data(build(), batch, 0):
        raise Broken(f"sample does not draw from `rng` alone, so results cannot be repeated. {_REMEDY}")
    used = build()
    other = _data(used, batch, 1)
    if _data(used, batch, 0) != first:
        raise Misleading(
            "sample draws from a generator that the model seeds itself, so every block of replications would "
            f"repeat the same numbers. {_REMEDY}"
        )
    if other == first and all(_data(used, batch, r) == first for r in range(2, _DRAWS)):
        _check_fixed_data(used, batch)
    fresh = _scores(build(), batch, 0)
    _scores(used, batch, 1)
    again = _scores(used, batch, 0)
    if not np.array_equal(again, fresh, equal_nan=True):
        is_slight = np.allclose(again, fresh, rtol=1e-6, atol=0, equal_nan=True)
        raise (Broken if is_slight else Misleading)(
            "fit, loss or risk gives other scores on the same data. A fit that remembers earlier ones has "
            f"seen its test rows. {_REMEDY}"
        )
    return "the same stream gives the same scores."


def _check_fixed_data(model: Model, batch: Batch) -> None:
    if model.fixed_data:
        return
    outcomes = simulate(model, replace(batch, replications=range(8)))[0].outcomes
    if not any((values != values[:, :1])[np.isfinite(values)].any() for values in outcomes.values()):
        raise Misleading(
            f"sample gives every replication the same data. {_REMEDY} If they are fixed on purpose, give the "
            "class `fixed_data = True`."
        )


def losses_of_rows(build: Build, batch: Batch) -> str:
    """Check that a row's loss does not depend on the rows beside it, as the schemes' averages assume."""
    model = build()
    if model.loss.needs is not Prediction.LOSS:
        raise NotApplicable("the loss is not a method of the model's own.")
    samples = _samples(model, batch, 0)
    X, y = samples.as_given(0)
    every = np.arange(batch.n)
    fit = model.learners[-1].fit(samples.training(0, every))
    whole, again = (answers(fit, X, y, every, every, Prediction.LOSS) for _ in range(2))
    if not np.array_equal(whole, again, equal_nan=True):
        raise NotApplicable("loss draws random numbers.")
    for rows in (every[batch.n // 2 :], every[::2], every[batch.n // 4 :]):
        losses = answers(fit, X, y, rows, rows, Prediction.LOSS)
        if np.any(np.abs(losses - whole[rows]) > 1e-4 * np.nanmean(np.abs(whole)) + 1e-12):
            raise Misleading(
                "a row's loss depends on the other rows, which makes the bootstrap schemes, pooling and "
                "intervals wrong. For a metric of whole sets, such as a C-index, replace `loss` by the "
                "methods predict(self, fitted, X) and set_loss(self, y, predicted)."
            )
    return "a row's loss does not depend on the other rows."


def inputs_unchanged(build: Build, batch: Batch) -> str:
    model = build()
    training = _samples(model, batch, 0).training(0, np.arange(batch.n))
    before = _digest(training.X, training.given_y)
    for learner in model.learners:
        fit = learner.fit(training)
        if _digest(training.X, training.given_y) != before:
            raise Broken("fit changes its X or y. Work on a copy.")
        fit.answer(training.X, training.given_y, model.loss.needs)
        if _digest(training.X, training.given_y) != before:
            raise Broken("loss changes its X or y. Work on a copy.")
    return "fit and loss leave X and y as they were."


def risk_against_simulation(build: Build, batch: Batch) -> str:
    model = build()
    model.metrics = [model.loss]
    fitter = Fitter(model, _one(batch, 0), uses_kernels=False)
    if "risk" in model.estimated(model.loss):
        raise NotApplicable("there is no exact risk, so it is estimated on an independent sample.")
    if fitter.samples.contexts[0] or model.fixed_data:
        raise NotApplicable("risk depends on what was drawn, so fresh samples cannot check it.")
    if not isinstance(model.loss, RowMetric):
        raise NotApplicable(f"{model.loss.name} is not a mean of rows, so small samples cannot check it.")
    risks = view_of(fitter, model, replace(_one(batch, 0), inner=None)).final.risks[0, 0, :, 0]
    best_risks = model.best_risks() if model.best_risks else np.full(len(risks), -np.inf)
    # Many samples rather than one long one: rows may be dependent, and n may be fixed.
    keys = replace(batch, replications=range(max(_RISK_SAMPLES, 40_000 // batch.n))).keys("risk")
    fresh = [model.source.fresh_rows(key, batch.n) for key in keys]
    (loss,) = Scoring([model.loss], fitter.samples.task).metrics
    for learner, risk, best in zip(model.learners, risks, best_risks, strict=True):
        fit = PlainFit(learner.fit(fitter.samples.training(0, np.arange(batch.n))))
        means = np.array([fit.score(loss, rows) for rows in fresh])
        error = means.std(ddof=1) / np.sqrt(means.size)
        if not abs(risk - means.mean()) <= _RISK_ERRORS * error + 1e-9 * abs(risk):
            raise Broken(
                f"risk is {risk:.5g} for candidate {learner}, but its mean loss on fresh data is "
                f"{means.mean():.5g} ± {error:.2g}. Risk is the expected loss, noise included."
            )
        if best > risk + 1e-9 * abs(risk):
            raise Broken(f"best_risk of candidate {learner} is above the risk of a fit, {risk:.5g}.")
    return f"they agree within {_RISK_ERRORS} standard errors, on {len(fresh) * batch.n:,} fresh rows."


def truth(build: Build, batch: Batch) -> str:
    model = build()
    lacking = []
    if not model.best_risks:
        lacking.append("without best_risk, mse and a risk's `near` set stay empty")
    if not model.true_index:
        lacking.append("without true_candidate, p_correct and p_not_over stay empty")
    if lacking:
        raise NotApplicable(f"{'; '.join(lacking)}. Adding a member later needs a new run.")
    return "best_risk and true_candidate are there, so every statistic is given."


def fast_path(build: Build, batch: Batch) -> str:
    model = build()
    served = tuple(each for each in batch.splittings if model.path(each, bool(batch.inner)) is Path.FUSED)
    if not served and model.is_compiled:
        objection = engine_check(model, batch)
        if objection:
            raise NotApplicable(objection.note)
        return "the compiled learners agree with scikit-learn's."
    if not served:
        raise NotApplicable("there is no score_batch method, so the plain loop runs.")
    batch = replace(batch, splittings=served)
    fast = score_fused(model, batch)
    plain = score_plainly(model, batch)[0]
    allowed = 0.5 if model.iterative else 0
    compared = ("estimate",) if model.noise_outputs(model.loss) else plain._fields  # it cannot draw our rows
    for name in compared:
        ours = getattr(fast, name)
        theirs = getattr(plain, name)
        differs = ~np.isclose(ours, theirs, rtol=1e-6, atol=1e-9, equal_nan=True)
        if differs.mean() > allowed:
            raise Misleading(
                f"{differs.sum()} of {differs.size} values of {name} differ: score_batch gives "
                f"{ours[differs][0]:.9g} where the plain loop gives {theirs[differs][0]:.9g}."
            )
    return f"it equals the plain loop to 1e-6{' in most values' if allowed else ''}."


CHECKS: dict[str, Callable[[Build, Batch], str]] = {
    "shapes": shapes,
    "repeatability": repeatable,
    "losses of rows": losses_of_rows,
    "inputs": inputs_unchanged,
    "risk": risk_against_simulation,
    "truth": truth,
    "fast path": fast_path,
}


def _one(batch: Batch, replication: int) -> Batch:
    return replace(batch, replications=range(replication, replication + 1))


def _samples(model: Model, batch: Batch, replication: int) -> Samples:
    return Samples(model.source, _one(batch, replication))


def _data(model: Model, batch: Batch, replication: int) -> str:
    return _digest(*_samples(model, replace(batch, shuffle=False), replication).as_given(0))


def _scores(model: Model, batch: Batch, replication: int) -> np.ndarray:
    one = replace(_one(batch, replication), splittings=batch.splittings[:1], inner=None)
    return np.concatenate([each.ravel() for each in score_plainly(model, one)[0]])


def _digest(*data: Any) -> str:
    arrays = map(np.asarray, data)
    contents = (repr(each.tolist()).encode() if each.dtype == object else each.tobytes() for each in arrays)
    return hashlib.sha256(b"".join(contents)).hexdigest()
