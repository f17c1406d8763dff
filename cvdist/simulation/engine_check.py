"""Comparing the compiled learners with scikit-learn's, at the training sizes that a study uses."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cvdist.learners.base import Learner
from cvdist.learners.compiled.base import TreeKernel
from cvdist.learners.expressions import shortened
from cvdist.metrics.base import Metric, Targets
from cvdist.models.batch import Batch
from cvdist.models.model import Model
from cvdist.simulation.failures import FAILURES, FATAL
from cvdist.simulation.fits import PlainFit
from cvdist.simulation.fitter import Fitter, Kernels, Predicted, Request
from cvdist.simulation.samples import Samples
from cvdist.simulation.scores import view_of
from cvdist.simulation.view import assess
from cvdist.task import Prediction
from cvdist.truths.base import NOISE_OUTPUTS, Rows

TOLERANCE = 0.02
MOST_REPLICATIONS = 4
_MOST_SIZES = 24
_MOST_VALUES = 1 << 21  # in all the replications that are compared, unless one has more
_TRIED = 5  # candidates of one kernel, from the first to the last
_NEW_ROWS = 500  # on which predictions are compared
_FIRST_NEW = 1 << 61  # the replication that those rows start at
_SMALLEST_SCALE = 0.1  # of a classifier's metric, against which a difference is measured


class Objection(NamedTuple):
    """Why the compiled learners cannot stand in for scikit-learn's."""

    note: str
    changes_values: bool = True  # False where the kernels would only hand every fit on


class _Gap(NamedTuple):
    """How far the engines are apart in one respect, over some replications."""

    what: str
    share: float


def engine_check(model: Model, batch: Batch, most_fits: int = 200) -> Objection | None:
    """Compare the engines on the batch's first replications: as many as `most_fits` plain fits allow."""
    if not any(learner.follows_engine and model.twin(learner) for learner in model.learners):
        return None
    fitting = _MOST_VALUES // (batch.n * (model.source.input_count(batch.n) + 1))
    batch = replace(batch, replications=batch.replications[: max(fitting, 1)])
    fitter = Fitter(model, batch, uses_kernels=True)
    if not fitter.samples.are_numbers:
        return Objection(
            "scikit-learn does the work, since the compiled kernels need numbers, and one target."
        )
    trainings = _spread(training_sets(fitter, batch))
    comparison = _Comparison(fitter, _new_rows(model, batch))
    for kernels, rows in _trials(fitter.kernels, trainings, most_fits):
        fitter.kernels = kernels
        objection = comparison.at(rows)
        if objection:
            return objection
    if not comparison.has_compiled:
        first = next(learner for learner in model.learners if model.twin(learner))
        return Objection(
            f"scikit-learn does the work, since the compiled kernels would hand it every fit of "
            f"{shortened(first)}. They do so with missing cells, very many rows or inputs, neighbours that "
            "tie, and designs that have no single best fit. A penalty, or fewer inputs, may make it fast.",
            changes_values=False,
        )
    return None


