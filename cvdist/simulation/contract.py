"""Checks of a model against the protocol. Each returns what it saw, or raises Broken or NotApplicable."""

import hashlib
import random
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.models.protocol import Batch
from cvdist.simulation.members import Members
from cvdist.simulation.outcomes import simulate
from cvdist.simulation.plain import Replication, draw
from cvdist.simulation.scores import score_fast, score_plainly

Build = Callable[[], Any]

_RISK_SAMPLES, _RISK_ERRORS = 200, 5
_DRAWS = 200  # a rare event can make a few data sets equal by chance
_REMEDY = "Draw only from the `rng` that is passed in, and keep no state between calls."


class Broken(Exception):
    """The model breaks the protocol. The message says how, and what to do."""


class Repeats(Broken):
    """Replications would repeat each other, so that every standard error would be too small."""


class NotApplicable(Exception):
    """The model lacks what the check is about."""


def shapes(build: Build, batch: Batch) -> str:
    replication = _replication(build(), batch, 0)
    scores, tracebacks = score_plainly(
        replication.model, replace(replication.batch, splittings=batch.splittings[:1])
    )
    if not all(np.isfinite(each).all() for each in scores):
        cause = next(iter(tracebacks.values()), "a loss or a risk is not finite.")
        raise Broken(f"replication 0 fails: {cause.strip()}")
    return f"X is {replication.X.shape}, y is {replication.y[0].shape}, and there is one loss a row."


def repeatable(build: Build, batch: Batch) -> str:
    """Each model is used straight after it is built, as in a block: its constructor may seed something."""
    first, again = _data(build(), batch, 0), _data(build(), batch, 0)
    if first != again:
        raise Broken(f"sample does not draw from `rng` alone, so results cannot be repeated. {_REMEDY}")
    used = build()
    other = _data(used, batch, 1)
    if _data(used, batch, 0) != first:
        raise Repeats(
            "sample draws from a generator that the model seeds itself, so every block of replications would "
            f"repeat the same numbers. {_REMEDY}"
        )
    if other == first and all(_data(used, batch, r) == first for r in range(2, _DRAWS)):
        _check_fixed_data(used, batch)
    _scores(used, batch, 1)
    if not np.array_equal(_scores(used, batch, 0), _scores(build(), batch, 0), equal_nan=True):
        raise Broken(
            f"fit, loss or risk gives other scores on the same data, so results cannot be repeated. {_REMEDY}"
        )
    return "the same stream gives the same scores."


def _check_fixed_data(model: Any, batch: Batch) -> None:
    if Members.of(model).fixed_data:
        return
    outcomes, _ = simulate(model, replace(batch, replications=range(8)))
    if not any((values != values[:, :1])[np.isfinite(values)].any() for values in outcomes.values()):
        raise Repeats(
            f"sample gives every replication the same data. {_REMEDY} If they are fixed on purpose, give the "
            "class `fixed_data = True`."
        )


def global_random_state(build: Build, batch: Batch) -> str:
    def states() -> tuple[Any, str]:
        return random.getstate(), repr([np.asarray(part).tolist() for part in np.random.get_state()])

    model = build()  # importing a library may draw
    before = states()
    _scores(model, batch, 0)
    for name, old, new in zip(("random", "numpy.random"), before, states(), strict=True):
        if old != new:
            raise Broken(f"it uses the global state of {name}. Draw from the `rng` that is passed in.")
    return "it is not used."


def inputs_unchanged(build: Build, batch: Batch) -> str:
    model = build()
    replication = _replication(model, batch, 0)
    X, y = replication.X.copy(), replication.targets.copy()
    before = _digest(X, y)
    for candidate in model.candidates:
        fitted = model.fit(X, y, candidate, streams.generator(replication.fit_key))
        if _digest(X, y) != before:
            raise Broken("fit changes its X or y. Work on a copy.")
        replication.losses(fitted, X, y)
        if _digest(X, y) != before:
            raise Broken("loss changes its X or y. Work on a copy.")
    return "fit and loss leave X and y as they were."


