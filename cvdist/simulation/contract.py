"""Checks of a model against the protocol. Each returns what it saw, or raises Broken or NotApplicable."""

import hashlib
import random
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.models.protocol import Batch
from cvdist.simulation.outcomes import has_fast_path, score_fast
from cvdist.simulation.plain import Replication, draw, score_plainly

Build = Callable[[], Any]

_RISK_SAMPLES, _RISK_ERRORS = 200, 5


class Broken(Exception):
    """The model breaks the protocol. The message says how, and what to do."""


class NotApplicable(Exception):
    """The model lacks what the check is about."""


def shapes(build: Build, batch: Batch) -> str:
    replication = Replication(build(), batch, 0)
    if not np.isfinite(_scores(replication)).all():
        raise Broken("a loss or a risk of replication 0 is not finite.")
    return f"X is {replication.X.shape}, y is {replication.y.shape}, and there is one loss a row."


def repeatable(build: Build, batch: Batch) -> str:
    used, fresh = build(), build()
    other = Replication(used, batch, 1)
    _scores(other)
    first, second = Replication(used, batch, 0), Replication(fresh, batch, 0)
    remedy = "Draw only from the `rng` that is passed in, and keep no state between calls."
    if _digest(first.X, first.y) != _digest(second.X, second.y):
        raise Broken(f"sample gives other data from the same stream. {remedy}")
    if _digest(first.X, first.y) == _digest(other.X, other.y):
        raise Broken(f"sample gives every replication the same data. {remedy}")
    if not np.array_equal(_scores(first), _scores(second), equal_nan=True):
        raise Broken(f"fit, loss or risk gives other scores on the same data. {remedy}")
    return "the same stream gives the same scores."


def global_random_state(build: Build, batch: Batch) -> str:
    def states() -> tuple[Any, str]:
        return random.getstate(), repr([np.asarray(part).tolist() for part in np.random.get_state()])

    build()  # importing a library may draw
    before = states()
    _scores(Replication(build(), batch, 0))
    for name, old, new in zip(("random", "numpy.random"), before, states(), strict=True):
        if old != new:
            raise Broken(f"it uses the global state of {name}. Draw from the `rng` that is passed in.")
    return "it is not used."


def inputs_unchanged(build: Build, batch: Batch) -> str:
    model = build()
    replication = Replication(model, batch, 0)
    X, y = replication.X.copy(), replication.y.copy()
    before = _digest(X, y)
    for candidate in model.candidates:
        fitted = model.fit(X, y, candidate, streams.generator(replication.fit_key))
        if _digest(X, y) != before:
            raise Broken("fit changes its X or y. Work on a copy.")
        model.loss(fitted, X, y)
        if _digest(X, y) != before:
            raise Broken("loss changes its X or y. Work on a copy.")
    return "fit and loss leave X and y as they were."


def risk_against_simulation(build: Build, batch: Batch) -> str:
    model = build()
    replication = Replication(model, batch, 0)
    if not hasattr(model, "risk"):
        raise NotApplicable("there is no risk method, so risk is estimated on an independent sample.")
    if replication.context:
        raise NotApplicable("risk depends on what was drawn, so fresh samples cannot check it.")
    # Many samples rather than one long one: rows may be dependent, and n may be fixed.
    keys = replace(batch, replications=range(max(_RISK_SAMPLES, 40_000 // batch.n))).keys("risk")
    samples = [draw(model, streams.generator(key), batch.n)[:2] for key in keys]
    for candidate in model.candidates:
        fitted = model.fit(replication.X.copy(), replication.y.copy(), candidate, streams.generator(keys[0]))
        means = np.array([np.mean(model.loss(fitted, X.copy(), y.copy())) for X, y in samples])
        risk, error = float(model.risk(fitted)), means.std(ddof=1) / np.sqrt(means.size)
        if not abs(risk - means.mean()) <= _RISK_ERRORS * error + 1e-9 * abs(risk):
            raise Broken(
                f"risk is {risk:.5g} for candidate {candidate}, but its mean loss on fresh data is "
                f"{means.mean():.5g} ± {error:.2g}. Risk is the expected loss, noise included."
            )
        if getattr(model, "best_risk", None) and model.best_risk(candidate) > risk + 1e-9 * abs(risk):
            raise Broken(f"best_risk of candidate {candidate} is above the risk of a fit, {risk:.5g}.")
    return f"they agree within {_RISK_ERRORS} standard errors, on {len(samples) * batch.n:,} fresh rows."


def truth(build: Build, batch: Batch) -> str:
    model = build()
    needs = {"best_risk": "mse and a risk's `near` set", "true_candidate": "p_correct and p_not_over"}
    lacking = [
        f"without {key}, {what} stay empty"
        for key, what in needs.items()
        if getattr(model, key, None) is None
    ]
    if lacking:
        raise NotApplicable(f"{'; '.join(lacking)}. Adding a member later needs a new run.")
    return "best_risk and true_candidate are there, so every statistic is given."


def fast_path(build: Build, batch: Batch) -> str:
    model = build()
    if not has_fast_path(model):
        raise NotApplicable("there is no score_batch method, so the plain loop runs.")
    fast, (plain, _) = score_fast(model, batch), score_plainly(model, batch)
    allowed = 0.5 if getattr(model, "iterative", False) else 0
    for name, ours, theirs in zip(fast._fields, fast, plain, strict=True):
        differs = ~np.isclose(ours, theirs, rtol=1e-6, atol=1e-9, equal_nan=True)
        if differs.mean() > allowed:
            raise Broken(
                f"{differs.sum()} of {differs.size} values of {name} differ: score_batch gives "
                f"{ours[differs][0]:.9g} where the plain loop gives {theirs[differs][0]:.9g}."
            )
    return f"it equals the plain loop to 1e-6{' in most values' if allowed else ''}."


CHECKS: dict[str, Callable[[Build, Batch], str]] = {
    "shapes": shapes,
    "repeatability": repeatable,
    "global random state": global_random_state,
    "inputs": inputs_unchanged,
    "risk": risk_against_simulation,
    "truth": truth,
    "fast path": fast_path,
}


def _scores(replication: Replication) -> np.ndarray:
    return np.append(replication.split_scores(0), replication.refit_risks())


def _digest(*arrays: np.ndarray) -> str:
    return hashlib.sha256(repr([array.tolist() for array in arrays]).encode()).hexdigest()
