"""Any estimator with scikit-learn's interface, as a learner."""

import copy
import functools
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.errors import InputError
from cvdist.learners.base import Fit, Inputs, Learner, Training
from cvdist.learners.candidates import estimator_of, kind_of
from cvdist.learners.compiled.arguments import NotCompiled
from cvdist.learners.compiled.outputs import CERTAIN, sure_weights
from cvdist.learners.compiled.recognition import is_linear, minds_separation, twin_of
from cvdist.learners.copies import keep_copies_together, tunes_itself
from cvdist.learners.expressions import Estimator, shortened
from cvdist.learners.frames import View, frame_view
from cvdist.learners.pipelines import steps_of
from cvdist.learners.quiet import silenced
from cvdist.learners.releases import any_spelling
from cvdist.learners.seeding import parts_of, quick_copier, seeded_clone
from cvdist.task import Prediction, Task

_TREES = ("DecisionTreeClassifier", "DecisionTreeRegressor", "ExtraTreeClassifier", "ExtraTreeRegressor")
_ROUGH = ("sklearn.neighbors", "sklearn.tree", "sklearn.ensemble")


class EstimatorLearner(Learner):
    """Fits a seeded clone of an estimator, which sees the classes' own labels."""

    follows_engine = True

    def __init__(self, candidate: object) -> None:
        self.label = str(candidate)
        self.estimator = estimator_of(candidate)
        self.classifies = kind_of(self.estimator) == "classifier"
        self.is_linear = is_linear(self.estimator)
        self.minds_separation = minds_separation(self.estimator)
        self._last = steps_of(self.estimator)[-1]
        self.is_smooth = not type(self._last).__module__.startswith(_ROUGH)
        self._part_types = {type(part) for part in parts_of(self.estimator)}
        self.imputes = any("Imputer" in cls.__name__ for cls in self._part_types)
        self.follows_time = any(cls.__name__ == "TimeSeriesSplit" for cls in self._part_types)
        self._view: View | None = None
        try:
            self.twin = twin_of(self.estimator)
        except NotCompiled as reason:
            self.why_not_compiled = str(reason)

    def gives(self, kind: Prediction) -> bool:
        if not hasattr(self.estimator, "predict"):  # a stack shows its methods only once it is fitted
            return True
        if kind is Prediction.SCORE and hasattr(self.estimator, "decision_function"):
            return True
        return kind not in (Prediction.PROBABILITY, Prediction.SCORE) or hasattr(
            self.estimator, "predict_proba"
        )

    def for_inputs(self, inputs: Inputs) -> Learner:
        learner = copy.copy(self)
        try:
            as_frame = frame_view(self.estimator, inputs) if inputs.columns else None
        except InputError as error:
            raise InputError(f"candidate {shortened(self.label)}: {error}") from None
        learner._view = as_frame
        if inputs.medians is not None and not self.imputes:
            learner._view = functools.partial(_filled, inputs.medians, as_frame)
        return learner

    def fit(self, training: Training) -> "EstimatorFit":
        streams.seed_global_generators(training.key)
        X = self._view(training.X) if self._view else training.X
        y = np.asarray(training.y)
        task = training.task
        codes = None
        if task.labels is not None and self._takes_only_positions:
            codes, y = np.unique(y, return_inverse=True)
        elif task.labels is not None:
            y = task.labels[y]
        fitted = self.fit_estimator(X, y, streams.generator(training.key), training.origins)
        if not task.classifies and hasattr(fitted, "classes_"):
            raise InputError(
                f"{shortened(self.label)} predicts classes, but does not say that it is a classifier. "
                "Derive it from scikit-learn's ClassifierMixin."
            )
        return EstimatorFit(fitted, task, self._view, codes)

    def fit_estimator(
        self, X: Any, y: np.ndarray, rng: np.random.Generator, origins: np.ndarray | None = None
    ) -> Estimator:
        """Fit a seeded clone. A training set of one class, which many classifiers refuse, predicts it."""
        from sklearn import config_context
        from sklearn.dummy import DummyClassifier

        if self.classifies and np.all(y == y.flat[0]):
            return DummyClassifier().fit(X, y)
        estimator = self._copier(rng) if self._copier else _on_one_thread(seeded_clone(self.estimator, rng))
        if origins is not None and self._tunes_itself:
            keep_copies_together(estimator, y, origins, bool(self.classifies))
        if y.ndim == 1 and type(self._last).__name__.startswith("MultiOutput"):
            y = y[:, None]
        # The arguments were checked when the study was read.
        with silenced(), any_spelling(), config_context(skip_parameter_validation=bool(self._copier)):
            inputs = _tree_inputs(estimator, X)
            if inputs is not None and y.dtype.kind in "if" and np.isfinite(y).all():
                estimator.fit(inputs, y, check_input=False)
            else:
                estimator.fit(X, y)
        return estimator

    @functools.cached_property
    def _copier(self) -> Any:
        return quick_copier(self.estimator)

    @functools.cached_property
    def _tunes_itself(self) -> bool:
        return tunes_itself(self.estimator)

    @functools.cached_property
    def _takes_only_positions(self) -> bool:
        """Whether the classes of each training set must be 0, 1, …, as for XGBoost."""
        return any(cls.__module__.startswith("xgboost.") for cls in self._part_types)


