"""What is kept of a batch: the selected candidate's scores, by the fast path where there is one."""

from typing import Any, NamedTuple

import numpy as np

from cvdist.errors import InputError
from cvdist.kernels.selection import select
from cvdist.models.protocol import Batch, Model, Scores
from cvdist.simulation.plain import Tracebacks, score_plainly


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
            scores, tracebacks = score_fast(model, batch), Tracebacks()
        else:
            scores, tracebacks = score_plainly(model, batch)
    return Outcomes(*select(*scores)), tracebacks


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
