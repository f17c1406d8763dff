"""The candidates of `location`, and its fused kernel."""

import functools
from collections.abc import Iterator

import numpy as np

from cvdist import streams
from cvdist.errors import InputError, unknown
from cvdist.kernels.location import score_location
from cvdist.learners.base import Learner
from cvdist.learners.registry import LEARNERS, learners_of
from cvdist.metrics.errors import SquaredError
from cvdist.models.batch import Batch, Scores
from cvdist.models.model import Model
from cvdist.models.preset import Preset, position_of
from cvdist.sources.location import Location

_WORDS = ("pruned", "full")


class LocationPreset(Preset[Location]):
    """Predicting 0, or the mean.

    Parameters
    ----------
    candidates
        "pruned", "full" or both. By default, "full".
    """

    def is_own(self, entry: object) -> bool:
        return isinstance(entry, int | float) or (isinstance(entry, str) and "(" not in entry)

    def own_learners(self, entry: object, source: Location) -> Iterator[Learner]:
        if str(entry).strip().lower() not in LEARNERS:
            raise InputError(unknown("candidate", str(entry), _WORDS))
        yield from learners_of([entry])

    def add_knowledge(self, model: Model, source: Location) -> None:
        model.true_index = lambda: position_of("full" if source.w0 else "pruned", model.learners)
        labels = [learner.label for learner in model.learners]
        if isinstance(model.loss, SquaredError) and set(labels) <= set(_WORDS):
            is_full = np.array([label == "full" for label in labels])
            noise = source.sigma * source.sigma
            model.best_risks = lambda: np.where(is_full, noise, noise + source.w0 * source.w0).tolist()
            model.fused = functools.partial(_score, source, is_full)


def _score(source: Location, is_full: np.ndarray, batch: Batch) -> Scores:
    noise = batch.shuffled(streams.normals(batch.keys("data"), batch.n))
    return Scores(*score_location(noise, source.w0, source.sigma, is_full, batch.table, batch.keys("splits")))
