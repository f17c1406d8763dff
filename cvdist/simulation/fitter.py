"""Fitting the candidates to many sets of rows: by kernels where they can, and otherwise one at a time."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from cvdist.learners.base import Fit
from cvdist.learners.compiled.base import Affine, Kernel, Predictor, TreeKernel
from cvdist.learners.compiled.outputs import CompiledFits
from cvdist.learners.compiled.sets import Sets
from cvdist.metrics.scoring import Scoring
from cvdist.models.batch import Batch
from cvdist.models.model import Model
from cvdist.simulation.failures import FAILURES, FATAL, failure_text
from cvdist.simulation.fits import KernelFits, PlainFit, answers
from cvdist.simulation.risks import Risks
from cvdist.simulation.samples import Samples
from cvdist.truths.base import NOISE_OUTPUTS, Question

# The compiled candidates' positions and settings, by their kernel and whether they are linear.
Kernels = dict[tuple[Kernel, bool], tuple[list[int], list[object]]]


class Request(NamedTuple):
    """Fits to make. Row numbers have the axes (data set, split, row), and shorter sets end in −1."""

    owners: np.ndarray  # each data set's replication, by its position in the batch
    training: np.ndarray
    test: np.ndarray
    first_split: int = 0  # the number of the first of these among its scheme's splits
    split_count: int | None = None  # how many those are. It is 0 for final fits, and None for no truths.
    targets: np.ndarray | None = None  # for a user's own loss: the row of y that goes with each test row
    only: np.ndarray | None = None  # (data set, split): the one candidate that is wanted of each
    keeps_copies_together: bool = False  # of a resampled row, in the folds that a learner makes for itself


class Predicted(NamedTuple):
    """What the fits gave. NaN marks a failure."""

    predictions: np.ndarray  # (output, candidate, data set, split, test row)
    risks: np.ndarray  # (quantity, scored metric, candidate, data set, split): 0 where no truth was asked for


class Fitting(Protocol):
    """A `Fitter`, or a procedure that is built on one."""

    @property
    def samples(self) -> Samples: ...

    @property
    def scoring(self) -> Scoring: ...

    def predict(self, request: Request) -> Predicted: ...


class Fitter:
    """Fits to a batch's samples. A fit that raises gives NaN, and leaves its traceback in `errors`."""

    def __init__(self, model: Model, batch: Batch, uses_kernels: bool) -> None:
        self.model = model
        self.samples = Samples(model.source, batch)
        self.scoring = Scoring(model.scored, self.samples.task)
        self.risks = Risks(model, batch, self.samples, self.scoring)
        self.errors: dict[int, str] = {}  # by replication's position
        self.kernels = _by_kernel(model) if uses_kernels and self.samples.are_numbers else {}

    def predict(self, request: Request) -> Predicted:
        work = _Work(self, request)
        if self.kernels:
            tests = self.samples.sets(request.owners, request.test)
            for fits in self.kernel_fits(request):
                work.add_kernel_fits(fits, tests.only(fits.sets))
        work.add_plain_fits()
        return work.result()

    def kernel_fits(self, request: Request) -> Iterator[KernelFits]:
        """Fit sets that have the same classes together, for candidates that have the same kernel."""
        trainings = self.samples.sets(request.owners, request.training)
        trainings = trainings._replace(keeps_copies_together=request.keeps_copies_together)
        for alike, classes in self.samples.by_classes(trainings):
            for (kernel, _), (positions, settings) in self.kernels.items():
                values = len(positions) * max(len(classes), 1) * (trainings.p + 1)
                if isinstance(kernel, TreeKernel):
                    values = kernel.values_held(trainings, classes, settings)
                for part in trainings._replace(owners=alike).parts(values):
                    predictor = _fit(kernel, trainings.only(alike[part]), classes, settings)
                    compiled = CompiledFits(predictor, classes, self.samples.task.classes)
                    plain_fit = functools.cache(functools.partial(self.plain_fit, request))
                    yield KernelFits(compiled, alike[part], positions, plain_fit)

    def plain_fit(self, request: Request, number: int, candidate: int) -> Fit | None:
        """Fit one candidate to one of a request's sets, counted through its data sets and splits."""
        data_set, split = divmod(number, request.training.shape[1])
        owner = int(request.owners[data_set])
        rows = request.training[data_set, split]
        try:
            training = self.samples.training(owner, _used(rows), request.keeps_copies_together)
            return self.model.learners[candidate].fit(training)
        except FATAL:
            raise
        except FAILURES:
            self.errors.setdefault(owner, failure_text())
            return None


