"""The plain loop: one replication's data, and one fit after another. Every fast path is held to it."""

import traceback
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.errors import InputError
from cvdist.losses import Metric
from cvdist.models.fits import Scored
from cvdist.models.protocol import Batch, Model, Sample
from cvdist.simulation.members import Members
from cvdist.simulation.recipe import AS_ARRAYS

# These say nothing about one replication, so they stop the block instead of being counted in it.
FATAL = (InputError, MemoryError, ImportError)
FAILURES = (Exception, SystemExit)

_VALUES_AT_ONCE = 1 << 21


class Replication:
    """One replication, as a `Fitter`. A fit that raises gives NaN, and leaves its traceback in `error`."""

    def __init__(self, members: Members, batch: Batch, index: int) -> None:
        self.members, self.model, self.error = members, members.model, ""
        self.batch = batch = replace(batch, replications=range(index, index + 1))
        drawn, self.context = _drawn(self.model, streams.generator(batch.keys("data")[0]), batch.n)
        order = batch.shuffled(np.arange(batch.n)[None])[0]
        self.X, self.targets = _take(drawn.X, order), _take(drawn.y, order)  # as the model gets them
        self.y = np.asarray(self.targets)[None]
        self.groups = None if drawn.groups is None else batch.shuffled(drawn.groups[None])
        self.fit_key = batch.keys("fit")[0]
        self.variance: float | None = None  # of the first risk that is estimated on `fresh`
        if not members.risk:
            self.fresh = draw(self.model, streams.generator(batch.keys("risk")[0]), members.risk_rows)

    def inputs(self, replication: int) -> np.ndarray:
        return np.asarray(self.X)

    def score(
        self,
        owners: np.ndarray,
        design: np.ndarray,
        test: np.ndarray,
        *,
        targets: np.ndarray | None = None,
        risks: bool = True,
        only: np.ndarray | None = None,
    ) -> Scored:
        """`only` names one candidate for each split, which then is the only one on the first axis."""
        count, shape = len(self.model.candidates) if only is None else 1, design.shape[:2]
        flat, chosen = design.reshape(-1, design.shape[2]), None if only is None else only.ravel().tolist()
        is_new = [True, *(flat[1:] != flat[:-1]).any(axis=1).tolist()]
        splits = [*zip(_listed(design), _listed(test), strict=True)]
        risk, rows = np.full((count, len(splits)), np.nan), {}
        paired = None if targets is None else _listed(targets)
        for c in range(count):
            for s, (designed, tested) in enumerate(splits):
                try:
                    if is_new[s]:  # a fit is used at once, since the next may change the same object
                        fitted = self.fit(c if chosen is None else chosen[s], designed)
                        own = self.risk(fitted) if risks else 0.0
                    risk[c, s] = own
                    if tested.size:
                        rows[c, s] = self._rows(fitted, tested, None if paired is None else paired[s])
                except FATAL:
                    raise
                except FAILURES:
                    self.error, splits = self.error or traceback.format_exc(), splits[:s]
                    break
        padded = _padded(rows, (*risk.shape, test.shape[2]))
        return Scored(padded.reshape(count, *shape, *padded.shape[2:]), risk.reshape(count, *shape))

    def fit(self, candidate: int, rows: np.ndarray) -> Any:
        # Each fit starts the stream anew, so that it does not depend on which fits came before it.
        rng = streams.generator(self.fit_key)
        return self.model.fit(*self._pair(rows, rows), self.model.candidates[candidate], rng)

    def risk(self, fitted: Any) -> float:
        if self.members.risk:
            if isinstance(risk := self.members.risk(fitted, *self.context), float):
                return risk
            if risk is None or np.size(risk) != 1:
                what = "None" if risk is None else f"shape {np.shape(risk)}"
                raise InputError(f"risk returned {what}. Return one number.")
            return float(np.asarray(risk).item())
        rows = self.losses(fitted, self.fresh.X.copy(), self.fresh.y.copy())
        if self.members.metric:
            return self.members.metric.score(np.asarray(self.fresh.y), rows)
        if self.variance is None:
            self.variance = float(rows.var() / len(rows))
        return float(rows.mean(dtype=np.float64))

    def risk_variance(self) -> float:
        """How much sampling adds to the variance of the first candidate's estimated `risk_refit`."""
        fitted = self.fit(0, np.arange(self.batch.n))
        if self.members.risk_variance:
            return self.members.risk_variance(fitted, *self.context)
        self.risk(fitted)
        return np.nan if self.variance is None else self.variance

    def record(self, candidate: int) -> Mapping[str, Any]:
        assert self.members.record
        found = self.members.record(self.fit(candidate, np.arange(self.batch.n)))
        return found if isinstance(found, Mapping) else {}

    def _rows(self, fitted: Any, test: np.ndarray, targets: np.ndarray | None) -> np.ndarray:
        if targets is None or (len(test) == self.batch.n and np.array_equal(test, targets)):
            return self.losses(fitted, *self._pair(test, test))
        pieces = np.array_split(
            np.arange(len(test)), -(-len(test) * (self.X.shape[1] + 1) // _VALUES_AT_ONCE)
        )
        return np.concatenate([self.losses(fitted, *self._pair(test[i], targets[i])) for i in pieces])

    def _pair(self, rows: np.ndarray, targets: np.ndarray) -> tuple[Any, Any]:
        if type(self.X) is type(self.targets) is np.ndarray:
            return self.X[rows], self.targets[targets]
        X, y = _take(self.X, rows), _take(self.targets, targets)
        return X, y.set_axis(X.index) if is_frame(X) and is_frame(y) else y  # or pandas would pair them anew

    def losses(self, fitted: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.members.metric:
            return self.members.metric.predict(fitted, X)
        losses = np.asarray(self.model.loss(fitted, X, y))
        if losses.shape != (len(y),):
            raise InputError(
                f"loss returned shape {losses.shape} for {len(y)} rows. Return one loss a row: ({len(y)},)."
            )
        return losses


def is_frame(data: Any) -> bool:
    """Or a Series."""
    return hasattr(data, "iloc")


def _take(data: Any, rows: np.ndarray) -> Any:
    return data.take(rows) if is_frame(data) else data[rows]


def _listed(sets: np.ndarray) -> list[np.ndarray]:
    """Without the −1 that fill them up."""
    flat = sets.reshape(sets.shape[0] * sets.shape[1], sets.shape[2])
    return [rows[:size] for rows, size in zip(flat, (flat >= 0).sum(axis=1).tolist(), strict=True)]


def _padded(rows: dict[Any, np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    padded = np.full((*shape, *next(iter(rows.values()), np.empty(0)).shape[1:]), np.nan)
    for at, values in rows.items():
        padded[at][: len(values)] = values
    return padded


def draw(model: Model, rng: np.random.Generator, n: int) -> Sample:
    """`model.sample`, with its shapes checked."""
    return _drawn(model, rng, n)[0]


def _drawn(model: Model, rng: np.random.Generator, n: int) -> tuple[Sample, tuple[Any, ...]]:
    """Also what to pass on to `risk`: a tuple's third item is passed even where it is None."""
    drawn = model.sample(rng, n)
    if isinstance(drawn, Sample):
        context = () if drawn.context is None else (drawn.context,)
    elif isinstance(drawn, tuple | list) and len(drawn) in (2, 3):
        context = tuple(drawn[2:])
        drawn = Sample(drawn[0], drawn[1])
    else:
        raise InputError(f"sample returned a {type(drawn).__name__}. Return the pair X, y.")
    keeps = not getattr(model, AS_ARRAYS, False) and any(
        is_frame(e) and e.ndim == 2 for e in (drawn.X, drawn.y)
    )
    X, y = (each if keeps and is_frame(each) else np.asarray(each) for each in (drawn.X, drawn.y))
    if X.ndim != 2 or len(X) != n or y.ndim not in (1, 2) or len(y) != n:
        raise InputError(
            f"sample(rng, {n}) returned X of shape {X.shape} and y of shape {y.shape}. "
            f"They must be ({n}, p) and ({n},), or ({n}, k) for several targets."
        )
    if y.ndim == 2 and (metric := getattr(model, "metric", None)) and isinstance(metric, Metric):
        raise InputError(f"{metric.name} needs one target, and y has columns. Return y of shape ({n},).")
    groups = None if drawn.groups is None else np.asarray(drawn.groups)
    if groups is not None and groups.shape != (n,):
        raise InputError(f"sample(rng, {n}) returned groups of shape {groups.shape}. Give one label a row.")
    return Sample(X, y, groups=groups), context
