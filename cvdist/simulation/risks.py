"""Asking each reported metric's truth about some fits."""

import contextlib
import copy
import functools
import warnings

import numpy as np

from cvdist import streams
from cvdist.metrics.base import Metric
from cvdist.metrics.scoring import Scoring
from cvdist.models.batch import Batch
from cvdist.models.model import Model
from cvdist.simulation.failures import FAILURES
from cvdist.simulation.fits import PlainFit
from cvdist.simulation.samples import Samples
from cvdist.truths.base import GAP, NOISE_OUTPUTS, Fits, Question, Replications, Truth

_REFERENCE_REPLICATION = 1 << 62  # past any study's
_REFERENCE_CANDIDATES = 5
_REFERENCE_ROWS = 1_000


class Risks:
    """The truths of one batch."""

    def __init__(self, model: Model, batch: Batch, samples: Samples, scoring: Scoring) -> None:
        self._model = model
        self._batch = batch
        self._samples = samples
        self._metrics = scoring.metrics[: len(model.metrics)]
        self._by_truth: dict[int, list[tuple[Truth, list[int], list[Metric]]]] = {}

    @functools.cached_property
    def replications(self) -> Replications:
        batch = self._batch
        keys = batch.keys("risk")
        return Replications(batch.n, keys, self._samples.contexts, self._reference(), self._model.compares)

    def of(self, fits: Fits, candidate: int, question: Question) -> np.ndarray:
        """Return values by (quantity, reported metric, set, candidate). `candidate` is one of the fits'."""
        truths = self._truths(candidate)
        if len(truths) == 1 and not question.is_final:
            return truths[0][0].risks(fits, self._metrics, question)
        quantities = 1 + len(NOISE_OUTPUTS) if question.is_final else 1
        risks = np.zeros((quantities, len(self._metrics), len(question.owners), fits.candidates))
        for truth, positions, metrics in truths:
            found = truth.risks(fits, metrics, question)
            risks[: len(found), positions] = found
            if len(found) < quantities:  # an exact value has no variance, and needs no reference
                risks[1 + NOISE_OUTPUTS.index(GAP), positions] = found[0]
        return risks

    def _truths(self, candidate: int) -> list[tuple[Truth, list[int], list[Metric]]]:
        """List the truths that serve a candidate, each with its metrics and their positions."""
        if candidate not in self._by_truth:
            groups: dict[int, tuple[Truth, list[int], list[Metric]]] = {}
            for position, metric in enumerate(self._model.metrics):
                truth = self._model.truth(metric, self._model.learners[candidate])
                _, positions, metrics = groups.setdefault(id(truth), (truth, [], []))
                positions.append(position)
                metrics.append(self._metrics[position])
            self._by_truth[candidate] = list(groups.values())
        return self._by_truth[candidate]

    def _reference(self) -> Fits | None:
        """Return a fit that is the same in all replications. Its truth has nearly the noise of theirs."""
        model = self._model
        is_wanted = any(GAP in model.noise_outputs(metric) for metric in model.metrics)
        have_one_truth = len({learner.is_linear for learner in model.learners}) == 1
        if not (is_wanted and have_one_truth) or model.iterative:
            return None
        key = (self._batch.seed, self._batch.n)
        if key not in model.references:
            model.references[key] = None
            with contextlib.suppress(*FAILURES), warnings.catch_warnings(action="ignore"):
                model.references[key] = _reference_fit(model, *key)
        return model.references[key]


def _reference_fit(model: Model, seed: int, n: int) -> PlainFit | None:
    """Fit a few candidates to a sample of their own, and keep the best."""
    smooth = [learner for learner in model.learners if learner.is_smooth]
    if not smooth:
        return None
    batch = Batch(seed, n, range(_REFERENCE_REPLICATION, _REFERENCE_REPLICATION + 1), ())
    samples = Samples(model.source, batch)
    rows = model.source.fresh_rows(streams.child(batch.keys("risk")[0], 0), max(_REFERENCE_ROWS, n))
    (loss,) = Scoring([model.loss], samples.task).metrics

    tried = np.unique(np.linspace(0, len(smooth) - 1, _REFERENCE_CANDIDATES).round().astype(int))
    # Copies, since a user's next fit may change the same objects.
    fits = [PlainFit(copy.deepcopy(smooth[c].fit(samples.training(0, np.arange(n))))) for c in tried]
    scores = [fit.score(loss, rows) for fit in fits]
    return fits[int(np.nanargmin(scores))]
