"""The first release turned a sample's DataFrame into an array, and models were written for that."""

import contextlib
import logging
import warnings
from dataclasses import replace

import numpy as np

from cvdist.runner.batches import Case
from cvdist.runner.trial import Trial
from cvdist.runner.work.request import Request
from cvdist.simulation.members import Members
from cvdist.simulation.plain import FAILURES, Replication, is_frame
from cvdist.simulation.scores import score_plainly

log = logging.getLogger(__name__)


def choose_frames(name: str, request: Request, trial: Trial) -> None:
    """A model that works on arrays alone goes on getting them."""
    if not (found := trial.may(_both_ways, next(iter(request.series.values())).case)):
        return
    on_frames, on_arrays = found
    if np.isfinite(on_arrays).sum() > np.isfinite(on_frames).sum():
        log.warning("%s: the model fails on the DataFrame that its sample returns, so it gets arrays.", name)
        request.use(replace(request.recipe, frames=False))
    elif np.isfinite(on_arrays).all() and not np.allclose(on_frames, on_arrays, rtol=1e-6, atol=0):
        text = (
            "%s: the model gets the DataFrame that its sample returns, and on an array it gives other values."
        )
        log.warning(f"{text} If it was written for arrays, have sample return them.", name)


def _both_ways(case: Case) -> list[np.ndarray]:
    """Its scores on DataFrames and on arrays; nothing where its sample has no DataFrame."""
    batch = replace(
        case.batch, replications=range(2), splittings=(case.batch.splittings[0].trimmed(2),), inner=None
    )
    with contextlib.suppress(*FAILURES), warnings.catch_warnings(action="ignore"):
        if is_frame(Replication(Members.of(case.build()), batch, 0).X):
            models = (replace(case.recipe, frames=each).build(case.point) for each in (True, False))
            return [score_plainly(model, batch)[0].estimate for model in models]
    return []
