"""The plain reference loop: sample, split, fit, score. Every fast path is held to it."""

import traceback
from dataclasses import replace
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.errors import InputError
from cvdist.models.protocol import RISK_ROWS, Batch, Model, Sample, Scores
from cvdist.schemes.table import split_rows

# These say nothing about one replication, so they stop the block instead of being counted in it.
FATAL = (InputError, MemoryError, ImportError)

Tracebacks = dict[tuple[int, int], str]  # by (splitting's position, replication)


class Replication:
    """One replication's data, and the scores of fits to it."""

    def __init__(self, model: Model, batch: Batch, index: int) -> None:
        self.model: Any = model
        self.batch = replace(batch, replications=range(index, index + 1))
        X, y, *self.context = draw(model, streams.generator(self.batch.keys("data")[0]), batch.n)
        self.X, self.y = self.batch.shuffled(X[None])[0], self.batch.shuffled(y[None])[0]
        self.fit_key, self.split_key = self.batch.keys("fit")[0], self.batch.keys("splits")[0]
        if not hasattr(model, "risk"):
            rng = streams.generator(self.batch.keys("risk")[0])
            self.risk_sample = draw(model, rng, getattr(model, "risk_rows", RISK_ROWS))[:2]

    def split_scores(self, splitting: int) -> np.ndarray:
        """The mean test loss and the risk, of shape (2, candidate, split)."""
        rows = split_rows(self.batch.splittings[splitting], self.split_key)
        scores = [[self.score(c, design, test) for c in self.model.candidates] for design, test in rows]
        return np.array(scores).T

    def refit_risks(self) -> list[float]:
        return [self._risk(self._fit(c, np.arange(self.batch.n))) for c in self.model.candidates]

    def score(self, candidate: Any, design: np.ndarray, test: np.ndarray) -> tuple[float, float]:
        fitted = self._fit(candidate, design)
        return self._mean_loss(fitted, self.X[test], self.y[test]), self._risk(fitted)

    def _fit(self, candidate: Any, rows: np.ndarray) -> Any:
        # Each fit starts the stream anew, so that it does not depend on which fits came before it.
        return self.model.fit(self.X[rows], self.y[rows], candidate, streams.generator(self.fit_key))

    def _mean_loss(self, fitted: Any, X: np.ndarray, y: np.ndarray) -> float:
        losses = np.asarray(self.model.loss(fitted, X, y))
        if losses.shape != (len(y),):
            raise InputError(
                f"loss returned shape {losses.shape} for {len(y)} rows. Return one loss a row: ({len(y)},)."
            )
        return float(losses.mean(dtype=np.float64))

    def _risk(self, fitted: Any) -> float:
        if not hasattr(self.model, "risk"):
            return self._mean_loss(fitted, *(array.copy() for array in self.risk_sample))
        risk = self.model.risk(fitted, *self.context)
        if risk is None or np.size(risk) != 1:
            what = "None" if risk is None else f"shape {np.shape(risk)}"
            raise InputError(f"risk returned {what}. Return one number.")
        return float(np.asarray(risk).item())


def draw(model: Model, rng: np.random.Generator, n: int) -> tuple[Any, ...]:
    """`model.sample`, with its shapes checked."""
    drawn = model.sample(rng, n)
    if isinstance(drawn, Sample):
        drawn = (drawn.X, drawn.y) if drawn.context is None else (drawn.X, drawn.y, drawn.context)
    if not isinstance(drawn, tuple | list) or len(drawn) not in (2, 3):
        raise InputError(f"sample returned a {type(drawn).__name__}. Return the pair X, y.")
    X, y = np.asarray(drawn[0]), np.asarray(drawn[1])
    if X.ndim != 2 or len(X) != n or y.shape != (n,):
        raise InputError(
            f"sample(rng, {n}) returned X of shape {X.shape} and y of shape {y.shape}. "
            f"They must be ({n}, p) and ({n},)."
        )
    return X, y, *drawn[2:]


def score_plainly(model: Model, batch: Batch) -> tuple[Scores, Tracebacks]:
    """Score a batch fit by fit. An exception leaves NaN in the cells that it touches, and in no other."""
    shape = (len(model.candidates), len(batch.splittings), len(batch))
    scores = Scores(np.full(shape, np.nan), np.full(shape, np.nan), np.full(shape[::2], np.nan))
    tracebacks: Tracebacks = {}
    for r, index in enumerate(batch.replications):
        try:
            replication = Replication(model, batch, index)
            scores.risk_refit[:, r] = replication.refit_risks()
        except FATAL:
            raise
        except Exception:
            tracebacks |= dict.fromkeys(((s, index) for s in range(shape[1])), traceback.format_exc())
            continue
        for s in range(shape[1]):
            try:
                scores.estimate[:, s, r], scores.risk[:, s, r] = replication.split_scores(s).mean(axis=2)
            except FATAL:
                raise
            except Exception:
                tracebacks[s, index] = traceback.format_exc()
    return scores, tracebacks