class EstimatorFit(Fit):
    """A fitted estimator, which answers in class codes. A class that it never saw has probability 0."""

    def __init__(
        self, fitted: Estimator, task: Task, view: View | None = None, codes: np.ndarray | None = None
    ) -> None:
        """`codes` gives the code of each of the estimator's classes 0, 1, …, if it did not see the labels."""
        self.fitted = fitted
        self._task = task
        self._view = view
        self._codes = codes

    def predict(self, X: Any, kind: Prediction) -> np.ndarray:
        X = self._view(X) if self._view else X
        if kind is Prediction.PROBABILITY:
            return self._probabilities(X)
        if kind is Prediction.SCORE:
            return self._scores(X)
        inputs = _tree_inputs(self.fitted, X)
        predicted = (
            self.fitted.predict(X) if inputs is None else self.fitted.predict(inputs, check_input=False)
        )
        shape = (len(X), self._task.columns) if self._task.columns else len(X)
        predicted = np.reshape(np.asarray(predicted), shape).T
        return (self._coded(predicted) if kind is Prediction.CLASS else predicted).astype(float, copy=False)

    def weights(self, inputs: int) -> np.ndarray:
        corners = np.eye(inputs + 1, inputs)
        if not self._task.classifies:
            values = self.predict(corners, Prediction.VALUE)
        elif len(self.fitted.classes_) == 1:
            return sure_weights(self._coded(self.fitted.classes_)[0], inputs)
        else:
            values = self.predict(corners, Prediction.SCORE)
        return np.append(values[:inputs] - values[inputs], values[inputs])

    def _probabilities(self, X: Any) -> np.ndarray:
        given = np.asarray(self.fitted.predict_proba(X))
        if given.dtype == np.float32:  # scikit-learn's log loss clips at the precision that it is given
            tiny = np.finfo(np.float32).eps
            given = np.clip(given, tiny, 1 - tiny)
        probabilities = np.zeros((self._task.classes, len(X)))
        probabilities[self._coded(self.fitted.classes_)] = given.T
        return probabilities

    def _scores(self, X: Any) -> np.ndarray:
        """Prefer the decision function, as scikit-learn's scorer does: probabilities round to ties."""
        sign = 1.0 if self._coded(self.fitted.classes_)[-1] == 1 else -1.0
        if len(self.fitted.classes_) == 1:
            return np.full(len(X), sign * CERTAIN)
        if hasattr(self.fitted, "decision_function"):
            return sign * np.reshape(self.fitted.decision_function(X), len(X)).astype(float)
        return np.asarray(self.fitted.predict_proba(X), float)[:, 1 if sign > 0 else 0]

    def _coded(self, labels: np.ndarray) -> np.ndarray:
        labels = np.asarray(labels)
        return self._task.codes(labels) if self._codes is None else self._codes[labels.astype(int)]


def _filled(medians: np.ndarray, then: View | None, X: np.ndarray) -> Any:
    filled = np.where(np.isnan(X), medians, X)
    return then(filled) if then else filled


def _on_one_thread(estimator: Estimator) -> Estimator:
    """Hold other packages' estimators to one thread, as each worker has one core. Unset, they take all."""
    for part in parts_of(estimator):
        is_foreign = hasattr(part, "set_params") and not type(part).__module__.startswith("sklearn.")
        if is_foreign and not isinstance(part, type) and getattr(part, "n_jobs", 1) in (None, -1):
            part.set_params(n_jobs=1)
    return estimator


def _tree_inputs(estimator: Estimator, X: Any) -> np.ndarray | None:
    """Return X as a tree takes it with check_input=False, if that is safe. Its checks outlast its work."""
    cls = type(estimator)
    if (
        not (cls.__name__ in _TREES and cls.__module__.startswith("sklearn."))
        or estimator.criterion == "poisson"
    ):
        return None
    if not (type(X) is np.ndarray and X.dtype.kind in "biuf" and X.ndim == 2 and X.size):
        return None
    return X.astype(np.float32) if np.abs(X).max() < 1e38 else None