class _Work:
    """The answer to one request, as it is filled in. Its sets are on one axis."""

    def __init__(self, fitter: Fitter, request: Request) -> None:
        self.fitter = fitter
        self.request = request
        data_sets, splits = request.training.shape[:2]
        sets = data_sets * splits
        candidates = len(fitter.model.learners)
        quantities = 1 + len(NOISE_OUTPUTS) if request.split_count == 0 else 1

        self.owners = request.owners.repeat(splits)
        self.test = request.test.reshape(sets, request.test.shape[2])
        self.targets = self.test if request.targets is None else request.targets.reshape(self.test.shape)
        self.predictions = np.full((fitter.scoring.outputs, candidates, *self.test.shape), np.nan)
        self.risks = np.full((quantities, len(fitter.scoring.metrics), candidates, sets), np.nan)
        self.is_left = np.ones((candidates, sets), bool)
        if request.only is not None:
            self.is_left &= np.arange(candidates)[:, None] == request.only.ravel()
        self.question = None
        if request.split_count is not None:
            sizes = np.count_nonzero(request.training >= 0, axis=2).ravel()
            numbers = request.first_split + np.arange(sets) % splits
            self.question = Question(
                fitter.risks.replications, self.owners, sizes, numbers, request.split_count
            )

    def add_kernel_fits(self, fits: KernelFits, tests: Sets) -> None:
        scoring = self.fitter.scoring
        at = _block(fits.positions, fits.sets)
        has_failed = np.zeros((len(fits.sets), fits.candidates), bool)
        if tests.rows.size:
            by_kind = fits.compiled.predict(tests, scoring.kinds)
            for s, c, fit in fits.handed_over(by_kind, tests.rows >= 0):
                for kind, values in self._test_answers(fit, int(fits.sets[s])).items():
                    by_kind[kind][..., s, c, : values.shape[-1]] = values
            for kind, values in by_kind.items():
                self.predictions[scoring.places[kind]][..., *at, :] = values.swapaxes(-2, -3)
                has_failed = np.isnan(values[..., 0]).reshape(-1, *has_failed.shape)[0]
        self.risks[..., *at] = np.where(has_failed.T, np.nan, 0.0)
        if self.question:
            found = self.fitter.risks.of(fits, fits.positions[0], self.question.only(fits.sets))
            self.risks[:, : found.shape[1], *at] += found.swapaxes(-1, -2)
        self.is_left[at] = False

    def add_plain_fits(self) -> None:
        """Make the fits that are left, and use each at once, since the next may change the same object."""
        failed = set()
        for candidate, number in np.argwhere(self.is_left).tolist() if self.is_left.any() else ():
            owner = int(self.owners[number])
            if owner not in failed and not self._add_plain_fit(candidate, number):
                failed.add(owner)  # its estimate is lost, so its other fits are of no use

    def result(self) -> Predicted:
        predictions = self.predictions
        risks = self.risks
        if self.request.only is not None:
            chosen = (self.request.only.ravel(), np.arange(len(self.owners)))
            predictions = predictions[:, *chosen][:, None]
            risks = risks[:, :, *chosen][:, :, None]
        shape = self.request.test.shape
        return Predicted(
            predictions.reshape(*predictions.shape[:2], *shape), risks.reshape(*risks.shape[:3], *shape[:2])
        )

    def _add_plain_fit(self, candidate: int, number: int) -> bool:
        fit = self.fitter.plain_fit(self.request, number, candidate)
        if fit is None:
            return False
        try:
            by_kind = self._test_answers(fit, number)
            question = self.question and self.question.only(slice(number, number + 1))
            found = self.fitter.risks.of(PlainFit(fit), candidate, question) if question else None
        except FATAL:
            raise
        except FAILURES:
            self.fitter.errors.setdefault(int(self.owners[number]), failure_text())
            return False
        for kind, values in by_kind.items():
            self.predictions[self.fitter.scoring.places[kind], candidate, number, : values.shape[-1]] = values
        self.risks[:, :, candidate, number] = 0.0
        if found is not None:
            self.risks[:, : found.shape[1], candidate, number] = found[..., 0, 0]
        return True

    def _test_answers(self, fit: Fit, number: int) -> dict[Any, np.ndarray]:
        rows = _used(self.test[number])
        X, y = self.fitter.samples.as_given(int(self.owners[number]))
        targets = self.targets[number, : len(rows)]
        kinds = self.fitter.scoring.kinds if len(rows) else ()
        return {kind: answers(fit, X, y, rows, targets, kind) for kind in kinds}


def _by_kernel(model: Model) -> Kernels:
    """Group the compiled candidates' positions and settings. Those of a group also have the same truths."""
    groups: Kernels = {}
    for position, learner in enumerate(model.learners):
        twin = model.twin(learner)
        if twin:
            positions, settings = groups.setdefault((twin.kernel, learner.is_linear), ([], []))
            positions.append(position)
            settings.append(twin.setting)
    return groups


def _fit(kernel: Kernel, sets: Sets, classes: np.ndarray, settings: Sequence[object]) -> Predictor:
    if len(classes) == 1:  # there is nothing to learn
        return Affine(np.zeros((sets.size, len(settings), 1, sets.p + 1)))
    return kernel.fit(sets, classes, settings)


def _used(rows: np.ndarray) -> np.ndarray:
    return rows if not len(rows) or rows[-1] >= 0 else rows[rows >= 0]


def _block(candidates: Sequence[int], sets: np.ndarray) -> tuple[Any, Any]:
    """Index some candidates and sets, each in rising order. Slices are quicker, where they will do."""
    if candidates[-1] - candidates[0] >= len(candidates):
        return np.array(candidates)[:, None], sets
    rising = slice(candidates[0], candidates[-1] + 1)
    return rising, slice(sets[0], sets[-1] + 1) if sets[-1] - sets[0] < len(sets) else sets
