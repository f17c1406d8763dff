"""Which estimators are compiled, and which predict by a linear function."""

from typing import Any

from cvdist.models.learners import discriminant, lasso, logistic, neighbours, ridge
from cvdist.models.learners.learner import Learner, is_usual

_READERS = {
    "LinearRegression": ridge.least_squares,
    "Ridge": ridge.ridge,
    "RidgeClassifier": ridge.ridge,
    "Lasso": lasso.lasso,
    "ElasticNet": lasso.lasso,
    "LinearDiscriminantAnalysis": discriminant.discriminant,
    "LogisticRegression": logistic.logistic,
    "KNeighborsRegressor": neighbours.neighbours,
    "KNeighborsClassifier": neighbours.neighbours,
}
# Whatever their arguments. Where they give probabilities, those are the logistic function of the score.
_LINEAR = """LinearRegression Ridge RidgeCV RidgeClassifier RidgeClassifierCV
    Lasso LassoCV ElasticNet ElasticNetCV
    Lars LarsCV LassoLars LassoLarsCV LassoLarsIC BayesianRidge ARDRegression HuberRegressor QuantileRegressor
    TheilSenRegressor OrthogonalMatchingPursuit SGDRegressor LinearSVR LinearSVC Perceptron
    LinearDiscriminantAnalysis LogisticRegression LogisticRegressionCV"""


def recognized(estimator: Any) -> tuple[Learner, Any] | None:
    """The compiled learner and its setting."""
    last, scaled = _unwrapped(estimator)
    reader = _READERS.get(_name(last))
    return reader(last, scaled) if reader else None


def is_linear(estimator: Any) -> bool:
    last = _unwrapped(estimator)[0]
    return _name(last) in _LINEAR.split() and getattr(last, "multi_class", None) != "multinomial"


def _unwrapped(estimator: Any) -> tuple[Any, bool]:
    """A pipeline's last step, if only a scaler comes before it, and whether one does."""
    if _name(estimator) == "Pipeline" and is_usual(estimator, "steps"):
        *before, last = (step for _, step in estimator.steps)
        if len(before) < 2 and all(
            _name(each) == "StandardScaler" and is_usual(each, "copy") for each in before
        ):
            return last, bool(before)
    return estimator, False


def _name(estimator: Any) -> str:
    """Of scikit-learn's own classes only: a subclass may change anything."""
    return type(estimator).__name__ if type(estimator).__module__.startswith("sklearn.") else ""
