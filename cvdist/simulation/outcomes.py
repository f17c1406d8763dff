"""What is kept of a batch: the selected candidate's scores, by the fast path where there is one."""

import traceback
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cvdist.errors import InputError
from cvdist.kernels.selection import select
from cvdist.models.protocol import Batch, Model, Scores
from cvdist.simulation.plain import FATAL, Tracebacks, score_plainly


class Outcomes(NamedTuple):
    """Arrays over (splitting, replication). A failure is NaN, with `selected` −1."""

    estimate: np.ndarray
    risk: np.ndarray
    risk_refit: np.ndarray
    selected: np.ndarray


def has_fast_path(model: Model) -> bool:
    return getattr(model, "score_batch", None) is not None


def simulate(model: Model, batch: Batch) -> tuple[Outcomes, Tracebacks]:
    """A failure without a traceback was a non-finite result."""
    with np.errstate(all="ignore"):
        if has_fast_path(model):
            scores, tracebacks = _score_fast_or_apart(model, batch)
        else:
            scores, tracebacks = score_plainly(model, batch)
    return Outcomes(*select(*scores)), tracebacks


def _score_fast_or_apart(model: Model, batch: Batch) -> tuple[Scores, Tracebacks]:
    """After an exception, score by halves until it is pinned to one replication of one splitting."""
    try:
        return score_fast(model, batch), {}
    except FATAL:
        raise
    except Exception:
        text = traceback.format_exc()
    key, axis = ("replications", 2) if len(batch) > 1 else ("splittings", 1)
    if len(whole := getattr(batch, key)) == 1:
        lost = np.full((len(model.candidates), 1, 1), np.nan)
        # The refit is shared by the splittings, so it must not fail the others.
        return Scores(lost, lost.copy(), np.full(lost.shape[:2], -np.inf)), {(0, batch.replications[0]): text}
    half = len(whole) // 2
    (a, first), (b, second) = (
        _score_fast_or_apart(model, replace(batch, **{key: part})) for part in (whole[:half], whole[half:])
    )
    refit = np.hstack([a.risk_refit, b.risk_refit]) if axis == 2 else np.maximum(a.risk_refit, b.risk_refit)
    scores = Scores(
        np.concatenate([a.estimate, b.estimate], axis), np.concatenate([a.risk, b.risk], axis), refit
    )
    return scores, first | {(s + half * (axis == 1), r): each for (s, r), each in second.items()}


def score_fast(model: Any, batch: Batch) -> Scores:
    """`model.score_batch`, with its shapes checked: the compiled selection checks no bounds."""
    arrays = [np.require(each, np.float64, ["C", "W"]) for each in model.score_batch(batch)]
    shape = (len(model.candidates), len(batch.splittings), len(batch))
    found, expected = [each.shape for each in arrays], [shape, shape, shape[::2]]
    if found != expected:
        raise InputError(
            f"score_batch returned shapes {found}. Return estimate, risk and risk_refit of shapes {expected}."
        )
    return Scores(*arrays)


def batch_length(model: Model, n: int, splittings: int) -> int:
    """How many replications to score at once: enough to hide Python's overhead, few enough for the cache."""
    values = n + len(model.candidates) * splittings
    return 1 << min(max((1 << 19) // values, 1).bit_length() - 1, 12)