def _trials(
    kernels: Kernels, trainings: list[np.ndarray], most_fits: int
) -> list[tuple[Kernels, np.ndarray]]:
    """List which kernels to compare on which training sets (replication, row).

    scikit-learn's trees are slow, and a twin's are the same or plainly not. So a few fits are enough.
    """
    trees = [key for key in kernels if isinstance(key[0], TreeKernel)]
    others = {key: group for key, group in kernels.items() if key not in trees}
    trials = []
    if others:
        tried = sum(min(len(positions), _TRIED) for positions, _ in others.values())
        replications = max(most_fits // (len(trainings) * tried), 1)
        trials += [(others, rows[:replications]) for rows in trainings]
    if trees:
        few = {trees[k]: (kernels[trees[k]][0][:1], kernels[trees[k]][1][:1]) for k in _evenly(len(trees))}
        trials += [(few, trainings[k][:1]) for k in sorted({0, len(trainings) - 1})]
    return trials


def _evenly(count: int) -> np.ndarray:
    """Return a few positions among so many, from the first to the last."""
    return np.unique(np.linspace(0, count - 1, _TRIED).round().astype(int))


def training_sets(fitter: Fitter, batch: Batch) -> dict[int, np.ndarray]:
    """Find the study's training sizes, inner ones too, each with one such set (replication, row)."""
    few = tuple(each.trimmed(1) for each in batch.splittings if each.has_estimate)
    first = replace(batch, replications=batch.replications[:1], splittings=few)
    recorder = _Recorder(fitter)
    view = view_of(recorder, fitter.model, first)
    _ = view.final
    for splitting in few:
        try:
            with np.errstate(all="ignore"):  # a trimmed scheme may test no row
                assess(view, [0], [splitting])
        except FATAL:
            raise
        except FAILURES:  # this replication cannot be split so, which is counted later
            continue
    return {size: np.tile(rows, (len(batch), 1)) for size, rows in recorder.sets.items()}


class _Recorder:
    """Stands in for a fitter, and notes what it is asked to fit."""

    def __init__(self, fitter: Fitter) -> None:
        self.samples = fitter.samples
        self.scoring = fitter.scoring
        self.candidates = len(fitter.model.learners)
        self.sets: dict[int, np.ndarray] = {}

    def predict(self, request: Request) -> Predicted:
        rows = request.training.reshape(-1, request.training.shape[2])
        sizes, firsts = np.unique(np.count_nonzero(rows >= 0, axis=1), return_index=True)
        for size, first in zip(sizes.tolist(), firsts, strict=True):
            self.sets.setdefault(size, rows[first, :size])
        shape = (self.candidates if request.only is None else 1, *request.test.shape)
        risks = np.zeros((1 + len(NOISE_OUTPUTS), len(self.scoring.metrics), *shape[:-1]))
        return Predicted(np.zeros((self.scoring.outputs, *shape)), risks)


def _spread(by_size: dict[int, np.ndarray]) -> list[np.ndarray]:
    """Keep the smallest and largest sizes, and others at even steps in the logarithm."""
    sizes = np.array(sorted(by_size))
    step = max(np.log(sizes[-1] / sizes[0]) / _MOST_SIZES, 0.05)
    firsts = np.unique(np.log(sizes / sizes[0]) // step, return_index=True)[1]
    return [by_size[size] for size in sorted({*sizes[firsts].tolist(), int(sizes[-1])})]


def _new_rows(model: Model, batch: Batch) -> Rows:
    count = min(-(-_NEW_ROWS // batch.n), 50)
    samples = Samples(model.source, replace(batch, replications=range(_FIRST_NEW, _FIRST_NEW + count)))
    X = samples.X.reshape(count * batch.n, samples.X.shape[2])[: 4 * _NEW_ROWS].copy()
    return Rows.all_of(X, drawn=Targets.sure(samples.y.ravel()[: len(X)]))


class _Comparison:
    def __init__(self, fitter: Fitter, rows: Rows) -> None:
        self.fitter = fitter
        self.rows = rows
        self.has_compiled = False
        classifies = fitter.samples.task.classifies
        self.kinds = dict.fromkeys(
            [Prediction.CLASS if classifies else Prediction.VALUE, *fitter.scoring.kinds]
        )

    def at(self, training: np.ndarray) -> Objection | None:
        """Compare the fits to one training set (replication, row) of each of the first replications."""
        pairs: dict[int, list[tuple[dict[Prediction, np.ndarray], ...]]] = {}
        unconverged = set()
        for owner, candidate, ours in self._compiled_predictions(training):
            learner = self.fitter.model.learners[candidate]
            with warnings.catch_warnings(record=True, action="always") as caught:
                try:
                    fit = learner.fit(self.fitter.samples.training(owner, training[owner]))
                    theirs = PlainFit(fit).predict(self.rows, self.kinds)
                except ValueError as error:
                    return Objection(
                        f"scikit-learn does the work, since it refuses {shortened(learner)}: {error}"
                    )
            if any(each.category.__name__ == "ConvergenceWarning" for each in caught):
                unconverged.add(candidate)
            pairs.setdefault(candidate, []).append((ours, {kind: theirs[kind][..., 0, :] for kind in theirs}))
        for candidate, own in pairs.items():
            worst = max(self._gaps(own), key=lambda gap: gap.share)
            if worst.share > TOLERANCE:
                learner = self.fitter.model.learners[candidate]
                return Objection(_note(learner, worst, training.shape[1], candidate in unconverged))
        return None

    def _compiled_predictions(
        self, training: np.ndarray
    ) -> Iterator[tuple[int, int, dict[Prediction, np.ndarray]]]:
        """Yield each replication and candidate that a kernel is sure of, with predictions (…, 1, row)."""
        request = Request(np.arange(len(training)), training[:, None], training[:, None, :0])
        for fits in self.fitter.kernel_fits(request):
            if len(fits.compiled.classes) == 1:  # neither engine has anything to fit
                continue
            by_kind = fits.compiled.predict(self.rows.table.packed, self.kinds)
            is_sure = ~np.isnan(next(iter(by_kind.values()))).any(axis=-1)
            self.has_compiled |= bool(is_sure.any())
            tried = _evenly(fits.candidates)
            for s, k in np.argwhere(is_sure[:, tried]).tolist():
                c = tried[k]
                if self.fitter.model.learners[fits.positions[c]].follows_engine:
                    own = {kind: values[..., s, c : c + 1, :] for kind, values in by_kind.items()}
                    yield int(fits.sets[s]), fits.positions[c], own

    def _gaps(self, pairs: list[tuple[dict[Prediction, np.ndarray], ...]]) -> Iterator[_Gap]:
        ours, theirs = (
            {kind: np.concatenate([each[kind] for each in side], axis=-2) for kind in self.kinds}
            for side in zip(*pairs, strict=True)
        )
        if Prediction.VALUE in ours:
            assert self.rows.drawn
            y = self.rows.drawn.outcomes[0]
            errors = np.mean((theirs[Prediction.VALUE] - y) ** 2) + 1e-12 * np.mean(y * y) + 1e-300
            differences = np.mean((ours[Prediction.VALUE] - theirs[Prediction.VALUE]) ** 2)
            yield _Gap("predictions", float(np.sqrt(differences / errors)))
        if Prediction.CLASS in ours:
            yield _Gap(
                "predicted classes", float(np.mean(ours[Prediction.CLASS] != theirs[Prediction.CLASS]))
            )
        if Prediction.PROBABILITY in ours:
            squares = (ours[Prediction.PROBABILITY] - theirs[Prediction.PROBABILITY]) ** 2
            yield _Gap("probabilities", float(np.sqrt(squares.max(axis=0).mean())))
        for metric in self.fitter.scoring.metrics:
            if metric.has_estimate:
                yield self._metric_gap(metric, ours[metric.needs], theirs[metric.needs])

    def _metric_gap(self, metric: Metric, ours: np.ndarray, theirs: np.ndarray) -> _Gap:
        targets = self.rows.targets_for(metric)
        own, true = (metric.of_population(each, targets) for each in (ours, theirs))
        is_defined = np.isfinite(own + true)
        if not is_defined.any() or not (metric.task.classifies or metric.ideal == "low"):
            return _Gap(
                metric.words, 0.0
            )  # a regression's other metrics have no scale, and follow its errors
        smallest = (
            _SMALLEST_SCALE if metric.task.classifies else 1e-12 * np.mean(targets.outcomes**2) + 1e-300
        )
        scale = max(np.abs(true[is_defined]).mean(), smallest, metric.ideal == 0)
        return _Gap(f"values of the {metric.words}", float(np.abs(own - true)[is_defined].mean() / scale))


def _note(learner: Learner, gap: _Gap, rows: int, is_unconverged: bool) -> str:
    start = (
        f"scikit-learn does the work, since on {rows:,} training rows its {gap.what} for "
        f"{shortened(learner)} differ from the compiled fit's by {gap.share:.1%}, past the tolerance of "
        f"{TOLERANCE:.0%}"
    )
    if learner.twin and isinstance(learner.twin.kernel, TreeKernel):
        return (
            f"{start}: this release or build of scikit-learn grows other trees than those that cvdist knows."
        )
    why = (
        "scikit-learn stopped unconverged" if is_unconverged else "scikit-learn may stop short of the optimum"
    )
    remedy = "raise max_iter" if is_unconverged else "lower tol and raise max_iter"
    if "StandardScaler" not in learner.label:
        remedy = f"put StandardScaler() before it with make_pipeline, or {remedy}"
    return f"{start}: {why}. To make it fast, {remedy}."