def risk_against_simulation(build: Build, batch: Batch) -> str:
    replication = _replication(build(), batch, 0)
    model, members = replication.model, replication.members
    if not members.risk:
        raise NotApplicable("there is no risk method, so risk is estimated on an independent sample.")
    if replication.context or members.fixed_data:
        raise NotApplicable("risk depends on what was drawn, so fresh samples cannot check it.")
    if members.metric:
        raise NotApplicable(f"{members.metric.name} is not a mean of rows, so small samples cannot check it.")
    # Many samples rather than one long one: rows may be dependent, and n may be fixed.
    keys = replace(batch, replications=range(max(_RISK_SAMPLES, 40_000 // batch.n))).keys("risk")
    samples = [draw(model, streams.generator(key), batch.n) for key in keys]
    for position, candidate in enumerate(model.candidates):
        fitted = replication.fit(position, np.arange(batch.n))
        means = np.array([np.mean(model.loss(fitted, each.X.copy(), each.y.copy())) for each in samples])
        risk, error = replication.risk(fitted), means.std(ddof=1) / np.sqrt(means.size)
        if not abs(risk - means.mean()) <= _RISK_ERRORS * error + 1e-9 * abs(risk):
            raise Broken(
                f"risk is {risk:.5g} for candidate {candidate}, but its mean loss on fresh data is "
                f"{means.mean():.5g} ± {error:.2g}. Risk is the expected loss, noise included."
            )
        if members.best_risk and members.best_risk(candidate) > risk + 1e-9 * abs(risk):
            raise Broken(f"best_risk of candidate {candidate} is above the risk of a fit, {risk:.5g}.")
    return f"they agree within {_RISK_ERRORS} standard errors, on {len(samples) * batch.n:,} fresh rows."


def truth(build: Build, batch: Batch) -> str:
    members = Members.of(build())
    needs = {"best_risk": "mse and a risk's `near` set", "true_candidate": "p_correct and p_not_over"}
    lacking = [
        f"without {key}, {what} stay empty" for key, what in needs.items() if vars(members)[key] is None
    ]
    if lacking:
        raise NotApplicable(f"{'; '.join(lacking)}. Adding a member later needs a new run.")
    return "best_risk and true_candidate are there, so every statistic is given."


def fast_path(build: Build, batch: Batch) -> str:
    members = Members.of(build())
    served = tuple(
        each for each in batch.splittings if members.path(each, bool(batch.inner)) == "score_batch"
    )
    if not served and members.compiled_fitter and members.engine_doubt:
        if doubt := members.engine_doubt(batch):
            raise NotApplicable(doubt)
        return "the compiled learners agree with scikit-learn's."
    if not served:
        raise NotApplicable("there is no score_batch method, so the plain loop runs.")
    batch = replace(batch, splittings=served)
    fast, (plain, _) = score_fast(members, batch), score_plainly(members.model, batch)
    allowed = 0.5 if members.iterative else 0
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


def _replication(model: Any, batch: Batch, index: int) -> Replication:
    return Replication(Members.of(model), batch, index)


def _data(model: Any, batch: Batch, index: int) -> str:
    key = replace(batch, replications=range(index, index + 1)).keys("data")[0]
    drawn = draw(model, streams.generator(key), batch.n)
    return _digest(drawn.X, drawn.y)


def _scores(model: Any, batch: Batch, index: int) -> np.ndarray:
    one = replace(batch, replications=range(index, index + 1), splittings=batch.splittings[:1], inner=None)
    return np.concatenate([each.ravel() for each in score_plainly(model, one)[0]])


def _digest(*data: Any) -> str:
    arrays = map(np.asarray, data)
    contents = (repr(each.tolist()).encode() if each.dtype == object else each.tobytes() for each in arrays)
    return hashlib.sha256(b"".join(contents)).hexdigest()
