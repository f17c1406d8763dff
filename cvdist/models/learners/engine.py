"""What a model of estimators inherits to be compiled: the choice of engine, and its `Fitter`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cvdist import streams
from cvdist.losses import Loss, Metric
from cvdist.models.expressions import estimator_of
from cvdist.models.learners.doubt import doubt
from cvdist.models.learners.fitter import Drawn, EstimatorFitter, Fitted
from cvdist.models.learners.learner import Learner
from cvdist.models.learners.probes import Probe
from cvdist.models.learners.recognition import recognized
from cvdist.models.learners.sets import packed_values
from cvdist.models.protocol import Batch, Sample

COMPILED, SCIKIT_LEARN = "compiled", "scikit-learn"
FORMAT_1 = "scikit-learn, sampled risks"  # how the experiments of such a store began


class Task(NamedTuple):
    loss: Loss
    metric: Metric | None
    classifies: bool
    classes: np.ndarray | None  # the sorted values of y, where the model knows them
    labels: np.ndarray | None = None  # what scikit-learn sees in their place


class Compilable:
    """The model supplies `_probe` and `_probe_values`."""

    candidates: Sequence[Any]
    compiled_fitter: Callable[[Batch], Any] | None

    def use_engine(self, name: str) -> None:
        """Until this is called, scikit-learn does the work."""
        self._learners: dict[Learner, tuple[list[int], list[Any]]] = {}
        self.engines = [SCIKIT_LEARN] * len(self.candidates)
        for c, candidate in enumerate(self.candidates if name == COMPILED and self._is_unchanged() else ()):
            if found := self._recognized(candidate):
                positions, settings = self._learners.setdefault(found[0], ([], []))
                positions.append(c)
                settings.append(found[1])
                self.engines[c] = COMPILED
        self.compiled_fitter = self._estimator_fitter if self._learners else None

    def engine_doubt(self, batch: Batch) -> str:
        """Why scikit-learn must do the work, as a few replications show. Empty where the engines agree."""
        if not getattr(self, "_learners", None):
            return ""
        drawn = self._one_sample(streams.generator(batch.keys("data")[0]), batch.n)
        if np.ndim(drawn.y) != 1:
            return "scikit-learn does the work, since the compiled kernels fit one target, and y has columns."
        if hasattr(drawn.X, "iloc") and (SCIKIT_LEARN in self.engines or np.asarray(drawn.X).dtype == object):
            return "scikit-learn does the work, so that every candidate gets the DataFrame."
        return doubt(self._estimator_fitter(batch), self.candidates, self.engines.index(COMPILED))

    def values_a_replication(self, n: int) -> int:
        p = np.shape(self._one_sample(np.random.default_rng(0), n).X)[1]
        return 2 * packed_values(n, p) + self._probe_values(p)

    def _one_sample(self, rng: np.random.Generator, n: int) -> Sample:
        return as_sample(self.sample(rng, n))  # type: ignore[attr-defined]

    def _is_unchanged(self) -> bool:
        """Whether fits and losses are cvdist's own. A user's `risk` needs scikit-learn's fitted objects."""
        members = [
            getattr(self, name) for name in ("fit", "loss", "risk", "metric") if getattr(self, name, None)
        ]
        return all(getattr(each, "__module__", "").startswith("cvdist.") for each in members)

    def _estimator_fitter(self, batch: Batch) -> EstimatorFitter:
        return EstimatorFitter(self, batch, self._draw_batch(batch))

    def _draw_batch(self, batch: Batch) -> Drawn:
        drawn = [self._one_sample(streams.generator(key), batch.n) for key in batch.keys("data")]

        def stacked(name: str) -> np.ndarray:
            return batch.shuffled(np.stack([np.asarray(getattr(each, name)) for each in drawn]))

        groups = None if drawn[0].groups is None else stacked("groups")
        return Drawn(stacked("X"), stacked("y"), groups, [each.context for each in drawn])

    @functools.cached_property
    def _task(self) -> Task:
        return labelled_task(self)

    def _recognized(self, candidate: Any) -> tuple[Learner, Any] | None:
        return recognized(estimator_of(candidate))

    def _exact_risks(self, fitted: Fitted) -> np.ndarray | None:
        """By (set, candidate), where no probe is needed."""
        return None

    def _probe_kinds(self, design: np.ndarray, n: int) -> np.ndarray:
        """A number for each design set (set, row). Fits to one replication share a probe if theirs agree."""
        return np.zeros(len(design), np.int64)

    def _probe(self, context: Any, kind: int, classes: np.ndarray | None) -> Probe:
        raise NotImplementedError

    def _probe_values(self, p: int) -> int:
        """The memory that a replication's context and probes take."""
        raise NotImplementedError

    def _plain_risk(self, fitted: Any, context: Any) -> float:
        return float(self.risk(fitted, context))  # type: ignore[attr-defined]


def labelled_task(model: Any) -> Task:
    """Of a model whose y holds the codes of its `labeller`."""
    classes = model.labeller.classes
    return Task(model.loss_name, model.metric, classes is not None, classes, model.labeller.labels)


def as_sample(drawn: Any) -> Sample:
    return (
        drawn
        if isinstance(drawn, Sample)
        else Sample(*drawn[:2], context=drawn[2] if len(drawn) > 2 else None)
    )
